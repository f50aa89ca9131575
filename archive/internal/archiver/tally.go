package archiver

import (
	"context"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A tally counts the schema ids in one file.
type tally struct {
	keys, values partTally
	labels       []datafile.Label
}

type partTally struct {
	catalog   *catalog
	part      framing.Part
	byID      map[framing.ID]*idTally
	last      *idTally // the entry of byID that was used last
	strangers int      // entries of byID that have no schema
	others    int64    // records whose id is not in byID
}

type idTally struct {
	binding
	id      framing.ID
	text    []byte
	records int64
}

func newTally(c *catalog) *tally {
	return &tally{
		keys:   partTally{catalog: c, part: framing.Key, byID: map[framing.ID]*idTally{}},
		values: partTally{catalog: c, part: framing.Value, byID: map[framing.ID]*idTally{}},
	}
}

// label counts records, and has the schemas of their ids stored. The labels are
// good until the next call.
func (t *tally) label(ctx context.Context, records []record.Record) ([]datafile.Label, error) {
	t.labels = t.labels[:0]
	if j := t.values.catalog.job; len(records) > 0 {
		if kind, ok := j.framing.Suspect(&records[0]); ok {
			j.warn(ctx, "values seem to be framed for another kind of registry, so their schemas are not archived; docs/registries.md says how to name it", "framing", kind.String())
		}
	}
	for i := range records {
		keyID, _, err := t.keys.count(ctx, &records[i])
		if err != nil {
			return nil, err
		}
		valueID, version, err := t.values.count(ctx, &records[i])
		if err != nil {
			return nil, err
		}
		t.labels = append(t.labels, datafile.Label{KeyID: keyID, ValueID: valueID, Version: version})
	}
	return t.labels, nil
}

func (t *partTally) count(ctx context.Context, r *record.Record) (id []byte, version int32, err error) {
	frame, framed := t.catalog.job.framing.Parse(r, t.part)
	if !framed {
		return nil, 0, nil
	}
	entry := t.last
	if entry == nil || entry.id != frame.ID {
		entry = t.byID[frame.ID]
	}
	if entry == nil {
		b, err := t.catalog.resolve(ctx, t.part, frame.ID)
		if err != nil {
			return nil, 0, err
		}
		text := []byte(frame.ID.String())
		if b.hash == "" {
			if t.strangers == table.MaxStrangers {
				t.others++
				return text, 0, nil
			}
			t.strangers++
		}
		entry = &idTally{binding: b, id: frame.ID, text: text}
		t.byID[frame.ID] = entry
	}
	entry.records++
	t.last = entry
	return entry.text, entry.version, nil
}

func (t *partTally) counts() []table.SchemaCount {
	var counts []table.SchemaCount
	for _, entry := range t.byID {
		counts = append(counts, table.SchemaCount{ID: string(entry.text), Hash: entry.hash, Records: entry.records})
	}
	slices.SortFunc(counts, func(a, b table.SchemaCount) int { return units.CompareNumbered(a.ID, b.ID) })
	if t.others > 0 {
		counts = append(counts, table.SchemaCount{ID: table.OtherIDs, Records: t.others})
	}
	return counts
}
