package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Batch is a run of one partition's selected records, owned by its reader.
type Batch struct {
	Partition int32
	Records   []record.Record
	Next      int64 // where to go on; it moves even when there are no records
	// Schemas gives the hash that each schema id had when the records were
	// archived. It is nil where their ids mean what the registry says now.
	Schemas map[string]string

	// Room is where the batch's results may keep their bytes and headers.
	Room *record.Buffer

	held int64 // about how many bytes the records keep alive
}

// Hold notes that the batch's results keep that many more bytes alive.
func (b *Batch) Hold(bytes int) { b.held += int64(bytes) }

// rowGroupSize is about how much the archive decodes for one read.
const rowGroupSize = 1 << 20

// mostReloads is how often the archive's log is read again for something that has gone. An
// archiver, compact and prune may each move it in turn.
const mostReloads = 3

// Read returns a partition's next records from offset, about limit bytes of them.
func (s *Source) Read(ctx context.Context, sel Selection, p int32, offset int64, limit int) (*Batch, error) {
	return s.readInto(ctx, new(record.Buffer), sel, p, offset, limit)
}

// readInto is Read for records that last until their buffer is reset.
func (s *Source) readInto(ctx context.Context, into *record.Buffer, sel Selection, p int32, offset int64, limit int) (*Batch, error) {
	rest := record.Range{From: offset, Until: sel.Offsets[p].Until}
	for _, gap := range rangesOf(sel.Gaps, p) {
		if gap.Contains(offset) {
			return &Batch{Partition: p, Next: min(gap.Until, sel.Offsets[p].Until)}, nil
		}
		if gap.From > offset { // what fills it since the job started is not part of the job
			rest.Until = min(rest.Until, gap.From)
		}
	}
	batch, err := s.read(ctx, into, p, rest, sel.Times, limit)
	for reloads := 0; gone(err) && s.Archived() && reloads < mostReloads; reloads++ {
		// The archive may have taken the records, or rewritten the file, since it was opened.
		if err := s.Reload(ctx); err != nil {
			return nil, err
		}
		batch, err = s.read(ctx, into, p, rest, sel.Times, limit)
	}
	if !gone(err) && errors.Is(err, fault.ErrHistory) {
		return nil, fault.WithHint(err, "put a sound copy of the file back, and run again; or do without it, with --allow damaged")
	}
	if gone(err) && !errors.Is(err, fault.ErrHistory) {
		return nil, fault.WithHint(fault.Historyf("%w", err), "run the same command again to see all that is missing")
	}
	return batch, err
}

func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, kafka.ErrOutOfRange) ||
		errors.Is(err, kafka.ErrNoTopic) || errors.Is(err, kafka.ErrRecreated)
}

func (s *Source) read(ctx context.Context, into *record.Buffer, p int32, offsets, times record.Range, limit int) (*Batch, error) {
	for _, held := range s.archived(p) {
		if held.Contains(offsets.From) {
			return s.readArchive(ctx, p, offsets.Intersect(held), times)
		}
	}
	if table := s.table.Load(); table != nil { // a prune may overtake a job, and take only what is too old for it
		kept := table.Offsets(p).From
		if before, pruned := s.Pruned(Gap{p, record.Range{Until: kept}}); pruned && offsets.From < kept && times.From >= before.UnixMilli() {
			return &Batch{Partition: p, Next: min(kept, offsets.Until)}, nil
		}
	}
	if s.live == nil {
		return nil, fmt.Errorf("reading %s/%d at offset %d from the archive: %w", s.Topic.Name, p, offsets.From, kafka.ErrOutOfRange)
	}
	records, next, err := s.live.cluster.FetchInto(ctx, into, s.live.topic, p, offsets, limit)
	if err != nil {
		return nil, err
	}
	batch := &Batch{Partition: p, Next: next, held: int64(record.Size(records))}
	batch.Records = slices.DeleteFunc(records, func(r record.Record) bool { return !times.Contains(r.Timestamp) })
	return batch, nil
}

func (s *Source) readArchive(ctx context.Context, p int32, offsets, times record.Range) (*Batch, error) {
	read, err := s.table.Load().Read(ctx, p, offsets, times)
	if err != nil {
		return nil, err
	}
	batch := &Batch{Partition: p, Records: read.Records, Next: read.Next, Schemas: read.Schemas, held: int64(record.Size(read.Records))}
	if read.Unasked {
		batch.Schemas = nil
	}
	if times != record.All() {
		batch.held = max(batch.held, rowGroupSize) // a few records can pin all of theirs
	}
	return batch, nil
}
