package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

var initFlags = planFlags{{"topic", "source.topic", "the `TOPIC` to read", single}}.
	with(rangeFlags, "archive", "from", "until", "offsets").
	with(replayFlags, "name", "to", "register", "create", "rejects")

func (in *invocation) planInitCommand() *cli.Command {
	return &cli.Command{
		Name:      "init",
		Usage:     "draft a plan from the schema versions that a range really has",
		ArgsUsage: "[PLAN]",
		UsageText: "reprise plan init [PLAN] --topic TOPIC [--archive URL] [flags]",
		Description: `Proposes likely renames, marks with TODO what only you can decide, and takes a
test from a real record. With no PLAN, the draft goes to standard output.

Examples:
   reprise plan init rebuild.yaml --topic orders.raw --to orders.certified
   reprise plan init --topic orders.raw --archive s3://lake/kafka --from -7d`,
		Flags: slices.Concat(initFlags.plain(), []cli.Flag{
			&cli.StringFlag{Name: "to-version", Usage: "upcast values to this `VERSION`, and not to their subject's latest"},
			toggle("force", "replace PLAN if it exists"), memoryFlag(),
		}, sourceFlags()),
		HideHelpCommand: true,
		Action:          in.planInit,
	}
}

func (in *invocation) planInit(c *cli.Context) error {
	path := c.Args().First()
	errExists := fault.WithHint(fault.Refusedf("%s exists already", path), "name another file, or pass --force to replace it")
	if _, err := os.Lstat(path); err == nil && !c.Bool("force") { // before a survey that may be long
		return errExists
	}
	plan, options, err := in.loadRange(c, initFlags)
	if err != nil {
		return err
	}
	text, open, err := engine.DraftPlan(c.Context, plan, options, engine.DraftOptions{Path: path, Version: c.String("to-version")})
	in.console.endProgress()
	if err != nil {
		return err
	}
	if path == "" {
		_, err := fmt.Fprint(in.stdout, text)
		return err
	}
	if err := writeFile(path, text, c.Bool("force")); errors.Is(err, fs.ErrExist) {
		return errExists
	} else if err != nil {
		return err
	}
	next := "Read it"
	if open > 0 {
		next = "Make the " + units.Plural(int64(open), "decision") + " marked TODO"
	}
	fmt.Fprintf(in.stdout, "Wrote %s. %s, and then run: reprise plan check %[1]s\n", path, next)
	return nil
}

func writeFile(path, text string, replace bool) error {
	mode := os.O_EXCL
	if replace {
		mode = os.O_TRUNC
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return cmp.Or(err, f.Close())
}
