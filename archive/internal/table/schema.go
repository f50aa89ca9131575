package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/registry"
)

// storedSchema is the content of a schema's object.
type storedSchema struct {
	Document   json.RawMessage `json:"document"`
	References []string        `json:"references,omitempty"`
}

func schemaKey(hash string) string { return "_schemas/" + hash + ".json" }

// StoreSchema stores s, unless it is there, but not the schemas that it refers to.
func (o Objects) StoreSchema(ctx context.Context, s *registry.Schema) error {
	stored := storedSchema{Document: s.Raw}
	for _, ref := range s.References {
		stored.References = append(stored.References, ref.Schema.Hash)
	}
	body, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if err := o.store.Create(ctx, schemaKey(s.Hash), body); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Schemas reads a table's schemas and remembers them. It is safe for concurrent use.
type Schemas struct {
	objects Objects
	mu      sync.Mutex
	byHash  map[string]*registry.Schema
}

// Schemas returns a reader that remembers nothing yet.
func (o Objects) Schemas() *Schemas {
	return &Schemas{objects: o, byHash: map[string]*registry.Schema{}}
}

// Get returns the schema that has the hash, with its references.
func (s *Schemas) Get(ctx context.Context, hash string) (*registry.Schema, error) {
	return s.get(ctx, hash, nil)
}

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// get is given the hashes of the schemas that led to this one.
func (s *Schemas) get(ctx context.Context, hash string, via []string) (*registry.Schema, error) {
	if !hashPattern.MatchString(hash) || slices.Contains(via, hash) {
		return nil, delta.Damaged(s.objects.Location(), fmt.Errorf("%q cannot be the hash of a schema there", hash))
	}
	s.mu.Lock()
	schema := s.byHash[hash]
	s.mu.Unlock()
	if schema != nil {
		return schema, nil
	}
	schema, err := s.load(ctx, hash, append(via, hash))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byHash[hash] = schema
	return schema, nil
}

func (s *Schemas) load(ctx context.Context, hash string, via []string) (*registry.Schema, error) {
	key := schemaKey(hash)
	body, err := s.objects.store.Get(ctx, key)
	if err != nil {
		return nil, s.objects.unfetched(key, err)
	}
	var stored storedSchema
	if err := json.Unmarshal(body, &stored); err != nil {
		return nil, delta.Damaged(s.objects.store.URL(key), err)
	}
	references := make([]*registry.Schema, len(stored.References))
	for i, ref := range stored.References {
		if references[i], err = s.get(ctx, ref, via); err != nil {
			return nil, err
		}
	}
	schema, err := registry.ParseSchema(stored.Document, func(registry.Reference) (next *registry.Schema, _ error) {
		if len(references) == 0 {
			return nil, errors.New("it has no hash")
		}
		next, references = references[0], references[1:]
		return next, nil
	})
	if err == nil && schema.Hash != hash {
		err = errors.New("it does not match its hash")
	}
	if err != nil {
		return nil, delta.Damaged(s.objects.store.URL(key), err)
	}
	return schema, nil
}
