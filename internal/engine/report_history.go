package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
)

// A Span is the offsets of a partition that a job takes, from From to just before Until.
// It has dealt with those before Reached, which passes Until in a job that follows.
type Span struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	Until     int64 `json:"until"`
	Reached   int64 `json:"reached"`
}

// The keys of a checkpoint's timeline that are no version.
const (
	labelOther    = "(other)"
	labelRejected = "(rejected)" // counted under their versions too
)

// addToTimeline counts a record that was read. The timeline is in every checkpoint, so
// it names only the first few versions.
func (t *tally) addToTimeline(s step) {
	const mostVersions = 24
	label := labelNone
	if rt := s.Result.route; rt != nil {
		label = cmp.Or(rt.counted, labelNone)
	}
	if len(t.Counts.Versions) > mostVersions {
		if period := t.Timeline.ByStart[t.Timeline.StartOf(s.Record.Timestamp)]; period[label] == 0 && len(period) >= mostVersions {
			label = labelOther
		}
	}
	t.Timeline.Add(s.Record.Timestamp, label, 1)
	if s.Result.rejection != nil {
		t.Timeline.Add(s.Record.Timestamp, labelRejected, 1)
	}
}

func (r *Report) setSpans(own source.Selection) {
	r.Offsets = []Span{}
	for _, p := range own.Partitions() {
		offsets := own.Offsets[p]
		r.Offsets = append(r.Offsets, Span{Partition: p, From: offsets.From, Until: offsets.Until, Reached: offsets.From})
	}
}

// setHistory keeps the maps of c.
func (r *Report) setHistory(c job.Checkpoint) {
	for i, span := range r.Offsets {
		r.Offsets[i].Reached = max(span.From, c.Positions[span.Partition])
	}
	r.Timeline, r.PeriodSeconds = []Period{}, int64(c.Timeline.Length().Seconds())
	for _, start := range slices.Sorted(maps.Keys(c.Timeline.ByStart)) {
		labels := c.Timeline.ByStart[start]
		r.Timeline = append(r.Timeline, Period{From: instant(start), Labels: labels, Rejected: labels[labelRejected]})
		delete(labels, labelRejected)
	}
}
