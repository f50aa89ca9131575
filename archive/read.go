package archive

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/table"
)

// A Batch is some records of one file, in offset order. The caller owns it.
type Batch struct {
	Records []Record
	Next    int64 // where to read on
	// Schemas binds the file's ids to hashes. An id that is absent was unknown to
	// the registry, unless Unasked says that the archiver had none.
	Schemas map[string]string
	Unasked bool
}

// Read returns the partition's next records, about 1 MiB of them, that lie within
// both offsets and times. It fetches nothing that times rules out.
//
// Offsets must not be empty, and must lie within [Table.Offsets]. The batch may be
// empty, but its Next is past offsets.From and no further than offsets.Until. A gap
// reads as empty, so check [Summary.Gaps] first. A file that is gone yields an
// error that matches [io/fs.ErrNotExist].
//
// Before it returns a file's first record, Read checks all that offsets and times
// need of that file. It holds those bytes for the calls that follow: up to 64 MiB
// for all of an archive's tables, or a sixth of the process's memory limit if that
// is less. What it has no room for, it fetches a second time.
func (t *Table) Read(ctx context.Context, partition int32, offsets, times Range) (Batch, error) {
	if have := t.Offsets(partition); offsets.Empty() || offsets.Intersect(have) != offsets {
		return Batch{}, fmt.Errorf("cannot read offsets %d..%d of %s/%d: the archive has %d..%d",
			offsets.From, offsets.Until, t.topic.Name, partition, have.From, have.Until)
	}
	for _, f := range t.overlapping(partition, offsets) {
		if !f.Times.MayHold(times) {
			continue
		}
		needed, err := t.fetcher.need(ctx, f, offsets, times)
		if err != nil {
			return Batch{}, err
		}
		if len(needed.groups) > 0 {
			return t.readGroup(ctx, f, needed, offsets, times)
		}
	}
	return Batch{Next: offsets.Until}, nil
}

// readGroup reads the first of the needed groups.
func (t *Table) readGroup(ctx context.Context, f *table.File, needed need, offsets, times Range) (Batch, error) {
	records, err := t.fetcher.records(ctx, f, needed)
	if err != nil {
		return Batch{}, err
	}
	batch := Batch{
		Records: within(records, offsets, times),
		Next:    min(needed.groups[0].Offsets.Until, offsets.Until),
		Schemas: map[string]string{},
		Unasked: f.Unasked,
	}
	for _, count := range slices.Concat(f.Keys, f.Values) {
		if count.Hash != "" {
			batch.Schemas[count.ID] = count.Hash
		}
	}
	return batch, nil
}

// within drops the records that lie outside a range. It moves none if there are none.
func within(records []Record, offsets, times Range) []Record {
	outside := func(r *Record) bool { return !offsets.Contains(r.Offset) || !times.Contains(r.Timestamp) }
	for i := range records {
		if outside(&records[i]) {
			return slices.DeleteFunc(records, func(r Record) bool { return outside(&r) })
		}
	}
	return records
}
