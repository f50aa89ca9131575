package source

import (
	"context"
	"math"

	"github.com/reprise-stream/reprise/internal/record"
)

// judgeGaps decides which gaps touch a time range. The timestamps of missing
// records are unknown, so it goes by their neighbours.
func (s *Source) judgeGaps(ctx context.Context, sel Selection, short *Shortfall) error {
	for _, gap := range sel.Gaps {
		after, found, err := s.firstTimestamp(ctx, sel, gap.Partition, gap.Until)
		if err != nil {
			return err
		}
		if (found && after < sel.Times.From) || s.reachedBefore(gap, sel.Times.Until) {
			short.Doubtful = append(short.Doubtful, gap)
		} else {
			short.Missing = append(short.Missing, gap)
		}
	}
	err := s.judgeStart(ctx, sel, short)
	sortGaps(short.Missing)
	sortGaps(short.Doubtful)
	return err
}

// judgeStart looks for a range that begins before the history that is left. A
// partition whose first record is later may just have been quiet, so that counts
// as missing only when no partition reaches back far enough.
func (s *Source) judgeStart(ctx context.Context, sel Selection, short *Shortfall) error {
	cut := false
	for _, offsets := range sel.Offsets {
		cut = cut || offsets.From > 0
	}
	if !cut || sel.Times.From == math.MinInt64 {
		return nil
	}
	var late []Gap
	reached := false
	for p, offsets := range sel.Offsets {
		first, found, err := s.firstTimestamp(ctx, sel, p, offsets.From)
		switch {
		case err != nil:
			return err
		case found && first <= sel.Times.From:
			reached = true
		case offsets.From > 0:
			late = append(late, Gap{p, record.Range{Until: offsets.From}})
		}
	}
	if reached {
		short.Doubtful = append(short.Doubtful, late...)
	} else {
		short.Missing = append(short.Missing, late...)
	}
	return nil
}

// firstTimestamp returns that of a partition's first record at or after offset.
func (s *Source) firstTimestamp(ctx context.Context, sel Selection, p int32, offset int64) (ms int64, found bool, err error) {
	sel.Times = record.All()
	for offset < sel.Offsets[p].Until {
		batch, err := s.Read(ctx, sel, p, offset, 4<<10)
		if err != nil {
			return 0, false, err
		}
		if len(batch.Records) > 0 {
			return batch.Records[0].Timestamp, true, nil
		}
		offset = batch.Next
	}
	return 0, false, nil
}

// reachedBefore reports whether the last file before a gap already reaches ms.
func (s *Source) reachedBefore(gap Gap, ms int64) bool {
	table := s.table.Load()
	if table == nil {
		return false
	}
	files := table.Files(gap.Partition, record.Range{Until: gap.From})
	return len(files) > 0 && files[len(files)-1].Times.Until > ms
}
