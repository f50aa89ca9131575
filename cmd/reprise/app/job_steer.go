package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// An order is a command that changes the jobs that its first argument names.
type order struct {
	give func(c *cli.Context, jobs *engine.Jobs, name string) ([]engine.Status, error)
	// tell says what has become of a job that was in that status.
	tell func(c *cli.Context, was engine.Status) string
}

func (in *invocation) orderCommand(command *cli.Command, o order) *cli.Command {
	command.UsageText = fmt.Sprintf("reprise job %s %s [flags]", command.Name, command.ArgsUsage)
	return in.jobCommand(command, func(c *cli.Context, jobs *engine.Jobs) error {
		name, err := jobName(c)
		if err != nil {
			return err
		}
		changed, err := o.give(c, jobs, name)
		if in.json {
			if err != nil {
				return err
			}
			return printJSON(in, jobList{changed})
		}
		for _, was := range changed {
			fmt.Fprintf(in.stdout, "Job %s %s.\n", printable(was.Job), o.tell(c, was))
		}
		return err
	})
}

func (in *invocation) jobPauseCommand() *cli.Command {
	return in.orderCommand(&cli.Command{
		Name: "pause", ArgsUsage: "JOB", Usage: "have a job's runs wait, within two seconds",
		Description: "They stay alive, with no transaction open, until reprise job resume. So does a run\nthat starts later. JOB may be a glob.\n\nExample:\n   reprise job pause orders-rebuild",
	}, order{
		give: func(c *cli.Context, jobs *engine.Jobs, name string) ([]engine.Status, error) {
			return jobs.Pause(c.Context, name)
		},
		tell: func(_ *cli.Context, was engine.Status) string {
			return fmt.Sprintf("is paused, at about %s of %s", units.Count(was.Read), units.Plural(was.Total, "record"))
		},
	})
}

func (in *invocation) jobResumeCommand() *cli.Command {
	return in.orderCommand(&cli.Command{
		Name: "resume", ArgsUsage: "JOB", Usage: "end a job's pause",
		Description: "It starts no process: a run that has ended goes on when its own command is run again.\nJOB may be a glob.\n\nExample:\n   reprise job resume orders-rebuild",
	}, order{
		give: func(c *cli.Context, jobs *engine.Jobs, name string) ([]engine.Status, error) {
			return jobs.Resume(c.Context, name)
		},
		tell: func(_ *cli.Context, was engine.Status) string {
			for _, shard := range was.Shards {
				if !slices.Contains([]engine.State{engine.Paused, engine.Running, engine.Following, engine.Done}, shard.State) {
					return fmt.Sprintf("may go on, but shard %d/%d is %s: run its command again", shard.Shard, len(was.Shards), shard.State)
				}
			}
			return "is not paused any more"
		},
	})
}

func (in *invocation) jobRateCommand() *cli.Command {
	return in.orderCommand(&cli.Command{
		Name: "rate", ArgsUsage: "JOB RATE [RATE]", Usage: "change a job's rate, within two seconds",
		Description: `The rate is for all shards together, and holds for later runs too, whatever their
--rate. It may be one in records and one in bytes, or unlimited; or plan, to give
each run its own again. JOB may be a glob.

Examples:
   reprise job rate orders-rebuild 500/s
   reprise job rate orders-rebuild plan`,
	}, order{
		give: func(c *cli.Context, jobs *engine.Jobs, name string) ([]engine.Status, error) {
			switch limits := c.Args().Tail(); {
			case len(limits) == 0:
				return nil, fault.WithHint(fault.Refusedf("a rate is needed"), "write it like 5000/s, 20MiB/s, unlimited or plan")
			case len(limits) == 1 && strings.EqualFold(limits[0], "plan"):
				return jobs.SetRate(c.Context, nil, name)
			default:
				return jobs.SetRate(c.Context, limits, name)
			}
		},
		tell: func(c *cli.Context, _ engine.Status) string {
			if strings.EqualFold(c.Args().Get(1), "plan") {
				return "goes at the rate of its plan again"
			}
			return "now has the rate " + strings.Join(c.Args().Tail(), " and ")
		},
	})
}

func (in *invocation) jobResetCommand() *cli.Command {
	return in.orderCommand(&cli.Command{
		Name: "reset", ArgsUsage: "JOB", Usage: "end a job's runs, and forget its progress",
		Description: "The next run starts from the beginning, and may have another plan or shard count. What\nthe job has published stays, and would be published again.\n\nExample:\n   reprise job reset orders-rebuild",
	}, order{
		give: func(c *cli.Context, jobs *engine.Jobs, name string) ([]engine.Status, error) {
			return jobs.Reset(c.Context, name)
		},
		tell: func(_ *cli.Context, was engine.Status) string {
			return fmt.Sprintf("is reset. It had published about %s to %s, which stay there; its next run starts from the beginning", units.Plural(was.Published, "record"), printable(was.Target))
		},
	})
}
