package app

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

var checkFlags = planFlags{
	{"topic", "source.topic", "take the schemas of this `TOPIC`, for a plan that is for several, or for a drain", single},
	{"archive", "source.archive", "take schemas from the archive at this `URL`", single},
}

func (in *invocation) planCheckCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "compile a plan, run its tests, and show where each field comes from",
		ArgsUsage: "PLAN",
		UsageText: "reprise plan check PLAN [flags]",
		Description: `Reads no record and contacts no broker. It needs a registry only for schemas that
are neither files nor in the archive. It exits 2 with all of the plan's mistakes.

Examples:
   reprise plan check rebuild.yaml
   reprise plan check rebuild.yaml --archive s3://lake/kafka --json`,
		Flags:           slices.Concat([]cli.Flag{jsonFlag()}, checkFlags.flags(), sourceFlags(), targetRegistryFlags()),
		HideHelpCommand: true,
		Action:          in.planCheck,
	}
}

func (in *invocation) planCheck(c *cli.Context) error {
	if !c.Args().Present() {
		return fault.WithHint(fault.Refusedf("plan check needs a plan file"), "reprise plan init drafts one")
	}
	o, err := in.connections(c)
	if err != nil {
		return err
	}
	review, err := engine.CheckPlan(c.Context, c.Args().First(), o, checkFlags.settings(c)...)
	if in.json {
		return errors.Join(err, printJSON(in, struct {
			ending
			*engine.Review
		}{endingOf(c.Context, err), review}))
	}
	if err == nil {
		printReview(in.stdout, c.Args().First(), review)
	}
	return err
}

func printReview(w io.Writer, path string, r *engine.Review) {
	for _, l := range r.Lineages {
		printLineage(w, l)
	}
	if r.From != nil || r.Until != nil {
		fmt.Fprintf(w, "The range is %s.\n", timesOf(r.From, r.Until))
	}
	if rate := r.Rate.String(); rate != "" {
		fmt.Fprintf(w, "The rate is %s.\n", rate)
	}
	tests := "it has no tests"
	if r.Tests > 0 {
		tests = units.Plural(int64(r.Tests), "test") + " passed"
	}
	fmt.Fprintf(w, "%s has no mistakes; %s.\n", path, tests)
}

func printLineage(w io.Writer, l engine.Lineage) {
	fmt.Fprintf(w, "%s, from %s to %s:\n", printable(strings.TrimSpace(l.Subject+" "+l.Type)), units.VersionName(l.From), units.VersionName(l.To))
	columns := newColumns(w)
	var same, masks []string
	for _, f := range l.Fields {
		if f.How == "same" {
			same = append(same, f.Field)
		} else {
			fmt.Fprintf(columns, "  %s\t%s\n", printable(f.Field), clip(strings.Join(strings.Fields(origin(f, l.To)), " "), 200))
		}
	}
	_ = columns.Flush() // there is nowhere to report a failed write to the terminal
	for _, path := range slices.Sorted(maps.Keys(l.Masks)) {
		masks = append(masks, path+" ("+l.Masks[path]+")")
	}
	printNames(w, "unchanged:", same)
	printNames(w, "not carried over:", l.Left)
	printNames(w, "repaired first by:", l.Repairs)
	printNames(w, "pii:", masks)
	fmt.Fprintln(w)
}

func origin(f upcast.Origin, to string) string {
	step := ""
	if f.Step != to {
		step = " (in " + units.VersionName(f.Step) + ")"
	}
	switch {
	case f.How == "set":
		return "= " + f.Detail + step
	case f.How == "default" && f.Detail == "":
		return "new, and left unset" + step
	case f.How == "default":
		return "its default, " + f.Detail + step
	case f.How == "converted":
		return "from " + f.From + ", " + f.Detail
	}
	return "from " + f.From
}

// printNames fills lines, so that hundreds of fields take a few.
func printNames(w io.Writer, label string, names []string) {
	const width = 100
	line := "  " + label
	for i, name := range names {
		if i < len(names)-1 {
			name += ","
		}
		if i > 0 && len(line)+1+len(name) > width {
			fmt.Fprintln(w, printable(line))
			line = "   "
		}
		line += " " + name
	}
	if len(names) > 0 {
		fmt.Fprintln(w, printable(line))
	}
}
