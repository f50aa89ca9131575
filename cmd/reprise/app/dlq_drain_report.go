package app

import (
	"cmp"
	"fmt"
	"io"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

func drainHeadline(r *engine.Report) string {
	switch took := units.Seconds(r.Seconds); {
	case r.DryRun:
		return fmt.Sprintf("Dry run of a drain of %s: nothing was written.", r.Source)
	case r.State != engine.Done:
		return fmt.Sprintf("The drain of %s is not finished: %s after %s. So far:", r.Source, r.State, took)
	case r.Read == 0 && (r.From != nil || r.Until != nil):
		return fmt.Sprintf("Nothing is pending in that range of %s.", r.Source)
	case r.Read == 0 && r.Partial:
		return fmt.Sprintf("Nothing is pending in the part of %s that was read.", r.Source)
	case r.Read == 0:
		return fmt.Sprintf("Nothing is pending in %s.", r.Source)
	default:
		return fmt.Sprintf("Drained %s of %s in %s.", units.Plural(r.Published, "letter"), r.Source, took)
	}
}

func printDestinations(w io.Writer, r *engine.Report) {
	if len(r.Destinations) == 0 {
		return
	}
	columns := newColumns(w)
	fmt.Fprintln(columns, "\n  DESTINATION\tPUBLISHED\tREJECTED")
	for _, d := range r.Destinations {
		fmt.Fprintf(columns, "  %s\t%s\t%s\n", printable(cmp.Or(d.Topic, "(unknown)")), units.Count(d.Published), units.Count(d.Rejected))
	}
	_ = columns.Flush() // there is nowhere to report a failed write to the terminal
}
