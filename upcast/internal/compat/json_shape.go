package compat

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A shape is a JSON Schema as the registry sees it: one demand, or a combination of shapes.
type shape struct {
	*jsonschema.Schema
	kind  string // a JSON type, or one of those below
	parts []*shape
}

const (
	anything = "anything"
	nothing  = "nothing"
	listed   = "enum"
	negated  = "not"
	allOf    = "allOf"
	anyOf    = "anyOf"
	oneOf    = "oneOf"
)

var (
	anyValue = &shape{Schema: &jsonschema.Schema{}, kind: anything}
	noValue  = &shape{Schema: &jsonschema.Schema{}, kind: nothing}
)

func (s *shape) combines() bool { return s.kind == allOf || s.kind == anyOf || s.kind == oneOf }

func (s *shape) String() string { return s.describe(2) }

func (s *shape) describe(depth int) string {
	if !s.combines() || depth == 0 {
		return s.kind
	}
	names := make([]string, len(s.parts))
	for i, part := range s.parts {
		names[i] = part.describe(depth - 1)
	}
	return s.kind + "(" + strings.Join(names, ", ") + ")"
}

// shapes holds the shape of each schema that has been met.
type shapes map[*jsonschema.Schema]*shape

// of takes a keyword's value: nothing, a bool or a schema.
func (known shapes) of(keyword any) *shape {
	s, _ := keyword.(*jsonschema.Schema)
	switch {
	case keyword == false, s != nil && s.Bool != nil && !*s.Bool:
		return noValue
	case s == nil:
		return anyValue
	case known[s] != nil:
		return known[s]
	}
	whole := &shape{Schema: s, kind: allOf}
	known[s] = whole
	switch whole.parts = known.demands(s); len(whole.parts) {
	case 0:
		whole.kind = anything
	case 1:
		if part := whole.parts[0]; part.Schema == s || !slices.ContainsFunc(ridersOf(s), rider.isGiven) {
			known[s] = part
		}
	}
	return known[s]
}

func (known shapes) demands(s *jsonschema.Schema) (parts []*shape) {
	if s.Ref != nil {
		if parts = append(parts, known.of(s.Ref)); s.DraftVersion <= 7 { // which ignores all beside it
			return parts
		}
	}
	var typed []*shape
	for _, name := range typesOf(s) {
		typed = append(typed, &shape{Schema: s, kind: name})
	}
	if len(typed) > 1 {
		typed = []*shape{{Schema: s, kind: anyOf, parts: typed}}
	}
	parts = append(parts, typed...)
	if s.Enum != nil || s.Const != nil {
		parts = append(parts, &shape{Schema: s, kind: listed})
	}
	if s.Not != nil {
		parts = append(parts, &shape{Schema: s, kind: negated})
	}
	for i, members := range [][]*jsonschema.Schema{s.AllOf, s.AnyOf, s.OneOf} {
		combined := &shape{Schema: s, kind: []string{allOf, anyOf, oneOf}[i]}
		for _, member := range members {
			if part := known.of(member); !slices.Contains(combined.parts, part) {
				combined.parts = append(combined.parts, part)
			}
		}
		if combined.parts != nil {
			parts = append(parts, combined)
		}
	}
	return parts
}

// typesOf goes by the keywords where a schema names no type.
func typesOf(s *jsonschema.Schema) []string {
	switch {
	case s.Types != nil && !s.Types.IsEmpty():
		return s.Types.ToStrings()
	case s.Properties != nil, s.Required != nil, s.PatternProperties != nil, s.AdditionalProperties != nil,
		s.MinProperties != nil, s.MaxProperties != nil, s.Dependencies != nil, s.DependentRequired != nil, s.DependentSchemas != nil:
		return []string{"object"}
	case s.Items != nil, s.Items2020 != nil, s.PrefixItems != nil, s.MinItems != nil, s.MaxItems != nil, s.UniqueItems:
		return []string{"array"}
	case s.Minimum != nil, s.Maximum != nil, s.ExclusiveMinimum != nil, s.ExclusiveMaximum != nil, s.MultipleOf != nil:
		return []string{"number"}
	case s.MinLength != nil, s.MaxLength != nil, s.Pattern != nil, s.Format != nil:
		return []string{"string"}
	}
	return nil
}
