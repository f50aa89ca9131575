package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// A Version is one version of a subject at the source.
type Version struct {
	Number  int
	Schema  *registry.Schema
	Deleted bool // records may use it, but it is nobody's "latest"
}

// HasRegistry reports whether the source's registry was named.
func (s *Source) HasRegistry() bool { return s.registry != nil }

// Framing returns whose schema ids the records of a batch with those Schemas carry.
func (s *Source) Framing(schemas map[string]string) framing.Kind {
	if table := s.table.Load(); table != nil && (schemas != nil || s.registry == nil) {
		return framing.Kind(table.Framing())
	}
	return s.registry.Style().Kind
}

// Versions returns a subject's versions in order, as the archive has them. With
// fresh, or with no archive, the registry adds its own; but not if it disagrees
// with the archive, since a rebuilt registry numbers them anew.
func (s *Source) Versions(ctx context.Context, subject string, fresh bool) ([]Version, error) {
	archived, err := s.archivedVersions(ctx, subject)
	if err != nil || s.registry == nil || (!fresh && s.Archived()) {
		return archived, err
	}
	current, err := s.registryVersions(ctx, subject)
	if err != nil {
		return nil, err
	}
	for _, old := range archived {
		i := slices.IndexFunc(current, func(v Version) bool { return v.Number == old.Number })
		if i < 0 {
			current = append(current, old)
		} else if current[i].Schema.Hash != old.Schema.Hash {
			return archived, nil
		}
	}
	slices.SortFunc(current, func(a, b Version) int { return a.Number - b.Number })
	return current, nil
}

func (s *Source) archivedVersions(ctx context.Context, subject string) ([]Version, error) {
	table := s.table.Load()
	if table == nil {
		return nil, nil
	}
	subjects := table.Subjects()
	if _, plain := registry.SplitContext(subject); subjects[subject] == nil {
		subject = plain // as an archiver in that context names it
	}
	var versions []Version
	for _, v := range subjects[subject] {
		schema, err := table.Schema(ctx, v.Hash)
		if err != nil {
			return nil, err
		}
		versions = append(versions, Version{Number: v.Version, Schema: schema, Deleted: v.Deleted})
	}
	return versions, nil
}

func (s *Source) registryVersions(ctx context.Context, subject string) ([]Version, error) {
	registered, err := s.registry.Versions(ctx, subject)
	versions := make([]Version, len(registered))
	for i, v := range registered {
		versions[i] = Version{Number: v.Version, Schema: v.Schema, Deleted: v.Deleted}
	}
	return versions, err
}

// Subjects returns those that a schema in use is a version of, sorted.
func (s *Source) Subjects(ctx context.Context, use SchemaUse) (subjects []string, err error) {
	if !use.Live {
		for subject, versions := range s.table.Load().Subjects() {
			if slices.ContainsFunc(versions, func(v archive.SubjectVersion) bool { return v.Hash == use.Hash }) {
				subjects = append(subjects, subject)
			}
		}
		return slices.Sorted(slices.Values(subjects)), nil
	}
	id, _ := framing.ParseID(use.ID)
	uses, err := s.registry.Uses(ctx, id)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	for _, u := range uses {
		subjects = append(subjects, u.Subject)
	}
	return slices.Compact(slices.Sorted(slices.Values(subjects))), nil
}

// ErrSchemaChanged means that a schema id no longer means what a census found.
var ErrSchemaChanged = errors.New("it no longer names the schema that it did when the job started")

// Schema returns the schema that a census found in use.
func (s *Source) Schema(ctx context.Context, use SchemaUse) (*registry.Schema, error) {
	id, _ := framing.ParseID(use.ID)
	if use.Live && s.registry != nil && !s.registry.Issues(id) {
		return nil, fmt.Errorf("schema id %s: %w", id, ErrSchemaChanged)
	}
	if table := s.table.Load(); table != nil {
		// What was live at the job's first start may have been archived since.
		if schema, err := table.Schema(ctx, use.Hash); err == nil || !use.Live {
			return schema, err
		}
	}
	if s.registry == nil {
		return nil, fmt.Errorf("schema id %s: %w", id, ErrNoRegistry)
	}
	schema, err := s.registry.Schema(ctx, id)
	if errors.Is(err, registry.ErrNotFound) || (err == nil && schema.Hash != use.Hash) {
		return nil, fmt.Errorf("schema id %s: %w", id, ErrSchemaChanged)
	}
	return schema, err
}

// ErrNoRegistry means that a schema is not in the archive, and that there is no
// registry to ask.
var ErrNoRegistry = errors.New("no schema registry was given for the source")

// Meaning returns the schema that an id has in a batch with those Schemas, or nil.
func (s *Source) Meaning(ctx context.Context, id framing.ID, schemas map[string]string) (*registry.Schema, error) {
	if hash := schemas[id.String()]; hash != "" {
		return s.table.Load().Schema(ctx, hash)
	}
	if schemas != nil || s.registry == nil {
		return nil, nil
	}
	schema, err := s.registry.Schema(ctx, id)
	if errors.Is(err, registry.ErrNotFound) {
		return nil, nil
	}
	return schema, err
}

// ForUpcast converts a schema for the upcast package.
func ForUpcast(s *registry.Schema) upcast.Schema { return forUpcast(s, map[string]upcast.Schema{}) }

// forUpcast converts each schema once, since the ways that lead to one can double at each level.
func forUpcast(s *registry.Schema, byHash map[string]upcast.Schema) upcast.Schema {
	if done, ok := byHash[s.Hash]; ok {
		return done
	}
	out := upcast.Schema{Format: s.Type, Text: s.Text}
	for _, ref := range s.References {
		converted := forUpcast(ref.Schema, byHash)
		converted.Name = ref.Name
		out.References = append(out.References, converted)
	}
	byHash[s.Hash] = out
	return out
}
