package app

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) archiveRunCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "archive topics up to their present end, or follow them",
		UsageText: "reprise archive run --archive URL --topic TOPIC [flags]",
		Description: `Copies committed records, their schemas and consumer groups' offsets, then exits.
The next run continues where this one ended, from any machine, and runs may
overlap. A topic that fails does not stop the others.

Examples:
   reprise archive run --archive s3://lake/kafka --topic orders.raw \
      --brokers kafka:9092 --registry http://registry:8081
   reprise archive run --archive s3://lake/kafka --topic '*' --exclude '*.tmp' \
      --follow --flush-interval 1m`,
		Flags: append(slices.Concat(sourceFlags(), storageFlags(), monitoringFlags()),
			archiveFlag(),
			list(&cli.StringSliceFlag{Name: "topic", Usage: "a `TOPIC` to archive, or a glob such as 'orders.*'; repeat it for several"}),
			excludeFlag(),
			&cli.StringFlag{Name: "shard", Usage: "archive only share `I/N` of the topics, from 0/N; auto/N reads the scheduler's index"},
			toggle("follow", "keep archiving, new topics too, until SIGTERM or Ctrl-C"),
			&cli.StringFlag{Name: "flush-interval", DefaultText: "5m", Usage: "with --follow, store a record within this `TIME`"},
			&cli.StringFlag{Name: "flush-size", DefaultText: "set by --memory", Usage: "store a file once it has this `SIZE`"},
			list(&cli.StringSliceFlag{Name: "allow", Usage: "get past the `CHECK` of that name: log-truncated or ids-changed"}),
			memoryFlag(), jsonFlag(),
		),
		HideHelpCommand: true,
		Action:          in.monitored("archive", in.archiveRun),
	}
}

func (in *invocation) archiveRun(c *cli.Context) error {
	if err := require(c, "archive", "topic"); err != nil {
		return err
	}
	o, err := in.runOptions(c)
	if err != nil {
		return err
	}
	a, err := in.openArchive(c)
	if err != nil {
		return err
	}
	reports, err := a.Run(c.Context, o)
	in.outcome.tables = reports
	in.console.endProgress()
	return in.reportRun(c.Context, reports, err)
}

func (in *invocation) runOptions(c *cli.Context) (archive.RunOptions, error) {
	cluster, err := in.cluster(c, "")
	if err != nil {
		return archive.RunOptions{}, err
	}
	o := archive.RunOptions{
		Brokers:    cluster.Brokers,
		Registry:   cluster.Registry,
		Properties: cluster.Properties,
		Topics:     splitCommas(c.StringSlice("topic")),
		Exclude:    splitCommas(c.StringSlice("exclude")),
		Follow:     c.Bool("follow"),
		Allow:      splitCommas(c.StringSlice("allow")),
		Log:        in.console.logger(),
	}
	if !o.Follow { // which has no end to show the way to
		o.Progress = in.runProgress()
	}
	if o.Shard, o.Shards, err = in.shard(c); err != nil {
		return o, err
	}
	if text := c.String("flush-interval"); text != "" {
		if o.FlushInterval, err = time.ParseDuration(text); err != nil || o.FlushInterval <= 0 {
			return o, fault.Refusedf("--flush-interval: %q is not a time above zero: write it like 30s, 5m or 1h", text)
		}
	}
	if text := c.String("flush-size"); text != "" {
		if o.FlushSize, err = units.ParseBytes(text); err != nil || o.FlushSize == 0 {
			return o, fault.Refusedf("--flush-size: %q is not a size above zero: write it like 16MiB", text)
		}
	}
	o.Memory, err = in.memory(c)
	return o, err
}

// runProgress shows all topics as one stage, since they advance together.
func (in *invocation) runProgress() func(archive.Progress) {
	var done, total int64
	topics := map[string]archive.Progress{}
	return func(p archive.Progress) {
		before := topics[p.Topic]
		topics[p.Topic], done, total = p, done+p.Done-before.Done, total+p.Total-before.Total
		if len(topics) == 1 {
			in.console.progress("archiving "+p.Topic, done, total, "")
		} else {
			in.console.progress("archiving", done, total, ", "+units.Plural(int64(len(topics)), "topic"))
		}
	}
}
