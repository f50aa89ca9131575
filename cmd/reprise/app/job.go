package app

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

// jobCommand completes a command that reads or steers the jobs of the target cluster.
func (in *invocation) jobCommand(command *cli.Command, action func(*cli.Context, *engine.Jobs) error) *cli.Command {
	command.Flags = slices.Concat(command.Flags, []cli.Flag{jsonFlag()}, sourceFlags(), targetFlags())
	command.HideHelpCommand = true
	command.Action = func(c *cli.Context) error {
		options, err := in.connections(c)
		if err != nil {
			return err
		}
		jobs, err := engine.OpenJobs(c.Context, options)
		if err != nil {
			return err
		}
		defer jobs.Close()
		return action(c, jobs)
	}
	return command
}

// A jobList is the JSON of the commands that are about any number of jobs.
type jobList struct {
	Jobs []engine.Status `json:"jobs"`
}

func jobName(c *cli.Context) (string, error) {
	if !c.Args().Present() {
		return "", fault.WithHint(fault.Refusedf("a job's name is needed"), "reprise job ls lists them")
	}
	return c.Args().First(), nil
}
