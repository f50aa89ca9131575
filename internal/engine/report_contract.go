package engine

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// Terms are what a report records of a contract.
type Terms struct {
	Name          string            `json:"name"`
	Fingerprint   string            `json:"fingerprint"`
	Owner         string            `json:"owner"`
	SLA           SLA               `json:"sla"`
	Compatibility string            `json:"compatibility,omitempty"`
	PII           map[string]string `json:"pii,omitempty"` // the mask of each path
	// Unjudged lists what the contract promises and the job cannot judge.
	Unjudged []string `json:"unjudged"`
}

// An SLA is a contract's level of service.
type SLA struct {
	FreshnessSeconds float64 `json:"freshness_seconds,omitempty"`
	Availability     float64 `json:"availability,omitempty"`
	MaxEventBytes    int64   `json:"max_event_bytes,omitempty"`
	RowsPerDay       string  `json:"rows_per_day,omitempty"` // such as "10000..500000"
}

func describeContracts(p *plan.Plan) (all []Terms) {
	for _, c := range p.Contracts() {
		t := Terms{
			Name: c.Name, Fingerprint: c.Fingerprint(), Owner: c.Owner, Compatibility: c.Evolution.Compatibility, PII: maps.Clone(c.PII), Unjudged: append([]string{}, c.Unjudged...),
			SLA: SLA{FreshnessSeconds: float64(c.SLA.FreshnessSeconds), Availability: float64(c.SLA.Availability), MaxEventBytes: int64(c.SLA.MaxEventBytes)},
		}
		if c.SLA.RowsPerDay != nil {
			t.SLA.RowsPerDay = c.SLA.RowsPerDay.String()
		}
		all = append(all, t)
	}
	return all
}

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

// warnOfTerms says, at a job's end, what its contracts warn about.
func (p *preparation) warnOfTerms(counts job.Counts) {
	if n := counts.Warnings[warnDeprecated]; n > 0 {
		p.warnf("the contract deprecates the version in which %s had been written", units.Plural(n, "published record"))
	}
	if n := counts.Warnings[warnInKey]; n > 0 {
		p.warnf("the value of a masked field is also in the key of %s, and keys are published as they are", units.Plural(n, "record"))
	}
	if n := counts.Warnings[warnInHeader]; n > 0 {
		p.warnf("the value of a masked field is also in a header of %s, and headers are published as they are", units.Plural(n, "record"))
	}
	for _, c := range p.plan.Contracts() {
		switch source := p.plan.Source; {
		case c.SLA.RowsPerDay == nil:
		case p.plan.Drains() || source.Sample != plan.Sample{} || source.Offsets != nil || p.manifest.Shards > 1:
			p.warnf("sla.rows_per_day is not judged, since this run has only some of each day's records")
		case len(counts.Days) >= maxDays:
			p.warnf("sla.rows_per_day is not judged, since the records are of %s days or more", units.Count(maxDays))
		default:
			p.warnOfVolume(c, counts.Days)
		}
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
