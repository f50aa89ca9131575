package app

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) archiveRunCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "archive topics up to their present end",
		UsageText: "reprise archive run --archive URL --topic TOPIC [flags]",
		Description: `Copies committed records and their schemas, then exits. The next run continues
where this one ended, from any machine.

Example:
   reprise archive run --archive s3://lake/kafka --topic orders.raw \
      --brokers kafka:9092 --registry http://registry:8081`,
		Flags: append(append(sourceFlags(), storageFlags()...),
			archiveFlag(),
			list(&cli.StringSliceFlag{Name: "topic", Usage: "a `TOPIC` to archive; repeat it for several"}),
			memoryFlag(), jsonFlag(),
		),
		HideHelpCommand: true,
		Action:          in.archiveRun,
	}
}

func (in *invocation) archiveRun(c *cli.Context) error {
	if err := require(c, "archive", "topic"); err != nil {
		return err
	}
	budget, err := in.memory(c)
	if err != nil {
		return err
	}
	cluster, err := in.cluster(c, "")
	if err != nil {
		return err
	}
	a, err := in.openArchive(c)
	if err != nil {
		return err
	}
	reports, err := a.Run(c.Context, archive.RunOptions{
		Brokers:    cluster.Brokers,
		Registry:   cluster.Registry,
		Properties: cluster.Properties,
		Topics:     splitCommas(c.StringSlice("topic")),
		Memory:     budget,
		Log:        in.console.logger(),
		Progress:   func(p archive.Progress) { in.console.progress("archiving "+p.Topic, p.Done, p.Total, "") },
	})
	in.console.endProgress()
	if len(reports) == 0 {
		return err
	}
	if c.Bool("json") {
		return errors.Join(err, printJSON(in, archiveRunResult{Topics: reports, ending: endingOf(c.Context, err)}))
	}
	for _, r := range reports {
		switch {
		case r.Records > 0:
			fmt.Fprintf(in.stdout, "%s: archived %s (%s in %s) to %s\n",
				r.Topic, units.Plural(r.Records, "record"), units.Bytes(r.Bytes), units.Plural(r.Files, "file"), r.Location)
		case err == nil || errors.Is(err, fault.ErrHistory):
			fmt.Fprintf(in.stdout, "%s: no new records for %s\n", r.Topic, r.Location)
		}
	}
	return err
}

type archiveRunResult struct {
	ending
	Topics []archive.RunReport `json:"topics"`
}
