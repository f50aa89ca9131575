package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

const (
	// maxVotes is how many payloads are tried against a schema from another subject.
	maxVotes = 64
	// After maxMisses unknown ids a part is taken for binary data, and only ids as
	// low as those that registries give out are still looked up.
	maxMisses     = 1000
	likeliestIDs  = 1 << 21
	bigEndianBody = 3 // what is left of a 64-bit number after a frame's five bytes
)

// idTally counts the schema ids in a selection, and tells framing from bytes
// that only look like it: the 64-bit key 20,000,000 reads as schema id 1. An id
// is believed if its schema belongs to the expected subject, or else if most of
// the payloads that carry it decode with it.
type idTally struct {
	source   *Source
	subjects map[framing.Part]string

	mu       sync.Mutex
	live     map[partID]*idCount // nil for an id that the registry does not know
	archived map[partIDHash]*idCount
	misses   map[framing.Part]int
	expected map[expectation][]Version
}

type (
	partID struct {
		part framing.Part
		id   framing.ID
	}
	partIDHash struct {
		partID
		hash string
	}
	expectation struct {
		part framing.Part
		live bool
	}
)

type idCount struct {
	SchemaUse
	fits       func(body []byte) bool // nil when the id is beyond doubt
	tried, fit int
}

func newIDTally(s *Source, subjects map[framing.Part]string) *idTally {
	return &idTally{
		source: s, subjects: subjects,
		live: map[partID]*idCount{}, archived: map[partIDHash]*idCount{},
		misses: map[framing.Part]int{}, expected: map[expectation][]Version{},
	}
}

func (t *idTally) addBatch(ctx context.Context, batch *Batch, census *Census) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := map[partID]*idCount{}
	for i := range batch.Records {
		for _, part := range framing.Parts {
			frame, framed := framing.Parse(&batch.Records[i], part)
			if !framed {
				continue
			}
			if batch.Schemas == nil && t.source.registry == nil {
				if part == framing.Value {
					census.Unresolved++
				}
				continue
			}
			key := partID{part, frame.ID}
			count, seen := counts[key]
			if !seen {
				var err error
				if count, err = t.find(ctx, key, batch.Schemas); err != nil {
					return err
				}
				counts[key] = count
			}
			count.add(frame)
		}
	}
	return nil
}

func (c *idCount) add(frame framing.Frame) {
	if c == nil {
		return
	}
	c.Records++
	if c.fits != nil && c.tried < maxVotes {
		c.tried++
		if frame.InHeader || c.fits(frame.Body) {
			c.fit++
		}
	}
}

// addFile counts a file's ids from the log, unless its payloads have to be seen.
func (t *idTally) addFile(ctx context.Context, f archive.File) (counted bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	additions := map[*idCount]int64{}
	for part, logged := range map[framing.Part][]archive.SchemaCount{framing.Key: f.Keys, framing.Value: f.Values} {
		for _, sc := range logged {
			if sc.Unasked {
				return false, nil
			}
			id, _ := framing.ParseID(sc.ID)
			count, err := t.findArchived(ctx, partIDHash{partID{part, id}, sc.Hash})
			if err != nil || (count != nil && count.fits != nil && count.tried < maxVotes) {
				return false, err
			}
			additions[count] += sc.Records
		}
	}
	delete(additions, nil)
	for count, n := range additions {
		count.Records += n
	}
	return true, nil
}

// find returns an id's count, or nil if the id has no schema.
func (t *idTally) find(ctx context.Context, key partID, archived map[string]string) (*idCount, error) {
	if archived != nil {
		return t.findArchived(ctx, partIDHash{key, archived[key.id.String()]})
	}
	if count, asked := t.live[key]; asked || (t.misses[key.part] >= maxMisses && key.id.Above(likeliestIDs)) {
		return count, nil
	}
	schema, err := t.source.registry.Schema(ctx, key.id)
	switch {
	case errors.Is(err, registry.ErrNotFound):
		t.misses[key.part]++
		t.live[key], err = nil, nil
	case err == nil:
		t.live[key], err = t.newCount(ctx, key, schema, true)
	}
	return t.live[key], err
}

func (t *idTally) findArchived(ctx context.Context, key partIDHash) (*idCount, error) {
	if count, known := t.archived[key]; known || key.hash == "" {
		return count, nil
	}
	schema, err := t.source.table.Load().Schema(ctx, key.hash)
	if err == nil {
		t.archived[key], err = t.newCount(ctx, key.partID, schema, false)
	}
	return t.archived[key], err
}

func (t *idTally) newCount(ctx context.Context, key partID, schema *registry.Schema, live bool) (*idCount, error) {
	versions, known := t.expected[expectation{key.part, live}]
	if !known {
		var err error
		if versions, err = t.source.Versions(ctx, t.subjects[key.part], live); err != nil {
			return nil, err
		}
		t.expected[expectation{key.part, live}] = versions
	}
	count := &idCount{SchemaUse: SchemaUse{Part: key.part, ID: key.id.String(), Hash: schema.Hash, Live: live}}
	if !slices.ContainsFunc(versions, func(v Version) bool { return v.Schema.Hash == schema.Hash }) {
		count.fits = fitter(schema)
	}
	return count, nil
}

// fitter returns a test of whether a payload could have been written with schema.
func fitter(schema *registry.Schema) func([]byte) bool {
	if validate, err := upcast.Validate(ForUpcast(schema)); err == nil {
		return func(body []byte) bool { return validate(body) == nil }
	}
	if schema.Type == "JSON" {
		return json.Valid
	}
	return func(body []byte) bool { return len(body) != bigEndianBody }
}

// ForUpcast converts a schema for the upcast package.
func ForUpcast(s *registry.Schema) upcast.Schema {
	out := upcast.Schema{Format: s.Type, Text: s.Text}
	for _, ref := range s.References {
		converted := ForUpcast(ref.Schema)
		converted.Name = ref.Name
		out.References = append(out.References, converted)
	}
	return out
}

// uses returns the ids that are believed, in a fixed order.
func (t *idTally) uses() []SchemaUse {
	var uses []SchemaUse
	keep := func(c *idCount) {
		if c != nil && c.Records > 0 && 2*c.fit >= c.tried {
			uses = append(uses, c.SchemaUse)
		}
	}
	for _, c := range t.live {
		keep(c)
	}
	for _, c := range t.archived {
		keep(c)
	}
	slices.SortFunc(uses, func(a, b SchemaUse) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), units.CompareNumbered(a.ID, b.ID), cmp.Compare(a.Hash, b.Hash))
	})
	return uses
}
