package app

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
)

// letterFlags choose the letters that dlq ls and dlq drain read.
var letterFlags = planFlags{
	{"topic", "source.dlq", "the dead-letter `TOPIC`", single},
	{"origin", "source.topic", "only letters from the topics that this `GLOB` matches", names},
	{"exclude", "source.exclude", "no letters from the topics that this `GLOB` matches", names},
	{"archive", "source.archive", "an archive's `URL`, for letters, originals and schemas that Kafka no longer has", single},
	{"from", "source.from", "only letters written at or after this `TIME`: 2026-12-01T14:05:00Z, 2026-12-01, epoch ms or -48h", single},
}.with(replayFlags, "until", "offsets")

var drainFlags = slices.Concat(letterFlags, planFlags{
	{"where", "source.where", "drain only what this `CEL` expression over dlq, record and event is true of", single},
	{"to", "target.topic", "send every letter to this `TOPIC`, in place of its origin; {topic} stands for that", single},
	{"only-to", "target.only", "send only to the topics that this `GLOB` matches", names},
	{"max-attempts", "source.max_attempts", "park a record that has come back after this `COUNT` of drains (the default is 3)", single},
	{"name", "name", "the `NAME` to put in the reprise.job header", single},
	{"rejects", "rejects.topic", "move letters that still fail to this `TOPIC`, in place of leaving them pending", single},
	{"create", "target.create", "create the topics of --to, unless it has {topic}, and --rejects if they are missing", switchOn},
}).with(replayFlags, "rate", "protect", "max-lag", "partitioner", "timestamps", "no-provenance", "register", "max-rejects", "sample", "observe")

func (in *invocation) dlqDrainCommand() *cli.Command {
	return &cli.Command{
		Name:      "drain",
		Usage:     "send dead letters back where they came from, each once",
		ArgsUsage: "[PLAN]",
		UsageText: "reprise dlq drain --topic TOPIC [flags]\nreprise dlq drain PLAN [flags]",
		Description: `Takes the letters that no drain has taken before, strips their error headers, and
sends each to its origin topic and partition. What is not selected, or still
fails, stays pending. A replay's own plan drains that replay's rejects.

Examples:
   reprise dlq drain --topic orders-dlt --dry-run
   reprise dlq drain --topic orders-dlt --where "dlq.exception.endsWith('TimeoutException')" --limit 10
   reprise dlq drain rebuild.yaml`,
		Flags:           slices.Concat(jobFlags(), drainFlags.flags(), monitoringFlags()),
		HideHelpCommand: true,
		Action: in.monitored("drain", in.reported(func(c *cli.Context) error {
			plan, err := loadDrain(c, drainFlags)
			if err != nil {
				return err
			}
			return in.runJob(c, plan)
		})),
	}
}

func loadDrain(c *cli.Context, flags planFlags) (*engine.Plan, error) {
	if c.Args().First() == "" && !c.IsSet("topic") {
		return nil, misusef(c, "a dead-letter topic is needed: --topic, or a plan file")
	}
	return engine.LoadDrain(c.Args().First(), flags.settings(c)...)
}
