package app

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
)

var replayFlags = planFlags{
	{"name", "name", "the job's `NAME`; running a name again resumes it", single},
	{"topic", "source.topic", "the `TOPIC` to read; repeat it, or give a glob, for a job for each of several", names},
	{"exclude", "source.exclude", "leave out the topics that this `GLOB` matches", names},
	{"archive", "source.archive", "read the archive at this `URL` first", single},
	{"from", "source.from", "the first `TIME` included: 2026-12-01T14:05:00Z, 2026-12-01, epoch ms or -48h; or retention, for what the target would keep", single},
	{"until", "source.until", "the first `TIME` excluded", single},
	{"offsets", "source.offsets", "only this `PARTITION:FROM..UNTIL`, end excluded; repeat it for several", repeated},
	{"where", "source.where", "publish only what this `CEL` expression is true of", single},
	{"sample", "source.sample", "take only this `SHARE` of the records, the same ones each time: 1%, or '1% of keys'", single},
	{"observe", "observe", "publish what breaks the contract, and only count it", switchOn},
	{"to", "target.topic", "the `TOPIC` to publish to; {topic} stands for the source", single},
	{"rate", "target.rate", "publish at most this `RATE`: 5000/s, 20MiB/s, one of each, or unlimited", repeated},
	{"protect", "target.protect.groups", "slow down so that this consumer `GROUP` stays within --max-lag; repeat it for several", repeated},
	{"max-lag", "target.protect.max_lag", "the `COUNT` of offsets that a protected group may be behind", single},
	{"partitioner", "target.partitioner", "`HOW` to choose partitions: same (the default), murmur2, crc32 or fnv1a", single},
	{"timestamps", "target.timestamps", "`HOW` to stamp records: keep (the default) or now", single},
	{"no-provenance", "target.provenance", "add no header: an exact copy", switchOff},
	{"register", "target.register", "register schemas that the target's registry lacks", switchOn},
	{"create", "target.create", "create missing topics, with the source's settings", switchOn},
	{"rejects", "rejects.topic", "set rejected records aside in this `TOPIC`, in place of stopping", single},
	{"max-rejects", "rejects.max", "stop past this `BUDGET` of rejects: a share (the default is 1%) or a count", single},
}

func (in *invocation) replayCommand() *cli.Command {
	own := []cli.Flag{
		toggle("follow", "go on past the range's end with what is produced, until stopped"),
		&cli.StringFlag{Name: "shard", Usage: "take share `I/N` of the partitions, from 0/N; auto/N reads the index of Kubernetes or AWS Batch"},
	}
	return &cli.Command{
		Name:      "replay",
		Usage:     "publish a range of a topic or its archive to another topic, exactly once",
		ArgsUsage: "[PLAN]",
		UsageText: "reprise replay PLAN [flags]\nreprise replay --topic TOPIC --to TOPIC [flags]",
		Description: `Reads a range, upcasts and validates it as the plan says, and publishes it in
transactions. Stop it or kill it anywhere: the same command resumes the job.

Examples:
   reprise replay rebuild.yaml --dry-run
   reprise replay rebuild.yaml --rate 5000/s
   reprise replay --topic orders.raw --from -48h --to orders.copy --create
   reprise replay --archive s3://lake/kafka --topic '*' --to '{topic}' --create --register`,
		Flags:           slices.Concat(own, jobFlags(), replayFlags.flags(), monitoringFlags()),
		HideHelpCommand: true,
		Action:          in.monitored("replay", in.reported(in.replay)),
	}
}

func (in *invocation) replay(c *cli.Context) error {
	plan, err := loadPlan(c)
	if err != nil {
		return err
	}
	return in.runJob(c, plan)
}

// namesReplay reports whether there is a plan's file, or else the flags that no replay can do without.
func namesReplay(c *cli.Context) bool {
	return c.Args().Present() || (c.IsSet("topic") && c.IsSet("to"))
}

func loadPlan(c *cli.Context) (*engine.Plan, error) {
	if !namesReplay(c) {
		return nil, misusef(c, "replay needs a plan file, or --topic and --to")
	}
	return engine.Load(c.Args().First(), replayFlags.settings(c)...)
}
