package engine

import (
	"context"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// A trace is told where a job's records are in its target, and finds for each group the
// first in each partition that it has not read. A nil trace hears nothing.
type trace struct {
	readers    []*reader
	skipOthers bool
	others     int64
	old        *match.Set // of the records of an old topic, if the groups come from one
	// disordered means that a spot has moved back past records that were counted as before it.
	disordered bool
}

// A reader is one group's way from a job's source to its target.
type reader struct {
	*Move
	positions map[int32]int64 // in the source
	spots     []spot          // by partition of the target
}

// A spot is where a group will go on in one partition.
type spot struct {
	first         int64 // of what it has not read; math.MaxInt64 until one is met
	after         int64 // the last that it has read
	passed, again int64 // the records that it has read, before first and after it
	unseen        int64 // of those passed, the ones that its old topic does not have
}

// own takes the place of a record of the job's.
func (t *trace) own(from match.Origin, partition int32, offset int64) {
	if t == nil {
		return
	}
	for _, r := range t.readers {
		s := &r.spots[partition]
		switch {
		case from.Offset >= r.positions[from.Partition]:
			if t.stop(s, offset); offset < r.Current[partition] {
				s.again++
			}
		case offset >= s.first:
			s.again++
		default:
			if s.passed, s.after = s.passed+1, max(s.after, offset+1); t.old != nil && !t.old.Has(from) {
				s.unseen++
			}
		}
	}
}

// absent takes the first offset at which a record that was not found could be.
func (t *trace) absent(from match.Origin, partition int32, offset int64) {
	if t == nil {
		return
	}
	for _, r := range t.readers {
		if from.Offset >= r.positions[from.Partition] {
			t.stop(&r.spots[partition], offset)
		}
	}
}

// other takes the place of a record that is not the job's, which no group has read.
func (t *trace) other(partition int32, offset int64) {
	if t == nil {
		return
	}
	t.others++
	for i := 0; i < len(t.readers) && !t.skipOthers; i++ {
		t.stop(&t.readers[i].spots[partition], offset)
	}
}

func (t *trace) stop(s *spot, offset int64) {
	s.first, t.disordered = min(s.first, offset), t.disordered || offset < s.after
}

// save returns what puts the trace back as it is now.
func (t *trace) save() (undo func()) {
	if t == nil {
		return func() {}
	}
	var spots [][]spot
	for _, r := range t.readers {
		spots = append(spots, slices.Clone(r.spots))
	}
	return func() {
		for i, r := range t.readers {
			r.spots = spots[i]
		}
	}
}

// follow runs a trace, and once more if it has to count again.
func (t *trace) follow(partitions int32, run func() error) error {
	for _, r := range t.readers {
		r.spots = slices.Repeat([]spot{{first: math.MaxInt64}}, int(partitions))
	}
	if err := run(); err != nil || !t.disordered {
		return err
	}
	t.others = 0
	for _, r := range t.readers {
		for i, s := range r.spots {
			r.spots[i] = spot{first: s.first}
		}
	}
	return run()
}

// scan visits a topic's committed records, each partition's in order. offsets is by partition.
func scan(ctx context.Context, cluster *kafka.Client, o Options, topic string, offsets []record.Range, visit func(*record.Record)) error {
	const workers = 4
	from, err := source.Open(ctx, source.Config{Topic: topic, Cluster: cluster})
	if err != nil {
		return err
	}
	sel, progress := source.Selection{Offsets: map[int32]record.Range{}, Times: record.All()}, Progress{Checking: true}
	for p, r := range offsets {
		if !r.Empty() {
			sel.Offsets[int32(p)], progress.Total = r, progress.Total+r.Until-r.From
		}
	}
	steps := source.NewStream(ctx, from, sel, source.StreamOptions[struct{}]{
		Memory: o.Memory / 2, Workers: workers, NewProcessor: func() func(*source.Batch, []struct{}) { return func(*source.Batch, []struct{}) {} },
	})
	defer steps.Close()
	for {
		s, more, err := steps.Next()
		if err != nil || !more {
			return err
		}
		if s.Record != nil {
			visit(s.Record)
		}
		if progress.Done++; progress.Done%reportEvery == 0 {
			o.Progress(progress)
		}
	}
}
