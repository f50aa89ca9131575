package app

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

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
