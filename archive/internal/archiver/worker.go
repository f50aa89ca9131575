package archiver

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// A worker copies one partition. It uploads a full file while it makes the next, and
// then waits, so a slow store pauses its fetching and it never holds more than two.
type worker struct {
	*job
	partition int32
	todo      record.Range
	last      *table.Position     // of the last record before todo, if there is one
	extents   chan<- table.Extent // read until every worker has ended
	uploading chan error          // nil unless a file is on its way
	fullSize  int                 // of the last file, if it was full
}

func (w *worker) copy(ctx context.Context, seat *seat) (err error) {
	defer func() { err = cmp.Or(w.settle(), err) }()
	for w.worthAFile(w.todo) {
		if err := seat.share(ctx, w.settle); err != nil {
			return err
		}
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
func (w *worker) fetch(ctx context.Context, into *record.Buffer) ([]record.Record, int64, error) {
	records, next, err := w.Kafka.FetchInto(ctx, into, w.topic, w.partition, w.todo, w.Limits.FetchBytes)
	if err != nil {
		return nil, 0, err
	}
	return records, next, w.checkSequel(ctx, records)
}

// buffers hold what a worker has fetched, until that is in its file.
var buffers = sync.Pool{New: func() any { return new(record.Buffer) }}

// A draft is a file in the making.
type draft struct {
	from int64
	file *datafile.Writer
	ids  *tally
}

func (w *worker) newDraft(from int64) draft {
	return draft{from: from, file: datafile.NewWriter(), ids: newTally(w.catalog)}
}

// copyFile uploads the next file. If a fetch fails, the file holds what came before.
func (w *worker) copyFile(ctx context.Context) error {
	d := w.newDraft(w.todo.From)
	d.file.Grow(w.fullSize + w.fullSize/8)
	w.fullSize = 0
	buffer := buffers.Get().(*record.Buffer)
	defer buffers.Put(buffer)
	for opened := time.Now(); ; {
		buffer.Reset()
		records, next, err := w.fetch(ctx, buffer)
		if err != nil {
			return cmp.Or(w.upload(ctx, d), err)
		}
		if record.Size(records) > w.Limits.FileBytes {
			return w.endWithOutsize(ctx, d, records, next)
		}
		if err := w.add(ctx, d, records, next); err != nil {
			return err
		}
		if d.file.Full(w.Limits.FileBytes) {
			w.fullSize, err = w.startUpload(ctx, d)
			return err
		}
		if w.todo.Empty() || time.Since(opened) >= w.Limits.FileAge {
			return w.upload(ctx, d)
		}
	}
}

func (w *worker) endWithOutsize(ctx context.Context, d draft, records []record.Record, next int64) error {
	w.outsize.Lock()
	defer w.outsize.Unlock()
	if err := w.add(ctx, d, records, next); err != nil {
		return err
	}
	return w.upload(ctx, d)
}

// add puts what a fetch returned in the file.
func (w *worker) add(ctx context.Context, d draft, records []record.Record, next int64) error {
	labels, err := d.ids.label(ctx, records)
	if err != nil {
		return err
	}
	if err := d.file.Append(records, labels); err != nil {
		return err
	}
	if n := len(records); n > 0 {
		w.last = &table.Position{Offset: records[n-1].Offset, LeaderEpoch: records[n-1].LeaderEpoch}
	}
	w.moveTo(next)
	return nil
}

// upload stores the file, and any that is on its way.
func (w *worker) upload(ctx context.Context, d draft) error {
	_, err := w.startUpload(ctx, d)
	return cmp.Or(w.settle(), err)
}

// settle waits for the file that is on its way, if there is one.
func (w *worker) settle() (err error) {
	if w.uploading != nil {
		err, w.uploading = <-w.uploading, nil
	}
	return err
}

// startUpload has the file stored, if it accounts for any offset, and handed to the
// committer. It returns the file's size.
func (w *worker) startUpload(ctx context.Context, d draft) (int, error) {
	offsets := record.Range{From: d.from, Until: w.todo.From}
	if offsets.Empty() {
		return 0, nil
	}
	body, info, err := d.file.Finish()
	if err := cmp.Or(w.settle(), err); err != nil {
		return 0, err
	}
	f := &table.File{
		Partition: w.partition,
		Offsets:   offsets,
		Info:      info,
		Keys:      d.ids.keys.counts(),
		Values:    d.ids.values.counts(),
		Unasked:   w.Registry == nil,
	}
	if f.Unasked && len(f.Keys)+len(f.Values) > 0 {
		w.warn(ctx, "records seem to carry schema ids, but no registry was given, so their schemas are not archived")
	}
	extent := table.Extent{Partition: w.partition, Offsets: offsets, File: f, Last: w.last}
	if w.todo.Empty() {
		extent.Reached = w.listed.UnixMilli()
	}
	done := make(chan error, 1)
	w.uploading = done
	go func() {
		err := w.table.Upload(ctx, f, body)
		if err == nil {
			w.extents <- extent
		}
		done <- err
	}()
	return len(body), nil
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
	skipped := record.Range{From: w.todo.From, Until: now.From}
	w.moveTo(now.From)
	if w.neverDeleted {
		// Compaction moves the start past segments that it has emptied.
		return w.upload(ctx, w.newDraft(skipped.From))
	}
	prehistory := int(w.partition) < len(w.inherited) && skipped.From < w.inherited[w.partition].Until
	w.extents <- table.Extent{Partition: w.partition, Offsets: skipped, Prehistory: prehistory}
	return nil
}

func (w *worker) moveTo(offset int64) {
	w.advance(min(offset, w.todo.Until) - w.todo.From)
	w.todo.From = offset
}
