package source

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/record"
)

// SurveyOptions tunes Survey.
type SurveyOptions struct {
	Expected
	// Workers is how many partitions are read at once.
	Workers int
	// Progress is told how many offsets have been covered. Calls never overlap.
	Progress func(done, total int64)
	// Watcher, if it is set, is shown all that is counted.
	Watcher Watcher
}

// A Watcher sees each record of a survey once: in a file, or in a batch. Calls never
// overlap, and those for one partition come in offset order. It must not keep a batch.
type Watcher interface {
	// Exact reports whether every record is to be read for it.
	Exact() bool
	File(partition int32, f archive.File)
	Batch(*Batch)
}

// Survey takes an exact census of sel, and returns sel trimmed to the offsets
// where its records are. Archived files that lie wholly inside it are counted
// from the log; the rest, and all that is only on the live topic, is read.
func (s *Source) Survey(ctx context.Context, sel Selection, o SurveyOptions) (Census, Selection, error) {
	v := &survey{Source: s, sel: sel, options: o, ids: newIDTally(s, o.Expected), census: newCensus()}
	for _, offsets := range sel.Offsets {
		v.total += max(0, offsets.Until-offsets.From)
	}
	if err := v.findLiveStart(ctx); err != nil {
		return Census{}, sel, err
	}
	trimmed := map[int32]record.Range{}
	v.census.ByPartition = map[int32]int64{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.Workers)
	for _, p := range sel.Partitions() {
		group.Go(func() error {
			census, span, err := v.partition(ctx, p)
			v.mu.Lock()
			defer v.mu.Unlock()
			v.census.add(census)
			v.census.Largest = max(v.census.Largest, census.Bytes)
			if !span.Empty() {
				trimmed[p], v.census.ByPartition[p] = span, census.Records
			}
			return err
		})
	}
	err := group.Wait()
	v.census.Schemas, v.census.Suspect, sel.Offsets = v.ids.uses(), v.ids.suspect, trimmed
	return v.census, sel, err
}

type survey struct {
	*Source
	sel       Selection
	options   SurveyOptions
	ids       *idTally
	liveSkips []record.Range // by partition: live offsets that are all before the time range

	mu          sync.Mutex
	census      Census
	done, total int64
}

// findLiveStart uses the broker's time index to spare reading what is too early.
func (v *survey) findLiveStart(ctx context.Context) error {
	if v.live == nil || v.sel.Times.From == math.MinInt64 {
		return nil
	}
	first, err := v.live.cluster.OffsetsAt(ctx, v.live.topic, v.sel.Times.From)
	if err != nil {
		return err
	}
	// The index speaks only for what the topic still has: not for what retention
	// has taken, so its start is asked after the index; and not for what the
	// archive holds, which compaction may have taken.
	v.liveSkips, err = v.live.cluster.Offsets(ctx, v.live.topic)
	for p := range v.liveSkips {
		v.liveSkips[p].Until = first[p]
		if table := v.table.Load(); table != nil {
			v.liveSkips[p].From = max(v.liveSkips[p].From, table.Offsets(int32(p)).Until)
		}
	}
	return err
}

// partition returns a partition's census, and the span of offsets that it covers.
func (v *survey) partition(ctx context.Context, p int32) (Census, record.Range, error) {
	census, span := newCensus(), record.Range{From: math.MaxInt64}
	offsets := v.sel.Offsets[p]
	var files []archive.File
	if table := v.table.Load(); table != nil && !offsets.Empty() {
		files = slices.DeleteFunc(table.Files(p, offsets), func(f archive.File) bool { return slices.Contains(v.shunned, Gap{p, f.Offsets}) })
	}
	var buffer record.Buffer
	for offset := offsets.From; offset < offsets.Until; buffer.Reset() {
		for len(files) > 0 && files[0].Offsets.From < offset {
			files = files[1:]
		}
		found, next, err := v.step(ctx, &buffer, p, offset, files, &census)
		if err != nil {
			return census, span, err
		}
		if !found.Empty() {
			span = record.Range{From: min(span.From, found.From), Until: found.Until}
		}
		next = min(next, offsets.Until)
		v.advance(next - offset)
		offset = next
	}
	return census, span, nil
}

// step counts what starts at offset, and returns the offsets of what it found.
// files are those that start there or later.
func (v *survey) step(ctx context.Context, into *record.Buffer, p int32, offset int64, files []archive.File, census *Census) (found record.Range, next int64, err error) {
	if v.liveSkips != nil && v.liveSkips[p].Contains(offset) {
		return found, v.liveSkips[p].Until, nil
	}
	sel := v.sel
	if len(files) > 0 && files[0].Offsets.From == offset {
		if counted, err := v.countFromLog(ctx, p, files[0], census); counted || err != nil {
			return files[0].Offsets, files[0].Offsets.Until, err
		}
		files = files[1:]
	}
	if len(files) > 0 { // stop at the next file, which the log may answer for
		sel = sel.upTo(p, files[0].Offsets.From)
	}
	batch, err := v.readInto(ctx, into, sel, p, offset, rowGroupSize)
	if err != nil {
		return found, 0, err
	}
	for i := range batch.Records {
		census.addRecord(&batch.Records[i])
	}
	if n := len(batch.Records); n > 0 {
		found = record.Range{From: batch.Records[0].Offset, Until: batch.Records[n-1].Offset + 1}
	}
	v.show(func(w Watcher) { w.Batch(batch) })
	return found, batch.Next, v.ids.addBatch(ctx, batch)
}

// countFromLog counts a file without reading it, if the log says all that matters.
func (v *survey) countFromLog(ctx context.Context, p int32, f archive.File, census *Census) (bool, error) {
	inside := f.Offsets.Until <= v.sel.Offsets[p].Until && f.Times.Intersect(v.sel.Times) == f.Times
	if w := v.options.Watcher; !inside || f.Times.From < 0 || (w != nil && w.Exact()) {
		return false, nil
	}
	counted, err := v.ids.addFile(ctx, f)
	if counted {
		census.add(Census{Records: f.Records, Bytes: f.Bytes, NullKeys: f.NullKeys, Tombstones: f.Tombstones, Oldest: f.Times.From, Newest: f.Times.Until - 1})
		v.show(func(w Watcher) { w.File(p, f) })
	}
	return counted, err
}

func (v *survey) show(to func(Watcher)) {
	if v.options.Watcher != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		to(v.options.Watcher)
	}
}

func (v *survey) advance(offsets int64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.done += offsets
	v.options.Progress(v.done, v.total)
}
