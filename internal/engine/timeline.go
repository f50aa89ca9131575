package engine

import (
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine/periods"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

const maxSightings = 1000 // binary data can look like any number of ids

// A sighting is a schema id as a survey meets it, before anything is known of it.
type sighting struct {
	part  framing.Part
	id    framing.ID
	hash  string // the archive's word
	live  bool   // or else the registry is to have it
	label string // in place of all that, if there is no id
}

// A timeline watches a survey, and counts values by period.
type timeline struct {
	source  *source.Source
	exact   bool
	counts  periods.Counts[sighting]
	files   []record.Range  // the times of those that were counted from the log
	records map[int32]int64 // by partition
	// first has offsets among which each sighting was first made, in the lowest partition that has it.
	first map[sighting]source.Gap
}

func newTimeline(s *source.Source, exact bool) *timeline {
	return &timeline{source: s, exact: exact, records: map[int32]int64{}, first: map[sighting]source.Gap{}}
}

func (t *timeline) Exact() bool { return t.exact }

func (t *timeline) File(partition int32, f archive.File) {
	t.records[partition] += f.Records
	t.files = append(t.files, f.Times)
	middle, at := f.Times.From+(f.Times.Until-1-f.Times.From)/2, source.Gap{Partition: partition, Range: f.Offsets}
	rest := f.Records - f.Tombstones
	for _, count := range f.Values {
		t.counts.Add(middle, t.sight(loggedAs(framing.Value, count), at), count.Records)
		rest -= count.Records
	}
	for _, count := range f.Keys {
		t.sight(loggedAs(framing.Key, count), at)
	}
	t.counts.Add(middle, sighting{label: labelTombstone}, f.Tombstones)
	t.counts.Add(middle, sighting{label: labelNone}, rest)
}

func loggedAs(part framing.Part, count archive.SchemaCount) sighting {
	if id, named := framing.ParseID(count.ID); named && count.Hash != "" {
		return sighting{part: part, id: id, hash: count.Hash}
	}
	return sighting{label: labelUnknown}
}

func (t *timeline) Batch(batch *source.Batch) {
	t.records[batch.Partition] += int64(len(batch.Records))
	for i := range batch.Records {
		r := &batch.Records[i]
		at := source.Gap{Partition: r.Partition, Range: record.Range{From: r.Offset, Until: batch.Next}}
		t.counts.Add(r.Timestamp, t.sight(t.readAs(framing.Value, r, batch), at), 1)
		t.sight(t.readAs(framing.Key, r, batch), at)
	}
}

func (t *timeline) readAs(part framing.Part, r *record.Record, batch *source.Batch) sighting {
	switch frame, framed := t.source.Framing(batch.Schemas).Parse(r, part); {
	case part.Of(r) == nil:
		return sighting{label: labelTombstone}
	case !framed:
		return sighting{label: labelNone}
	case batch.Schemas == nil:
		return sighting{part: part, id: frame.ID, live: true}
	default:
		return loggedAs(part, archive.SchemaCount{ID: frame.ID.String(), Hash: batch.Schemas[frame.ID.String()]})
	}
}

// sight notes where s was seen, and returns what to count it as.
func (t *timeline) sight(s sighting, at source.Gap) sighting {
	earlier, known := t.first[s]
	if s.label != "" || (known && earlier.Partition <= at.Partition) {
		return s
	}
	// Keys are often numbers, and must not use up the room of values.
	if room := map[framing.Part]int{framing.Key: maxSightings, framing.Value: 2 * maxSightings}; !known && len(t.first) >= room[s.part] {
		return sighting{label: labelUnknown}
	}
	t.first[s] = at
	return s
}

// periods claims no more detail than the log has: none is shorter than the median file.
func (t *timeline) periods(labelOf func(sighting) string) (all []Period, seconds int64, estimated bool) {
	spans := []int64{0}
	for _, times := range t.files {
		spans = append(spans, times.Until-1-times.From)
	}
	slices.Sort(spans)
	for t.counts.Length().Milliseconds() < spans[len(spans)/2] && t.counts.Lengthen() {
		estimated = true
	}
	estimated = estimated || slices.ContainsFunc(t.files, func(times record.Range) bool { return t.counts.StartOf(times.From) != t.counts.StartOf(times.Until-1) })
	all = []Period{}
	for _, start := range slices.Sorted(maps.Keys(t.counts.ByStart)) {
		period := Period{From: instant(start), Labels: map[string]int64{}}
		for s, n := range t.counts.ByStart[start] {
			period.Labels[labelOf(s)] += n
		}
		all = append(all, period)
	}
	return all, int64(t.counts.Length().Seconds()), estimated
}
