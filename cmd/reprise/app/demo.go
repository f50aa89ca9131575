package app

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/plans"
	"github.com/reprise-stream/reprise/upcast"
)

const (
	demoOrders = 10_000
	certified  = "orders.certified"
)

// The demo's story, and the exit code that each command should end with.
var demoScenes = []struct {
	story, command string
	code           int
}{
	{"Archive the topic with its schemas. In production this is s3://bucket/prefix.", "archive run --archive lake --topic orders.raw", exitDone},
	{"", "archive ls --archive lake", exitDone},
	{"rebuild.yaml brings every order to version 3 and holds it to a contract. Try it first.", "replay rebuild.yaml --archive lake --rate 5000/s --dry-run", exitRejects},
	{"Now publish, in transactions and at a rate that consumers can take.", "replay rebuild.yaml --archive lake --rate 5000/s", exitRejects},
	{"Running it again is safe: the job remembers.", "replay rebuild.yaml --archive lake --rate 5000/s", exitRejects},
	{"The bad orders are in quarantine, as they were written. See what is wrong with them.", "dlq ls --topic orders.quarantine", exitDone},
	{"mended.yaml is the same plan with three repairs and a better migration. Drain the quarantine through it.", "dlq drain mended.yaml --archive lake", exitDone},
	{"That too is safe to repeat: a ledger has what was drained.", "dlq drain mended.yaml --archive lake", exitDone},
}

func (in *invocation) demoCommand() *cli.Command {
	return &cli.Command{
		Name:      "demo",
		Usage:     "watch an archive, a replay and a drain on an embedded broker, with no set-up",
		UsageText: "reprise demo",
		Description: `Seeds a broker inside this process, and runs the real commands on it. It
contacts nothing else, and leaves nothing behind.

Example:
   reprise demo`,
		HideHelpCommand: true,
		Action:          func(c *cli.Context) error { return in.demo(c.Context) },
	}
}

func (in *invocation) demo(ctx context.Context) error {
	s, err := newStage(ctx, demoOrders)
	if err != nil {
		return err
	}
	defer s.close()
	if err := os.Chdir(s.dir); err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, "%s\n\n$ %s\n", comment(s.describe()), s.exports())
	for _, scene := range demoScenes {
		if scene.story != "" {
			fmt.Fprintf(in.stdout, "\n%s", comment(scene.story))
		}
		fmt.Fprintf(in.stdout, "\n$ reprise %s\n", scene.command)
		code := newInvocation(in.stdout, in.console.out, s.getenv).run(ctx, strings.Fields(scene.command))
		if err := ctx.Err(); err != nil {
			return err
		}
		if code != scene.code {
			return fmt.Errorf("the demo's command ended with exit code %d, not %d", code, scene.code)
		}
	}
	if err := in.readBack(ctx, s); err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, "\n%s\n", comment(`To try it yourself, "reprise sandbox" leaves these servers running.`))
	return os.Chdir(os.TempDir()) // Windows cannot remove the working directory
}

func comment(text string) string { return "# " + strings.ReplaceAll(text, "\n", "\n# ") }

// readBack shows what a consumer sees, and checks that it is each order once.
func (in *invocation) readBack(ctx context.Context, s *stage) error {
	client, err := kafka.Connect(ctx, kafka.Config{Brokers: s.Brokers})
	if err != nil {
		return err
	}
	defer client.Close()
	fmt.Fprintf(in.stdout, "\n%s\n", comment("Read the result back, as a read_committed consumer."))
	records, err := readTopic(ctx, client, certified)
	if err != nil {
		return err
	}
	orders := map[string]bool{}
	for _, r := range records {
		orders[string(r.Key)] = true
	}
	if len(orders) != s.seeded.Total || len(records) != s.seeded.Total {
		return fmt.Errorf("the demo seeded %d orders, and read back %d records of %d of them", s.seeded.Total, len(records), len(orders))
	}
	fmt.Fprintf(in.stdout, "%s has each of the %s, once. The last:\n", certified, units.Plural(int64(len(orders)), "order"))
	return in.showOrder(&records[len(records)-1])
}

func (in *invocation) showOrder(r *record.Record) error {
	fmt.Fprintf(in.stdout, "  key  %s\n", r.Key)
	for _, h := range r.Headers {
		fmt.Fprintf(in.stdout, "  header  %s: %s\n", h.Key, h.Value)
	}
	text, err := fs.ReadFile(plans.FS, "orders/order-v3.avsc")
	if err != nil {
		return err
	}
	v3, err := upcast.Compile(upcast.Spec{To: "3", Versions: []upcast.Version{{Label: "3", Schema: upcast.Schema{Text: string(text)}}}})
	if err != nil {
		return err
	}
	frame, _ := framing.Confluent.Parse(r, framing.Value)
	event, err := v3.JSON("3", frame.Body)
	fmt.Fprintf(in.stdout, "  value  %s\n", event)
	return err
}

func readTopic(ctx context.Context, client *kafka.Client, name string) (all []record.Record, err error) {
	topic, err := client.Topic(ctx, name)
	if err != nil {
		return nil, err
	}
	offsets, err := client.Offsets(ctx, topic)
	for p := range offsets {
		for r, err := range client.Records(ctx, topic, int32(p), offsets[p]) {
			if err != nil {
				return nil, err
			}
			all = append(all, *r)
		}
	}
	return all, err
}
