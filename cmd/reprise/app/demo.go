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

const demoOrders = 10_000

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
}

func (in *invocation) demoCommand() *cli.Command {
	return &cli.Command{
		Name:      "demo",
		Usage:     "watch an archive and a replay on an embedded broker, with no set-up",
		UsageText: "reprise demo",
		Description: `Seeds a broker inside this process, and runs the real commands on it. It
contacts nothing else, and leaves nothing behind.`,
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
	fmt.Fprintf(in.stdout, "%s\n\n$ export %s\n", comment(s.describe()), s.variables())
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
	origins, total := map[string]bool{}, 0
	for _, topic := range []string{"orders.certified", "orders.quarantine"} {
		records, err := readTopic(ctx, client, topic)
		if err != nil {
			return err
		}
		for _, r := range records {
			origin, _ := r.Header("reprise.source")
			origins[string(origin)] = true
		}
		total += len(records)
		if err := in.showFirst(topic, records); err != nil {
			return err
		}
	}
	if len(origins) != s.seeded.Total || total != s.seeded.Total {
		return fmt.Errorf("the demo seeded %d orders, and read back %d records from %d of them", s.seeded.Total, total, len(origins))
	}
	fmt.Fprintf(in.stdout, "Each of the %s is in one of the two topics, once.\n", units.Plural(int64(total), "order"))
	return nil
}

func (in *invocation) showFirst(topic string, records []record.Record) error {
	if len(records) == 0 {
		return fmt.Errorf("the demo left %s empty", topic)
	}
	first := &records[0]
	fmt.Fprintf(in.stdout, "%s has %s. The first:\n  key  %s\n", topic, units.Plural(int64(len(records)), "record"), first.Key)
	for _, h := range first.Headers {
		fmt.Fprintf(in.stdout, "  header  %s: %s\n", h.Key, h.Value)
	}
	if _, rejected := first.Header("reprise.error.reason"); rejected {
		fmt.Fprintf(in.stdout, "  value  the original %d bytes\n", len(first.Value))
		return nil
	}
	text, err := fs.ReadFile(plans.FS, "orders/order-v3.avsc")
	if err != nil {
		return err
	}
	v3, err := upcast.Compile(upcast.Spec{To: "3", Versions: []upcast.Version{{Label: "3", Schema: upcast.Schema{Text: string(text)}}}})
	if err != nil {
		return err
	}
	frame, _ := framing.Parse(first, framing.Value)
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
	for p, rest := range offsets {
		for err == nil && !rest.Empty() {
			var records []record.Record
			records, rest.From, err = client.Fetch(ctx, topic, int32(p), rest, 1<<20)
			all = append(all, records...)
		}
	}
	return all, err
}
