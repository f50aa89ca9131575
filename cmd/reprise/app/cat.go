package app

import (
	"errors"
	"io/fs"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
)

var catFlags = append(slices.Clip(rangeFlags), planFlag{"where", "source.where", "print only what this `CEL` expression is true of", single})

func (in *invocation) catCommand() *cli.Command {
	return &cli.Command{
		Name:      "cat",
		Usage:     "print a range's records as JSON Lines, decoded",
		UsageText: "reprise cat --topic TOPIC [--archive URL] [flags]\nreprise cat --plan PLAN [flags]",
		Description: `Each line is one record. With --plan, it also has what the plan makes of that
record, and the other flags override the plan's keys. Nothing is written to Kafka.

Examples:
   reprise cat --topic orders.raw --from -1h --limit 10
   reprise cat --topic orders.raw --archive lake --where 'event.total_cents < 0'
   reprise cat --plan rebuild.yaml --offsets 0:120..125`,
		Flags: slices.Concat(catFlags.plain(), []cli.Flag{
			&cli.StringFlag{Name: "plan", Usage: "read the range of this `PLAN`, and show its result beside each record"},
			&cli.StringFlag{Name: "limit", Aliases: []string{"n"}, Usage: "stop after this `NUMBER` of lines"},
			memoryFlag(),
		}, sourceFlags(), targetRegistryFlags()),
		HideHelpCommand: true,
		Action:          in.cat,
	}
}

func (in *invocation) cat(c *cli.Context) (err error) {
	var plan *engine.Plan
	var options engine.Options
	if !c.IsSet("plan") {
		plan, options, err = in.loadRange(c, catFlags)
	} else if plan, err = engine.Load(c.String("plan"), catFlags.settings(c)...); err == nil {
		options, err = in.jobOptions(c)
	}
	if err != nil {
		return err
	}
	// A reader that has seen enough, such as head, is no failure, even under pipefail.
	signal.Ignore(syscall.SIGPIPE)
	if err := engine.Cat(c.Context, plan, options, in.stdout); !closedPipe(err) {
		return err
	}
	return nil
}

// closedPipe reports whether a write failed for lack of a reader. A socket's error is no PathError.
func closedPipe(err error) bool {
	closed := []syscall.Errno{syscall.EPIPE}
	if runtime.GOOS == "windows" {
		closed = []syscall.Errno{109, 232} // ERROR_BROKEN_PIPE, ERROR_NO_DATA
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return errors.As(err, new(*fs.PathError)) && slices.Contains(closed, errno)
}
