package app

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) contractCommands() *cli.Command {
	return &cli.Command{
		Name: "contract", Usage: "check schemas and contracts in CI, and document them", HideHelpCommand: true,
		Subcommands: []*cli.Command{in.contractCheckCommand(), in.contractLintCommand(), in.contractDocsCommand()},
	}
}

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

func (in *invocation) contractLintCommand() *cli.Command {
	return &cli.Command{
		Name:      "lint",
		Usage:     "find a contract's mistakes, and personal data that it leaves untagged",
		UsageText: "reprise contract lint FILE [--schema FILE | --subject SUBJECT] [flags]",
		ArgsUsage: "FILE",
		Description: `Rules and paths are checked against the schema that the contract declares, or a real
one. It exits 0 if it finds nothing, 1 if it does, and 2 if there is no verdict.

Examples:
   reprise contract lint order.contract.yaml --schema order-v3.avsc
   reprise contract lint shop.odcs.yaml#orders --subject orders.certified-value`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "subject", Usage: "take the schema from the latest version of this `SUBJECT`"},
			&cli.StringFlag{Name: "message", Usage: "the full `NAME` of the Protobuf message, if it is not the first"},
			list(&cli.StringSliceFlag{Name: "not-pii", Usage: "a `PATH` that only looks like personal data; repeat it for several"}),
		}, schemaFlags()),
		HideHelpCommand: true,
		Action:          in.contractLint,
	}
}

func (in *invocation) contractLint(c *cli.Context) error {
	path, err := contractFile(c)
	if err != nil {
		return err
	}
	options := engine.LintOptions{Message: c.String("message"), NotPII: splitCommas(c.StringSlice("not-pii"))}
	if options.Schemas, err = in.schemas(c); err != nil {
		return err
	}
	lint, err := engine.LintContract(c.Context, path, options)
	if err != nil {
		return noVerdict(err)
	}
	if lint.Schema == "" {
		in.console.logger().Warn("with no schema, only the syntax of rules was checked, and no path or field; pass --schema FILE or --subject SUBJECT")
	}
	if len(lint.Findings) > 0 {
		err = fmt.Errorf("%s has %s", path, units.Plural(int64(len(lint.Findings)), "finding"))
	}
	if in.json {
		return errors.Join(err, printJSON(in, lint))
	}
	for _, f := range lint.Findings {
		fmt.Fprintln(in.stdout, printable(fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)))
	}
	for _, demand := range lint.Unjudged {
		fmt.Fprintln(in.stdout, "not judged:", printable(demand))
	}
	if err == nil {
		fmt.Fprintln(in.stdout, printable(path), "has no findings")
	}
	return err
}

func (in *invocation) contractDocsCommand() *cli.Command {
	return &cli.Command{
		Name:      "docs",
		Usage:     "print a contract as a Markdown page",
		UsageText: "reprise contract docs FILE",
		ArgsUsage: "FILE",
		Description: `Example:
   reprise contract docs order.contract.yaml > order.md`,
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			path, err := contractFile(c)
			if err != nil {
				return err
			}
			page, err := engine.ContractPage(path)
			if err == nil {
				_, err = io.WriteString(in.stdout, page)
			}
			return err
		},
	}
}
