package app

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

func schemaFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		&cli.StringFlag{Name: "schema", Usage: "the `FILE` of the contract's real schema, in place of the one that it declares"},
		list(&cli.StringSliceFlag{Name: "include", Usage: "a `FOLDER` to look for Protobuf imports in; repeat it for several"}),
		jsonFlag(),
	}, slices.DeleteFunc(sourceFlags(), func(f cli.Flag) bool { return f.Names()[0] == "brokers" }))
}

func (in *invocation) schemas(c *cli.Context) (engine.Schemas, error) {
	cluster, err := in.cluster(c, "")
	return engine.Schemas{File: c.String("schema"), Include: c.StringSlice("include"), Subject: c.String("subject"), Cluster: cluster}, noVerdict(err)
}

// noVerdict keeps exit code 1 for a verdict, so that CI can tell that from a registry's outage.
func noVerdict(err error) error {
	if err == nil {
		return nil
	}
	return fault.Refusedf("%w", err)
}

func contractFile(c *cli.Context) (string, error) {
	if c.NArg() == 0 {
		return "", misusef(c, "a contract's file is needed")
	}
	return c.Args().First(), nil
}
