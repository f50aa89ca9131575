package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

const (
	day = 24 * time.Hour
	// maxDays keeps wild timestamps from swelling the checkpoint.
	maxDays = 4000
)

// A dayOf is a day in UTC, counted from the epoch, of one contract's records.
type dayOf struct {
	contract *plan.Contract
	day      int64
}

func (d dayOf) date() string {
	return time.UnixMilli(d.day * day.Milliseconds()).UTC().Format(time.DateOnly)
}

// key is that in job.Counts.Days.
func (d dayOf) key() string { return strings.TrimSpace(d.date() + " " + d.contract.Name) }

// A calendar spares the tally writing a date for each record.
type calendar struct {
	today dayOf
	key   string
}

func (t *tally) addToDay(c *plan.Contract, timestamp int64) {
	if instant(timestamp) == nil {
		return
	}
	if d := (dayOf{c, timestamp / day.Milliseconds()}); d != t.calendar.today {
		t.calendar = calendar{d, d.key()}
	}
	if days := t.Counts.Days; len(days) < maxDays || days[t.calendar.key] > 0 {
		days[t.calendar.key]++
	}
}

// warnOfVolume holds a day to the minimum only if the range has all of it, which at an
// open end cannot be known.
func (p *preparation) warnOfVolume(c *plan.Contract, days map[string]int64) {
	const shown = 5
	census, times, ms := &p.manifest.Census, p.manifest.Selection.Times, day.Milliseconds()
	if !census.Timed() {
		return
	}
	known := record.Range{From: max(census.Oldest, 0), Until: min(census.Newest, p.manifest.Started.UnixMilli()) + 1}
	if instant(times.From) != nil {
		known.From = times.From
	}
	if instant(times.Until) != nil {
		known.Until = min(times.Until, p.manifest.Started.UnixMilli())
	}
	var outside []string
	for d := (dayOf{c, known.From / ms}); d.day*ms < known.Until; d.day++ {
		whole := known.Contains(d.day*ms) && known.Contains((d.day+1)*ms-1)
		if n, want := days[d.key()], c.SLA.RowsPerDay; n > want.Most || (whole && n < want.Least) {
			outside = append(outside, d.date()+" has "+units.Count(n))
		}
	}
	if n := len(outside); n > 0 {
		if n > shown {
			outside = slices.Concat(outside[:shown], []string{"and so on"})
		}
		p.warnf("the records published are outside sla.rows_per_day (%s) on %s: %s", c.SLA.RowsPerDay, units.Plural(int64(n), "day"), strings.Join(outside, ", "))
	}
}
