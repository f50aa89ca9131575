package archiver

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// errTruncated ends the work on one partition. Kafka gives the offsets that it has
// cut off to other records, which going on from the cursor would skip.
var errTruncated = errors.New("its log in Kafka was truncated")

// truncation is given what happened to the partition.
func (j *job) truncation(partition int32, format string, args ...any) error {
	return fault.WithHint(fault.Historyf("%s/%d %s: %w", j.topic.Name, partition, fmt.Sprintf(format, args...), errTruncated),
		"Kafka reuses those offsets for other records, so the topic needs a new table; this one stays readable. To start it, %s", j.override(AllowTruncated))
}

func (j *job) endsEarly(partition int32, end, reached int64) error {
	return j.truncation(partition, "ends at offset %d, but had reached %d", end, reached)
}

// findShortLogs finds the partitions that end before their cursors. Another run may
// have moved a cursor since the ends were listed, so it goes by a newer list.
func (j *job) findShortLogs(ctx context.Context) error {
	j.truncated = make([]error, len(j.offsets))
	if !j.pastEnd(j.offsets) {
		return nil
	}
	if err := j.relist(ctx); err != nil {
		return err
	}
	for p, offsets := range j.offsets {
		if cursor := j.cursor(p); cursor > offsets.Until {
			j.truncated[p] = j.endsEarly(int32(p), offsets.Until, cursor)
		}
	}
	return nil
}

func (j *job) pastEnd(all []record.Range) bool {
	for p, offsets := range all {
		if j.cursor(p) > offsets.Until {
			return true
		}
	}
	return false
}

// checkSequel makes sure that records come from the log that the worker has read so
// far. A log that was truncated and has grown again is under another leader epoch.
func (w *worker) checkSequel(ctx context.Context, records []record.Record) error {
	if len(records) == 0 || w.last == nil || w.last.LeaderEpoch < 0 || w.last.LeaderEpoch == records[0].LeaderEpoch {
		return nil
	}
	end, known, err := w.Kafka.EpochEnd(ctx, w.topic, w.partition, w.last.LeaderEpoch)
	if err != nil || !known {
		return err
	}
	reused := end <= w.last.Offset
	if !reused {
		// The cut may have taken only markers and aborted records, which have no row.
		if reused, err = w.holdsRecords(ctx, record.Range{From: end, Until: w.todo.From}); err != nil {
			return err
		}
	}
	if reused {
		return w.truncation(w.partition, "had reached offset %d, but has other records from offset %d on", w.todo.From, end)
	}
	return nil
}

func (w *worker) holdsRecords(ctx context.Context, offsets record.Range) (bool, error) {
	for !offsets.Empty() {
		records, next, err := w.Kafka.Fetch(ctx, w.topic, w.partition, offsets, w.Limits.FetchBytes)
		if errors.Is(err, kafka.ErrOutOfRange) {
			break // retention has taken them
		}
		if err != nil || len(records) > 0 {
			return err == nil, err
		}
		offsets.From = next
	}
	return false, nil
}
