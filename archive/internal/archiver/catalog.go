package archiver

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
)

// A binding is what an id means. The zero value means that it has no schema.
type binding struct {
	hash    string
	version int32
}

// A catalog stores one table's schemas as they are met, and keeps the entries that
// are to be committed for them. It is safe for concurrent use.
type catalog struct {
	job   *job
	began time.Time

	mu       sync.Mutex
	known    table.Catalog // the table's, and all that was learned since
	stored   map[string]bool
	kept     map[string]bool          // ids that the registry has vouched for in this pass
	rebound  map[string]table.Meaning // what ids meant before it, where that was allowed to change
	visited  map[string]bool          // subjects read in this pass
	inUse    bool                     // the registry has explained a record's id in this pass
	bindings map[framing.ID]binding
	missed   map[framing.Part]map[framing.ID]bool // at most maxMisses each
}

func newCatalog(j *job, known table.Catalog) *catalog {
	c := &catalog{
		job:      j,
		began:    j.finder.begin(),
		known:    known,
		stored:   map[string]bool{},
		kept:     map[string]bool{},
		rebound:  map[string]table.Meaning{},
		visited:  map[string]bool{},
		bindings: map[framing.ID]binding{},
		missed:   map[framing.Part]map[framing.ID]bool{framing.Key: {}, framing.Value: {}},
	}
	for _, meaning := range known.IDs {
		c.stored[meaning.Hash] = true
	}
	return c
}

// learned returns the entries to commit, whose schemas are all stored, and the
// meanings that they replace.
func (c *catalog) learned() (table.Catalog, map[string]table.Meaning) {
	c.mu.Lock()
	defer c.mu.Unlock()
	learned := c.known.Clone()
	// The others are as the table had them, and another archiver may know better by now.
	maps.DeleteFunc(learned.Subjects, func(name string, _ table.Subject) bool { return !c.visited[name] })
	maps.DeleteFunc(learned.IDs, func(id string, _ table.Meaning) bool { return !c.kept[id] })
	return learned, maps.Clone(c.rebound)
}

// refresh looks for new versions of the topic's subjects, which no record need use yet.
func (c *catalog) refresh(ctx context.Context) error {
	if c.job.Registry == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	subjects := slices.Sorted(maps.Keys(c.known.Subjects))
	for _, part := range framing.Parts {
		subjects = append(subjects, part.Subject(c.job.topic.Name))
	}
	return c.visitAll(ctx, subjects)
}

// resolve returns what an id means, once its schema and its subjects are stored.
func (c *catalog) resolve(ctx context.Context, part framing.Part, id framing.ID) (binding, error) {
	if c.job.Registry == nil {
		return binding{}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	missed := c.missed[part]
	if b, ok := c.bindings[id]; ok || missed[id] {
		return b, nil
	}
	// An id that the registry has dropped keeps the meaning that the table has for it.
	meaning, known := c.known.IDs[id.String()]
	if !known && len(missed) == maxMisses && c.job.finder.rulesOut(ctx, id, c.began) {
		return binding{}, nil
	}
	schema, err := c.job.finder.find(ctx, id)
	switch {
	case err != nil:
		return binding{}, err
	case schema != nil:
		if err := c.adopt(ctx, id, schema); err != nil {
			return binding{}, err
		}
		meaning.Hash = schema.Hash
	case !known:
		if len(missed) < maxMisses {
			missed[id] = true
		}
		return binding{}, nil
	}
	_, version := c.known.ValueVersion(c.job.topic.Name, meaning.Hash)
	c.bindings[id] = binding{hash: meaning.Hash, version: int32(version)}
	return c.bindings[id], nil
}

// adopt keeps the schema of an id met in a record, and all of its subjects.
func (c *catalog) adopt(ctx context.Context, id framing.ID, schema *registry.Schema) error {
	uses, err := c.job.Registry.Uses(ctx, id)
	if err != nil {
		return err
	}
	subjects := referredTo(schema)
	for _, use := range uses {
		subjects = append(subjects, use.Subject)
	}
	if err := c.keep(ctx, id, schema); err != nil {
		return err
	}
	c.inUse = true
	return c.visitAll(ctx, subjects)
}

func referredTo(schema *registry.Schema) (subjects []string) {
	for _, ref := range schema.References {
		subjects = append(subjects, ref.Subject)
	}
	return subjects
}

func (c *catalog) keep(ctx context.Context, id framing.ID, schema *registry.Schema) error {
	if err := c.store(ctx, schema); err != nil {
		return err
	}
	name := id.String()
	if was, known := c.known.IDs[name]; known && was.Hash != schema.Hash && c.job.Allow.ChangedIDs && !c.kept[name] {
		c.rebound[name] = was
		delete(c.known.IDs, name)
	}
	if err := c.known.Bind(name, schema.Hash); err != nil {
		return err
	}
	c.kept[name] = true
	return nil
}

func (c *catalog) store(ctx context.Context, schema *registry.Schema) error {
	if c.stored[schema.Hash] {
		return nil
	}
	for _, ref := range schema.References {
		if err := c.store(ctx, ref.Schema); err != nil {
			return err
		}
	}
	err := c.job.table.StoreSchema(ctx, schema)
	c.stored[schema.Hash] = err == nil
	return err
}

// visitAll keeps every version of the subjects, and of those that they refer to.
func (c *catalog) visitAll(ctx context.Context, subjects []string) error {
	// Nothing counts as visited until all is, so that a retry misses no reference.
	seen := map[string]bool{}
	for ; len(subjects) > 0; subjects = subjects[1:] {
		subject := subjects[0]
		if c.visited[subject] || seen[subject] {
			continue
		}
		versions, err := c.job.Registry.Versions(ctx, subject)
		if err != nil {
			return err
		}
		if !c.continues(c.known.Subjects[subject], versions) {
			c.job.warn(ctx, "the registry does not know an archived subject, which is kept as it was; check --registry", "subject", subject)
			continue
		}
		referred, err := c.visit(ctx, subject, versions)
		if err != nil {
			return err
		}
		seen[subject], subjects = true, append(subjects, referred...)
	}
	maps.Copy(c.visited, seen)
	return nil
}

// continues reports whether the registry's versions are a later state of an archived subject.
// An empty registry or the wrong one lacks versions too, and that does not make them deleted.
func (c *catalog) continues(before table.Subject, versions []registry.Version) bool {
	if len(versions) == 0 {
		return !slices.ContainsFunc(before.Versions, func(v table.Version) bool { return !v.Deleted })
	}
	return len(before.Versions) == 0 || c.inUse || c.job.Allow.ChangedIDs || slices.ContainsFunc(versions, func(v registry.Version) bool {
		if v.Foreign {
			return c.stored[v.Schema.Hash]
		}
		_, known := c.known.IDs[v.ID.String()] // with another meaning, it stops the run
		return known
	})
}

func (c *catalog) visit(ctx context.Context, subject string, versions []registry.Version) (referred []string, err error) {
	before := c.known.Subjects[subject]
	if len(versions) == 0 {
		return nil, nil
	}
	// A version is deleted unless the registry still has it.
	entries := slices.Clone(before.Versions)
	for i := range entries {
		entries[i].Deleted = true
	}
	for _, v := range versions {
		entry := table.Version{Version: v.Version, Hash: v.Schema.Hash, Deleted: v.Deleted}
		if v.Foreign {
			err = c.store(ctx, v.Schema)
		} else {
			entry.ID, err = v.ID.String(), c.keep(ctx, v.ID, v.Schema)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
		referred = append(referred, referredTo(v.Schema)...)
	}
	after := before.With(entries)
	if len(after.Replaced) > len(before.Replaced) {
		c.job.Log.WarnContext(ctx, "the registry has given a subject's version numbers to other schemas", "topic", c.job.topic.Name, "subject", subject)
	}
	c.known.Subjects[subject] = after
	return referred, c.noteCompatibility(ctx, subject)
}

func (c *catalog) noteCompatibility(ctx context.Context, subject string) error {
	level, own, err := c.job.Registry.Compatibility(ctx, subject)
	if level != "" {
		c.known.Compatibility[subject] = table.Compatibility{Level: level, Own: own}
	}
	return err
}
