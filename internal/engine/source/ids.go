package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/memo"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
)

const (
	// enoughFits payloads that decode, of hardly more tried, put an id beyond doubt.
	enoughFits = 64
	// Binary data can look like millions of ids. The census lists only the first
	// maxUnknown that have no schema; and past maxMisses, the registry's own list
	// of ids is cheaper than asking about each.
	maxUnknown = 64
	maxMisses  = 256
	// maxMessages bounds the indexes that damaged payloads can add to one id.
	maxMessages = 1024
)

// idTally counts the schema ids in a selection, and tells framing from bytes
// that only look like it: the 64-bit key 20,000,000 reads as schema id 1. An id
// is believed if its schema belongs to the expected subject, or else if most of
// the payloads that carry it decode with it.
type idTally struct {
	source *Source
	Expected

	mu       sync.Mutex
	counts   map[meaning]*idCount
	live     map[partID]*idCount
	unknown  map[framing.Part]int
	expected map[expectation][]Version

	suspect framing.Kind // see Census.Suspect
	misses  int
	roster  *registry.Roster // nil unless the registry's list was fetched
}

type (
	partID struct {
		part framing.Part
		id   framing.ID
	}
	meaning struct {
		partID
		hash string
		live bool
	}
	expectation struct {
		part framing.Part
		live bool
	}
)

type idCount struct {
	SchemaUse
	fits       func(body []byte) bool // nil once the id is beyond doubt
	tried, fit int
	messages   map[framing.Index]int64 // nil unless it is counted by message
}

func newIDTally(s *Source, expected Expected) *idTally {
	return &idTally{
		source: s, Expected: expected,
		counts: map[meaning]*idCount{}, live: map[partID]*idCount{},
		unknown: map[framing.Part]int{}, expected: map[expectation][]Version{},
	}
}

func (t *idTally) addBatch(ctx context.Context, batch *Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	kind := t.source.Framing(batch.Schemas)
	if len(batch.Records) > 0 {
		if other, ok := kind.Suspect(&batch.Records[0]); ok {
			t.suspect = other
		}
	}
	for _, part := range framing.Parts {
		var counts memo.Map[framing.ID, *idCount]
		for i := range batch.Records {
			frame, framed := kind.Parse(&batch.Records[i], part)
			if !framed {
				continue
			}
			count, seen := counts.Get(frame.ID)
			if !seen {
				var err error
				if count, err = t.find(ctx, partID{part, frame.ID}, batch.Schemas); err != nil {
					return err
				}
				counts.Put(frame.ID, count)
			}
			count.add(frame)
			if count != nil && count.messages != nil {
				index, _ := frame.Message(&batch.Records[i], part)
				count.addMessage(index)
			}
		}
	}
	return nil
}

func (c *idCount) add(frame framing.Frame) {
	if c == nil {
		return
	}
	c.Records++
	if c.fits == nil {
		return
	}
	c.tried++
	if frame.InHeader || frame.AvroJSON || c.fits(frame.Body) {
		c.fit++
	}
	if c.fit >= enoughFits && 10*c.fit >= 9*c.tried {
		c.fits = nil
	}
}

func (c *idCount) addMessage(index framing.Index) {
	if c.messages[index] == 0 && len(c.messages) >= maxMessages {
		index = framing.NoIndex
	}
	c.messages[index]++
}

// addFile counts a file's ids from the log, unless its payloads have to be seen.
func (t *idTally) addFile(ctx context.Context, f archive.File) (counted bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Its ids may have been looked for in another framing than they are now.
	if f.Unasked && (t.source.Framing(nil) != framing.Confluent || framing.Kind(t.source.table.Load().Framing()) != framing.Confluent) {
		return false, nil
	}
	additions := map[*idCount]int64{}
	for part, logged := range map[framing.Part][]archive.SchemaCount{framing.Key: f.Keys, framing.Value: f.Values} {
		for _, sc := range logged {
			id, named := framing.ParseID(sc.ID)
			if sc.Unasked {
				return false, nil
			} else if !named { // the rest of the ids that have no schema
				continue
			}
			count, err := t.findArchived(ctx, meaning{partID: partID{part, id}, hash: sc.Hash})
			if err != nil || (count != nil && (count.fits != nil || count.messages != nil)) {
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

// find returns an id's count, or nil for an unknown id that is not listed.
func (t *idTally) find(ctx context.Context, key partID, archived map[string]string) (*idCount, error) {
	if archived != nil {
		return t.findArchived(ctx, meaning{partID: key, hash: archived[key.id.String()]})
	}
	if count, known := t.live[key]; known {
		return count, nil
	}
	schema, err := t.ask(ctx, key.id)
	if err != nil {
		return nil, err
	}
	m := meaning{partID: key, live: true}
	if schema != nil {
		m.hash = schema.Hash
	}
	count, err := t.newCount(ctx, m, schema)
	if count != nil {
		t.live[key] = count
	}
	return count, err
}

// ask returns nil for an id that the registry does not have, or if there is none.
func (t *idTally) ask(ctx context.Context, id framing.ID) (*registry.Schema, error) {
	if t.source.registry == nil || t.roster.RulesOut(id) {
		return nil, nil
	}
	schema, err := t.source.registry.Schema(ctx, id)
	if !errors.Is(err, registry.ErrNotFound) {
		return schema, err
	}
	if t.misses++; t.misses == maxMisses {
		t.roster, _ = t.source.registry.Roster(ctx) // without the list, go on asking
	}
	return nil, nil
}

func (t *idTally) findArchived(ctx context.Context, m meaning) (count *idCount, err error) {
	if count, known := t.counts[m]; known {
		return count, nil
	}
	var schema *registry.Schema
	if m.hash != "" {
		if schema, err = t.source.table.Load().Schema(ctx, m.hash); err != nil {
			return nil, err
		}
	}
	return t.newCount(ctx, m, schema)
}

func (t *idTally) newCount(ctx context.Context, m meaning, schema *registry.Schema) (*idCount, error) {
	count := &idCount{SchemaUse: SchemaUse{Part: m.part, ID: m.id.String(), Hash: m.hash, Live: m.live}}
	if schema == nil {
		if t.unknown[m.part] == maxUnknown {
			return nil, nil
		}
		t.unknown[m.part]++
		count.Unasked = m.live && t.source.registry == nil
	} else if own, err := t.expects(ctx, m); err != nil {
		return nil, err
	} else if !own && m.id.Kind() != framing.Glue { // no bytes are one of its UUIDs by chance
		count.fits = fitter(schema, m.id.Kind())
	}
	if t.Messages && schema != nil && schema.Type == registry.Protobuf && m.id.Kind() == framing.Confluent {
		count.messages = map[framing.Index]int64{}
	}
	t.counts[m] = count
	return count, nil
}

// expects reports whether a schema is a version of one of its part's own subjects.
func (t *idTally) expects(ctx context.Context, m meaning) (bool, error) {
	key := expectation{m.part, m.live}
	if _, known := t.expected[key]; !known {
		var all []Version
		for _, subject := range t.Subjects[m.part] {
			versions, err := t.source.Versions(ctx, subject, m.live)
			if err != nil {
				return false, err
			}
			all = append(all, versions...)
		}
		t.expected[key] = all
	}
	return slices.ContainsFunc(t.expected[key], func(v Version) bool { return v.Schema.Hash == m.hash }), nil
}

// uses returns the counts, in a fixed order.
func (t *idTally) uses() []SchemaUse {
	var uses []SchemaUse
	for _, c := range t.counts {
		if c.Lookalike = 2*c.fit < c.tried; c.Records > 0 && (c.messages == nil || c.Lookalike) {
			uses = append(uses, c.SchemaUse)
			continue
		}
		for index, records := range c.messages {
			use := c.SchemaUse
			use.Message, use.Records = index, records
			uses = append(uses, use)
		}
	}
	slices.SortFunc(uses, func(a, b SchemaUse) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), units.CompareNumbered(a.ID, b.ID), cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Records, b.Records))
	})
	return uses
}
