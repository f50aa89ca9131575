package source

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// judgeGaps decides which gaps touch a time range. The timestamps of missing
// records are unknown, so a gap is cleared only by the record next to it.
func (s *Source) judgeGaps(ctx context.Context, sel Selection, short *Shortfall) error {
	for _, gap := range sel.Gaps {
		outside, err := s.outsideTimes(ctx, sel, gap)
		if err != nil {
			return err
		}
		if outside {
			short.Outside = append(short.Outside, gap)
		} else {
			short.Missing = append(short.Missing, gap)
		}
	}
	return nil
}

// judgeStart decides what it means that a partition has lost its first offsets.
func (s *Source) judgeStart(ctx context.Context, sel Selection, p int32, short *Shortfall) error {
	const near = 16 // records
	lost, from := Gap{p, record.Range{Until: sel.Offsets[p].From}}, sel.Times.From
	if from == math.MinInt64 { // the range asks only for what is still to be had
		short.Expired = append(short.Expired, lost)
		return nil
	}
	if before, pruned := s.Pruned(lost); pruned && from >= before.UnixMilli() {
		return nil
	}
	head, err := s.firstRecords(ctx, sel, p, lost.Until)
	inRange := func(r record.Record) bool { return r.Timestamp >= from }
	switch {
	case err != nil:
		return err
	case len(head) == 0 && s.retains(ctx, from): // a quiet partition, whose last records have expired
		short.Outside = append(short.Outside, lost)
	case len(head) == 0 || head[0].Timestamp > from || head[0].Timestamp < 0:
		short.Missing = append(short.Missing, lost)
	case slices.ContainsFunc(head[:min(near, len(head))], inRange): // the first may be a straggler
		short.Outside = append(short.Outside, lost)
	}
	return nil
}

// Pruned reports whether a gap ends where a prune of the archive did, and the time
// before which that prune took records.
func (s *Source) Pruned(gap Gap) (before time.Time, pruned bool) {
	table := s.table.Load()
	if table == nil || table.summary.PrunedBefore == nil {
		return before, false
	}
	return *table.summary.PrunedBefore, slices.ContainsFunc(table.summary.Pruned, func(r archive.Gap) bool {
		return r.Partition == gap.Partition && r.From < gap.Until && gap.Until <= r.Until
	})
}

// retains reports whether the topic's retention is known to spare records stamped at ms.
func (s *Source) retains(ctx context.Context, ms int64) bool {
	values, err := s.Settings(ctx)
	settings := kafka.Settings{Effective: values}
	retention, _ := settings.Int("retention.ms")
	size, _ := settings.Int("retention.bytes")
	return err == nil && size <= 0 && ms > time.Now().UnixMilli()-retention
}

func (s *Source) outsideTimes(ctx context.Context, sel Selection, gap Gap) (bool, error) {
	after, err := s.firstRecords(ctx, sel, gap.Partition, gap.Until)
	if err != nil || (len(after) > 0 && after[0].Timestamp >= 0 && after[0].Timestamp < sel.Times.From) {
		return err == nil, err
	}
	const lookBack = 16 // offsets: enough to get behind a few transaction markers
	offset := max(gap.From-lookBack, sel.Offsets[gap.Partition].From)
	for outside := false; ; {
		before, err := s.firstRecords(ctx, sel.upTo(gap.Partition, gap.From), gap.Partition, offset)
		if len(before) == 0 {
			return outside, err
		}
		last := before[len(before)-1]
		outside, offset = last.Timestamp >= sel.Times.Until, last.Offset+1
	}
}

// firstRecords returns a partition's first few records at or after offset,
// whatever their times, or none if it has none. For an archived file that lies
// wholly before or after sel's times, and so may be in cold storage, one made-up
// record stands in.
func (s *Source) firstRecords(ctx context.Context, sel Selection, p int32, offset int64) ([]record.Record, error) {
	if table := s.table.Load(); table != nil {
		files := table.Files(p, record.Range{From: offset, Until: sel.Offsets[p].Until})
		if len(files) > 0 && files[0].Times.Intersect(sel.Times).Empty() {
			return []record.Record{{Offset: files[0].Offsets.Until - 1, Timestamp: files[0].Times.Until - 1}}, nil
		}
	}
	sel.Times = record.All()
	return s.firstIn(ctx, sel, p, offset)
}

// firstIn is firstRecords for the records within sel's times.
func (s *Source) firstIn(ctx context.Context, sel Selection, p int32, offset int64) ([]record.Record, error) {
	// The archive fetches and checks all of a file that the offsets reach, so they start narrow.
	for width := int64(256); offset < sel.Offsets[p].Until; width += min(width, math.MaxInt64-width) {
		batch, err := s.Read(ctx, sel.upTo(p, offset+min(width, sel.Offsets[p].Until-offset)), p, offset, 16<<10)
		if err != nil {
			return nil, err
		}
		if len(batch.Records) > 0 {
			return batch.Records, nil
		}
		offset = batch.Next
	}
	return nil, nil
}
