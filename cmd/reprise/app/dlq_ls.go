package app

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) dlqLsCommand() *cli.Command {
	return &cli.Command{
		Name:      "ls",
		Usage:     "count a topic's dead letters by cause, origin, schema version and age",
		ArgsUsage: "[PLAN]",
		UsageText: "reprise dlq ls --topic TOPIC [flags]\nreprise dlq ls PLAN [flags]",
		Description: `Reads the topic and its ledger, and writes nothing. Messages that differ only in
ids and numbers are one cause.

Example:
   reprise dlq ls --topic orders-dlt --from -24h`,
		Flags:           slices.Concat([]cli.Flag{memoryFlag(), jsonFlag()}, sourceFlags(), targetFlags(), letterFlags.flags()),
		HideHelpCommand: true,
		Action:          in.dlqLs,
	}
}

func (in *invocation) dlqLs(c *cli.Context) error {
	plan, err := loadDrain(c, letterFlags)
	if err != nil {
		return err
	}
	options, err := in.jobOptions(c)
	if err != nil {
		return err
	}
	inventory, err := engine.ListLetters(c.Context, plan, options)
	in.console.endProgress()
	switch {
	case err != nil:
		return err
	case in.json:
		return printJSON(in, inventory)
	}
	printInventory(in.stdout, inventory)
	return nil
}

func printInventory(w io.Writer, v *engine.Inventory) {
	counted := v.Topic
	if v.Partial {
		counted = "The part of " + v.Topic + " that was counted"
	}
	fmt.Fprintf(w, "%s has %s pending, and %s drained.\n", counted, units.Plural(v.Pending, "letter"), units.Count(v.Drained))
	printGroups(w, "CAUSE", v.ByCause, true)
	printGroups(w, "ORIGIN", v.ByOrigin, false)
	printGroups(w, "SCHEMA", v.ByVersion, false)
	printGroups(w, "AGE", v.ByAge, false)
	printGroups(w, "A DRAIN WOULD LEAVE", v.ByObstacle, false)
}

func printGroups(w io.Writer, title string, groups []engine.Group, inFull bool) {
	const most, row = 20, "%9s %9s  %s\n"
	if len(groups) > 0 {
		fmt.Fprintf(w, "\n"+row, "PENDING", "DRAINED", title)
	}
	for _, g := range groups[:min(len(groups), most)] {
		s, name := g.Sample, clip(strings.TrimSuffix(g.Name+": "+g.Message, ": "), 200)
		if !inFull {
			fmt.Fprintf(w, row, units.Count(g.Pending), units.Count(g.Drained), fmt.Sprintf("%s, such as %d:%d", name, s.Partition, s.Offset))
			continue
		}
		fmt.Fprintf(w, row, units.Count(g.Pending), units.Count(g.Drained), name)
		fmt.Fprintf(w, row, "", "", fmt.Sprintf("  such as %d:%d, from %s, key %s", s.Partition, s.Offset, printable(cmp.Or(s.Origin, "an unknown origin")), orNull(s.Key, 60)))
		if message := clip(s.Message, 200); message != clip(g.Message, 200) {
			fmt.Fprintf(w, row, "", "", "  message  "+message)
		}
		fmt.Fprintf(w, row, "", "", "  value    "+orNull(s.Value, 200))
	}
	if rest := len(groups) - most; rest > 0 {
		fmt.Fprintf(w, row, "", "", fmt.Sprintf("and %d more, which --json lists", rest))
	}
}

func orNull(text *string, most int) string {
	if text == nil {
		return "null"
	}
	return clip(*text, most)
}
