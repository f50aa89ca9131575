package maintain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A visitor is given the rows of one row group, and may change them.
type visitor func([]record.Record, []datafile.Label) error

// read visits a whole file, and reports whether it is sound and is what the log says
// of it. If not, the file is set aside and nothing that was visited may be relied on.
func (in *inspection) read(ctx context.Context, f *table.File, visit visitor) (sound bool, err error) {
	var info datafile.Info
	ids, next := newCensus(f), f.Offsets.From
	err = in.table.Scan(ctx, f, func(records []record.Record, labels []datafile.Label) error {
		for i := range records {
			r := &records[i]
			if r.Partition != f.Partition || r.Offset < next || r.Offset >= f.Offsets.Until {
				return in.table.Damaged(f, fmt.Errorf("its record of partition %d and offset %d is out of order or out of its range", r.Partition, r.Offset))
			}
			next = r.Offset + 1
			info.Count(r)
		}
		ids.count(labels)
		return visit(records, labels)
	})
	switch {
	case err != nil:
	case !info.SameRecords(f.Info):
		err = in.table.Damaged(f, errors.New("its records do not have the counts or the times that the log says"))
	case !ids.keys.equal(f.Keys) || !ids.values.equal(f.Values):
		err = in.table.Damaged(f, errors.New("its records do not have the schema ids that the log says"))
	default:
		return true, nil
	}
	return false, in.setAside(ctx, f, err)
}

// A census counts rows by the schema ids that some files name.
type census struct{ keys, values tally }

// A tally holds, by id, the counts of keys or of values.
type tally map[string]*table.SchemaCount

func newCensus(files ...*table.File) census {
	c := census{keys: tally{table.OtherIDs: {ID: table.OtherIDs}}, values: tally{table.OtherIDs: {ID: table.OtherIDs}}}
	for _, f := range files {
		c.keys.expect(f.Keys)
		c.values.expect(f.Values)
	}
	return c
}

func (c census) count(labels []datafile.Label) {
	for _, label := range labels {
		c.keys.count(label.KeyID)
		c.values.count(label.ValueID)
	}
}

func (t tally) expect(counts []table.SchemaCount) {
	for _, c := range counts {
		if t[c.ID] == nil || c.Hash != "" {
			t[c.ID] = &table.SchemaCount{ID: c.ID, Hash: c.Hash}
		}
	}
}

func (t tally) count(id []byte) {
	if named := t[string(id)]; named != nil {
		named.Records++
	} else if len(id) > 0 {
		t[table.OtherIDs].Records++
	}
}

// equal compares t with the counts that it was told to expect.
func (t tally) equal(counts []table.SchemaCount) bool {
	var difference int64
	for _, c := range t {
		difference += c.Records
	}
	for _, c := range counts {
		if difference -= c.Records; t[c.ID].Records != c.Records {
			return false
		}
	}
	return difference == 0
}

// list returns the counts as a file's tag holds them.
func (t tally) list() (counts []table.SchemaCount) {
	others, strangers := *t[table.OtherIDs], 0
	for _, id := range slices.SortedFunc(maps.Keys(t), units.CompareNumbered) {
		switch c := *t[id]; {
		case c.Records == 0 || id == table.OtherIDs:
		case c.Hash != "":
			counts = append(counts, c)
		case strangers < table.MaxStrangers:
			counts, strangers = append(counts, c), strangers+1
		default:
			others.Records += c.Records
		}
	}
	if others.Records > 0 {
		counts = append(counts, others)
	}
	return counts
}
