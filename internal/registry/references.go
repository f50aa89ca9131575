package registry

import (
	"context"
	"errors"
	"fmt"
)

// follow fetches what a reference at that depth refers to.
func follow(depth int, fetch func() (Version, error)) (*Schema, error) {
	const deepest = 100 // ends a cycle, which no registry should allow
	if depth >= deepest {
		return nil, fmt.Errorf("references nest more than %d deep", deepest)
	}
	v, err := fetch()
	if errors.Is(err, ErrNotFound) {
		// The schema itself exists, so it must not pass for an unknown one.
		err = errors.New("the registry no longer has it")
	}
	return v.Schema, err
}

// localize writes s as a request, with the version numbers that its references
// have in this registry.
func localize(ctx context.Context, s *Schema, find func(context.Context, string, *Schema) (Version, error)) (*document, error) {
	doc := &document{Text: s.Text, Metadata: s.metadata, RuleSet: s.ruleSet}
	if s.Type != Avro {
		doc.Type = s.Type
	}
	found, nested := ctx.Value(foundKey{}).(foundVersions)
	if !nested {
		found = foundVersions{}
		ctx = context.WithValue(ctx, foundKey{}, found)
	}
	for _, ref := range s.References {
		key := [2]string{ref.Subject, ref.Schema.Hash}
		if _, known := found[key]; !known {
			v, err := find(ctx, ref.Subject, ref.Schema)
			if err != nil {
				return nil, fmt.Errorf("reference %s: %w", ref.Name, err)
			}
			found[key] = v.Version
		}
		ref.Version = found[key]
		doc.References = append(doc.References, ref)
	}
	return doc, nil
}

// foundVersions holds, by subject and hash, what one call of localize and those within it
// have found. Without it there would be a request for each way that leads to a schema.
type (
	foundVersions map[[2]string]int
	foundKey      struct{}
)
