package archiver

import (
	"context"
	"errors"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// A worker copies one partition. It fetches, encodes and uploads in turn, so a
// slow store pauses its fetching and it never holds more than one file.
type worker struct {
	*job
	partition int32
	todo      record.Range
	last      *table.Position     // of the last record before todo, if there is one
	extents   chan<- table.Extent // read until every worker has ended
}

func (w *worker) copy(ctx context.Context) error {
	for !w.todo.Empty() {
		err := w.copyFile(ctx)
		if errors.Is(err, kafka.ErrOutOfRange) {
			err = w.skipDeleted(ctx)
		}
		if errors.Is(err, errTruncated) {
			w.truncated[w.partition] = err // the other partitions go on
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fetch returns the next records, and where to go on.
func (w *worker) fetch(ctx context.Context) ([]record.Record, int64, error) {
	records, next, err := w.Kafka.Fetch(ctx, w.topic, w.partition, w.todo, w.Limits.FetchBytes)
	if err != nil {
		return nil, 0, err
	}
	return records, next, w.checkSequel(ctx, records)
}

// copyFile uploads the next file. If a fetch fails, the file holds what came before.
func (w *worker) copyFile(ctx context.Context) error {
	from, opened := w.todo.From, time.Now()
	file, ids := datafile.NewWriter(), newTally(w.catalog)
	var fetchErr error
	for !w.todo.Empty() {
		var records []record.Record
		var next int64
		if records, next, fetchErr = w.fetch(ctx); fetchErr != nil {
			break
		}
		labels, err := ids.label(ctx, records)
		if err != nil {
			return err
		}
		if err := file.Append(records, labels); err != nil {
			return err
		}
		if n := len(records); n > 0 {
			w.last = &table.Position{Offset: records[n-1].Offset, LeaderEpoch: records[n-1].LeaderEpoch}
		}
		w.moveTo(next)
		if file.Full(w.Limits.FileBytes) || time.Since(opened) >= w.Limits.FileAge {
			break
		}
	}
	if w.todo.From == from {
		return fetchErr
	}
	if err := w.upload(ctx, record.Range{From: from, Until: w.todo.From}, file, ids); err != nil {
		return err
	}
	return fetchErr
}

func (w *worker) upload(ctx context.Context, offsets record.Range, file *datafile.Writer, ids *tally) error {
	body, info, err := file.Finish()
	if err != nil {
		return err
	}
	f := &table.File{
		Partition: w.partition,
		Offsets:   offsets,
		Info:      info,
		Keys:      ids.keys.counts(),
		Values:    ids.values.counts(),
		Unasked:   w.Registry == nil,
	}
	if f.Unasked && len(f.Keys)+len(f.Values) > 0 {
		w.warnFramed.Do(func() {
			w.Log.WarnContext(ctx, "records seem to carry schema ids, but no registry was given, so their schemas are not archived", "topic", w.topic.Name)
		})
	}
	if err := w.table.Upload(ctx, f, body); err != nil {
		return err
	}
	w.extents <- table.Extent{Partition: w.partition, Offsets: offsets, File: f, Last: w.last}
	return nil
}

// skipDeleted goes on at the start of Kafka's log, which has passed the worker.
func (w *worker) skipDeleted(ctx context.Context) error {
	all, err := w.Kafka.Offsets(ctx, w.topic)
	if err != nil {
		return err
	}
	now := all[w.partition]
	if now.From <= w.todo.From {
		return w.endsEarly(w.partition, now.Until, w.todo.Until)
	}
	w.extents <- table.Extent{Partition: w.partition, Offsets: record.Range{From: w.todo.From, Until: now.From}, Prehistory: w.created}
	w.moveTo(now.From)
	return nil
}

func (w *worker) moveTo(offset int64) {
	w.advance(min(offset, w.todo.Until) - w.todo.From)
	w.todo.From = offset
}
