package app

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/replay"
)

const connections = "Connections:"

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		list(&cli.StringSliceFlag{Name: "brokers", Aliases: []string{"b"}, Category: connections, Usage: "Kafka's `HOST:PORT`, with commas between several [$REPRISE_BROKERS]"}),
		&cli.StringFlag{Name: "registry", Category: connections, Usage: "the schema registry's `URL` [$REPRISE_REGISTRY]"},
	}
}

func targetFlags() []cli.Flag {
	return []cli.Flag{
		list(&cli.StringSliceFlag{Name: "target-brokers", Category: connections, Usage: "the target's `HOST:PORT`, if not --brokers [$REPRISE_TARGET_BROKERS]"}),
		&cli.StringFlag{Name: "target-registry", Category: connections, Usage: "the target's registry `URL`, if not --registry [$REPRISE_TARGET_REGISTRY]"},
	}
}

// cluster reads the connection flags that start with prefix: "" or "target-".
func (in *invocation) cluster(c *cli.Context, prefix string) (replay.Cluster, error) {
	return replay.Cluster{Brokers: in.brokers(c, prefix+"brokers"), Registry: in.registry(c, prefix+"registry")}, nil
}

// variable returns the environment's value for a connection flag. It is not left
// to urfave/cli, so that the demo can run commands that see none of the user's.
func (in *invocation) variable(flag string) string {
	return in.getenv("REPRISE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")))
}

func (in *invocation) brokers(c *cli.Context, flag string) []string {
	if c.IsSet(flag) {
		return splitCommas(c.StringSlice(flag))
	}
	return splitCommas([]string{in.variable(flag)})
}

func (in *invocation) registry(c *cli.Context, flag string) string {
	if c.IsSet(flag) {
		return c.String(flag)
	}
	return in.variable(flag)
}
