package app

import (
	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine/editor"
)

func (in *invocation) planSchemaCommand() *cli.Command {
	return &cli.Command{
		Name:      "schema",
		Usage:     "print the JSON Schema of plans or of contracts, for completion in editors",
		UsageText: "reprise plan schema [--contract]",
		Description: `Editors that use the YAML language server take it from a first line such as
"# yaml-language-server: $schema=plan.schema.json".

Examples:
   reprise plan schema > plan.schema.json
   reprise plan schema --contract > contract.schema.json`,
		Flags:           []cli.Flag{toggle("contract", "print that of contracts")},
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			schema := editor.Plan
			if c.Bool("contract") {
				schema = editor.Contract
			}
			_, err := in.stdout.Write(schema())
			return err
		},
	}
}
