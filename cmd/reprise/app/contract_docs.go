package app

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
)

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
