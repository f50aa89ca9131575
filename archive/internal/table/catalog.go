package table

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/framing"
)

// A Catalog is what a table knows of its registry.
type Catalog struct {
	IDs           map[string]Meaning
	Subjects      map[string]Subject
	Compatibility map[string]Compatibility // by subject
}

// NewCatalog returns an empty catalog.
func NewCatalog() Catalog {
	return Catalog{IDs: map[string]Meaning{}, Subjects: map[string]Subject{}, Compatibility: map[string]Compatibility{}}
}

// Clone returns a copy. Subjects are replaced and never changed, so it can be shallow.
func (c Catalog) Clone() Catalog {
	return Catalog{IDs: maps.Clone(c.IDs), Subjects: maps.Clone(c.Subjects), Compatibility: maps.Clone(c.Compatibility)}
}

// A Meaning is the schema that an id stands for.
type Meaning struct {
	Hash string `json:"hash"`
}

// A Subject is every version that a subject was seen to have.
type Subject struct {
	Versions []Version `json:"versions"`
	Replaced []Version `json:"replaced,omitempty"`
}

// Compatibility is the rule by which a registry admits a subject's new versions.
type Compatibility struct {
	Level string `json:"level"`
	Own   bool   `json:"own,omitempty"` // or else it is the registry's global level
}

// A Version is one version of a subject.
type Version struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Hash    string `json:"hash"`
	Deleted bool   `json:"deleted,omitempty"`
}

// ErrMeaning means that a registry has given an id to another schema.
var ErrMeaning = errors.New("has changed its meaning")

// Bind records what an id means. It refuses a second meaning with ErrMeaning.
func (c Catalog) Bind(id, hash string) error {
	if known, ok := c.IDs[id]; ok && known.Hash != hash {
		return fmt.Errorf("schema id %s %w: the archive has schema %.12s for it, and the registry %.12s", id, ErrMeaning, known.Hash, hash)
	}
	c.IDs[id] = Meaning{Hash: hash}
	return nil
}

// With returns the subject with those versions in place of any of the same number.
func (s Subject) With(versions []Version) Subject {
	out := Subject{Versions: slices.Clone(s.Versions), Replaced: slices.Clone(s.Replaced)}
	for _, v := range versions {
		i, taken := slices.BinarySearchFunc(out.Versions, v, func(a, b Version) int { return cmp.Compare(a.Version, b.Version) })
		if !taken {
			out.Versions = slices.Insert(out.Versions, i, v)
			continue
		}
		if old := out.Versions[i]; old.Hash != v.Hash && !slices.Contains(out.Replaced, old) {
			out.Replaced = append(out.Replaced, old)
		}
		out.Versions[i] = v
	}
	return out
}

// ValueVersion returns the version that a value's schema goes by: the one in the
// topic's own subject, or else in the first subject that has it. Zero means none.
func (c Catalog) ValueVersion(topic, hash string) (subject string, version int) {
	for _, subject := range slices.Concat([]string{framing.Value.Subject(topic)}, slices.Sorted(maps.Keys(c.Subjects))) {
		for _, v := range slices.Backward(c.Subjects[subject].Versions) {
			if v.Hash == hash {
				return subject, v.Version
			}
		}
	}
	return "", 0
}
