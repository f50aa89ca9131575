package app

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/plans"
)

func (in *invocation) sandboxCommand() *cli.Command {
	return &cli.Command{
		Name:      "sandbox",
		Usage:     "run a seeded broker and registry on loopback, to try things on",
		UsageText: "reprise sandbox [flags]",
		Description: `Starts the demo's servers, prints commands to try, and runs until Ctrl-C. All
that it holds is then discarded.

Example:
   reprise sandbox --orders 10000`,
		Flags:           []cli.Flag{&cli.IntFlag{Name: "orders", Value: 50_000, Usage: "seed this `NUMBER` of orders"}},
		HideHelpCommand: true,
		Action:          in.sandbox,
	}
}

func (in *invocation) sandbox(c *cli.Context) error {
	const most = 5_000_000 // the broker keeps them in memory
	if n := c.Int("orders"); n < 0 || n > most {
		return fault.Refusedf("--orders must be from 0 to %s", units.Count(most))
	}
	s, err := newStage(c.Context, c.Int("orders"))
	if err != nil {
		return err
	}
	defer s.close()
	letters, err := s.SeedLetters(c.Context)
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stdout, `%s
A Spring consumer in the group billing has left %s in orders-dlt.

In another terminal:

  cd %s
  %s

  reprise archive run --archive lake --topic orders.raw
  reprise archive ls --archive lake
  reprise replay rebuild.yaml --dry-run
  reprise replay rebuild.yaml --rate 2000/s    # Ctrl-C it, or kill it, and run it again
  reprise job verify rebuild.yaml
  reprise job offsets orders-rebuild --group billing
  reprise dlq ls --topic orders.quarantine
  reprise dlq drain mended.yaml --limit 10
  reprise dlq ls --topic orders-dlt
  reprise dlq drain --topic orders-dlt --dry-run
  reprise replay --topic orders.raw --from -6h --to orders.recent --create

Ctrl-C here stops the servers and deletes that folder.
`, s.describe(), units.Plural(int64(letters), "dead letter"), s.dir, s.exports("ARCHIVE=lake"))
	<-c.Done()
	return nil
}

// A stage is seeded servers, and a folder with the example plan.
type stage struct {
	*sandbox.Sandbox
	seeded sandbox.Seeded
	dir    string
}

func newStage(ctx context.Context, orders int) (*stage, error) {
	servers, err := sandbox.Start(ctx)
	if err != nil {
		return nil, err
	}
	s := &stage{Sandbox: servers}
	if err := s.fill(ctx, orders); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stage) fill(ctx context.Context, orders int) error {
	example, err := fs.Sub(plans.FS, "orders")
	if err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "reprise-"); err != nil {
		return err
	}
	if err := os.CopyFS(s.dir, example); err != nil {
		return err
	}
	s.seeded, err = sandbox.SeedOrders(ctx, s.Brokers, s.Registry, orders)
	return err
}

func (s *stage) describe() string {
	return fmt.Sprintf("A broker and a schema registry are running in this process. The topic orders.raw\nholds %s in three versions of their schema, and %s of them are bad.",
		units.Plural(int64(s.seeded.Total), "order"), units.Count(int64(s.seeded.Bad)))
}

// getenv is the whole environment of a command that runs against the stage.
func (s *stage) getenv(name string) string {
	return map[string]string{"REPRISE_BROKERS": strings.Join(s.Brokers, ","), "REPRISE_REGISTRY": s.Registry}[name]
}

// exports is the command that sets the stage's variables and some more, in this system's usual shell.
func (s *stage) exports(more ...string) string {
	variables := append([]string{"REPRISE_BROKERS=" + s.getenv("REPRISE_BROKERS"), "REPRISE_REGISTRY=" + s.Registry}, more...)
	if runtime.GOOS != "windows" {
		return "export " + strings.Join(variables, " ")
	}
	for i, v := range variables {
		variables[i] = "$env:" + strings.Replace(v, "=", "='", 1) + "'"
	}
	return strings.Join(variables, "; ")
}

func (s *stage) close() {
	s.Close()
	_ = os.RemoveAll(s.dir) // at worst a folder is left among the temporary files
}
