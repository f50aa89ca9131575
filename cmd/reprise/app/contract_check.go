package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) contractCheckCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "judge whether a new schema or contract is compatible with older ones",
		UsageText: "reprise contract check NEW --against OLD... [flags]\nreprise contract check NEW --subject SUBJECT [flags]",
		ArgsUsage: "NEW",
		Description: `NEW and OLD are schemas (Avro, Protobuf, JSON Schema) or contracts. The rules are
those of Confluent's registry. It exits 0 if NEW is compatible, 1 if it is not, and 2
if there is no verdict. It contacts no broker, and registers nothing.

Examples:
   reprise contract check order-v3.avsc --against order-v2.avsc
   reprise contract check order-v3.avsc --against order-v*.avsc --mode full_transitive
   reprise contract check order.contract.yaml --subject orders.raw-value --plan rebuild.yaml`,
		Flags: slices.Concat([]cli.Flag{
			listFlag{&cli.StringSliceFlag{Name: "against", Usage: "the `FILES` of older versions, oldest first"}, true},
			&cli.StringFlag{Name: "subject", Usage: "take the older versions from this `SUBJECT` of the registry"},
			&cli.StringFlag{Name: "mode", Usage: "the `MODE`: backward, forward, full, each also with _transitive, or none (default: the contract's, else the subject's, else backward)"},
			&cli.StringFlag{Name: "plan", Usage: "say whether the migrations of this `PLAN` cover the change"},
		}, schemaFlags()),
		HideHelpCommand: true,
		Action:          in.contractCheck,
	}
}

func (in *invocation) contractCheck(c *cli.Context) (err error) {
	change := engine.Change{New: c.Args().First(), Against: c.StringSlice("against"), Mode: c.String("mode"), Plan: c.String("plan"), Funcs: in.funcs}
	if last := len(change.Against) - 1; change.New == "" && last > 0 { // as in --against OLD NEW
		change.New, change.Against = change.Against[last], change.Against[:last]
	}
	if change.New == "" {
		return misusef(c, "the new schema or contract is needed")
	}
	change.Against = history(change.Against, change.New, c.String("schema"))
	if change.Schemas, err = in.schemas(c); err != nil {
		return err
	}
	verdict, err := engine.CheckContract(c.Context, change)
	if err != nil {
		return noVerdict(err)
	}
	if !verdict.Compatible {
		err = fmt.Errorf("%s is not %s compatible", verdict.New, verdict.Mode)
	}
	if in.json {
		return errors.Join(err, printJSON(in, verdict))
	}
	printCompatibility(in.stdout, verdict)
	return err
}

var digits = regexp.MustCompile(`\d+`)

// history mends what a shell glob gives: v10 before v2, and the new version among the old.
func history(files []string, next ...string) []string {
	if slices.IsSorted(files) {
		padded := func(name string) string {
			return digits.ReplaceAllStringFunc(name, func(n string) string { return fmt.Sprintf("%020s", n) })
		}
		slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(padded(a), padded(b)) })
	}
	others := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return slices.ContainsFunc(next, func(other string) bool { return sameFile(file, other) })
	})
	if len(others) == 0 {
		return files
	}
	return others
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

func printCompatibility(w io.Writer, v *engine.Compatibility) {
	line := func(format string, args ...any) { fmt.Fprintln(w, printable(fmt.Sprintf(format, args...))) }
	for _, old := range v.Against {
		about := func(c engine.Conflict) bool { return c.Against == old }
		if !slices.ContainsFunc(slices.Concat(v.Breaking, v.Warnings), about) {
			line("Against %s: nothing breaks", old)
			continue
		}
		line("Against %s:", old)
		for _, c := range v.Breaking {
			if about(c) {
				line("  breaks %s  %s", c.Direction, c)
			}
		}
		for _, c := range v.Warnings {
			if about(c) {
				line("  warning  %s", c)
			}
		}
	}
	verdict := "compatible"
	if !v.Compatible {
		verdict = "incompatible, with " + units.Plural(int64(len(v.Breaking)), "breaking change")
	}
	line("")
	line("%s is %s", v.New, verdict)
	line("  mode  %s%s", v.Mode, map[string]string{"contract": " (the contract's)", "subject": " (the subject's)", "default": " (the default)"}[v.ModeFrom])
	line("  bump  %s", v.Bump)
	for _, left := range v.Unjudged {
		line("  not judged  %s", left)
	}
	if v.Plan != nil {
		line("  plan  %s %s", v.Plan.File, map[bool]string{true: "covers the change", false: "does not cover the change:"}[v.Plan.Covered])
		for _, gap := range v.Plan.Gaps {
			for text := range strings.SplitSeq(strings.ReplaceAll(gap, "\n", "\n  "), "\n") {
				line("          %s", text)
			}
		}
	}
}
