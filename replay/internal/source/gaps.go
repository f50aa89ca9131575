package source

import (
	"context"
	"math"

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
	// What a partition has lost from its start matters only to a range that asks for it.
	for _, p := range sel.Partitions() {
		start := sel.Offsets[p].From
		if start == 0 || sel.Times.From == math.MinInt64 {
			continue
		}
		first, err := s.firstRecord(ctx, sel, p, start)
		if err != nil {
			return err
		}
		if first == nil || first.Timestamp > sel.Times.From {
			short.Missing = append(short.Missing, Gap{p, record.Range{Until: start}})
		}
	}
	sortGaps(short.Missing)
	return nil
}

func (s *Source) outsideTimes(ctx context.Context, sel Selection, gap Gap) (bool, error) {
	after, err := s.firstRecord(ctx, sel, gap.Partition, gap.Until)
	if err != nil || (after != nil && after.Timestamp < sel.Times.From) {
		return err == nil, err
	}
	const lookBack = 16 // offsets: enough to get behind a few transaction markers
	var before *record.Record
	offset := max(gap.From-lookBack, sel.Offsets[gap.Partition].From)
	for rest := sel.upTo(gap.Partition, gap.From); err == nil; {
		var r *record.Record
		if r, err = s.firstRecord(ctx, rest, gap.Partition, offset); r == nil {
			break
		}
		before, offset = r, r.Offset+1
	}
	return before != nil && before.Timestamp >= sel.Times.Until, err
}

// firstRecord returns a partition's first record at or after offset, whatever
// its time, or nil.
func (s *Source) firstRecord(ctx context.Context, sel Selection, p int32, offset int64) (*record.Record, error) {
	sel.Times = record.All()
	for offset < sel.Offsets[p].Until {
		batch, err := s.Read(ctx, sel, p, offset, 4<<10)
		if err != nil {
			return nil, err
		}
		if len(batch.Records) > 0 {
			return &batch.Records[0], nil
		}
		offset = batch.Next
	}
	return nil, nil
}
