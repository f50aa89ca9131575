package source

import (
	"context"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/internal/record"
)

// Retained returns the offsets that a topic would keep if it let records stamped
// before cutoff expire. As in Kafka, only a leading run of them goes: an old
// record behind a newer one stays, and so does one that has no timestamp.
func (s *Source) Retained(ctx context.Context, cutoff int64) (map[int32]record.Range, error) {
	all := Selection{Offsets: map[int32]record.Range{}, Times: record.All()}
	for p := range s.Topic.Partitions {
		all.Offsets[p] = s.extent(p)
	}
	all.Gaps = s.Missing(all)
	retained := s.Whole(nil)
	for p := range retained {
		start, err := s.firstRetained(ctx, all, p, cutoff)
		if err != nil {
			return nil, err
		}
		if start > all.Offsets[p].From {
			retained[p] = record.Range{From: start, Until: math.MaxInt64}
		}
	}
	return retained, nil
}

func (s *Source) firstRetained(ctx context.Context, all Selection, p int32, cutoff int64) (int64, error) {
	start := all.Offsets[p].Until
	for _, times := range []record.Range{{From: cutoff, Until: math.MaxInt64}, {From: math.MinInt64, Until: 0}} {
		sel := all.upTo(p, start)
		sel.Times = times
		found, err := s.firstIn(ctx, sel, p, sel.Offsets[p].From)
		if err != nil {
			return 0, err
		}
		if len(found) > 0 {
			start = found[0].Offset
		}
	}
	// A gap counts as expired only if an expired record follows it.
	for _, gap := range slices.Backward(rangesOf(all.Gaps, p)) {
		if gap.Until > start {
			continue
		}
		if expired, err := s.holds(ctx, all.upTo(p, start), p, gap.Until); expired || err != nil {
			return start, err
		}
		start = gap.From
	}
	return start, nil
}

// holds reports whether a partition of sel has a record at or after offset. It
// spares the archive's files, since expired ones are apt to be in cold storage.
func (s *Source) holds(ctx context.Context, sel Selection, p int32, offset int64) (bool, error) {
	rest := record.Range{From: offset, Until: sel.Offsets[p].Until}
	if table := s.table.Load(); table != nil {
		if files := table.Files(p, rest); len(files) > 0 && files[0].Offsets.Until <= rest.Until {
			return true, nil
		}
	}
	found, err := s.firstRecords(ctx, sel, p, offset)
	return len(found) > 0, err
}
