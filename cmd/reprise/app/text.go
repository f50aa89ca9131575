package app

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/inert"
	"github.com/reprise-stream/reprise/internal/units"
)

// newColumns lines up the cells that tabs end, once it is flushed.
func newColumns(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// printable escapes control characters, since messages quote events and events
// must not steer the terminal.
func printable(s string) string { return inert.Line(s) }

// clip makes an event's text fit to print. --json has all of it.
func clip(s string, most int) string { return inert.Clip(s, most) }

func timeOr(t *time.Time, otherwise string) string {
	if t == nil {
		return otherwise
	}
	return units.Time(t.UnixMilli())
}

func timesOf(from, until *time.Time) string {
	return timeOr(from, "the start") + " until " + timeOr(until, "the end")
}

func offsetsOf(g archive.Gap) string {
	return fmt.Sprintf("partition %d offsets %d..%d", g.Partition, g.From, g.Until)
}

// did chooses between the words for what was done and for what would be.
func did(dryRun bool, done, verb string) string {
	if dryRun {
		return "would " + verb
	}
	return done
}
