package json

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
)

const allKinds = jsontext.Object<<1 - 1

var kindsByName = map[string]jsontext.Kind{
	"null": jsontext.Null, "boolean": jsontext.Bool, "integer": jsontext.Integer, "number": jsontext.Integer | jsontext.Number,
	"string": jsontext.String, "array": jsontext.Array, "object": jsontext.Object,
}

// kindsOf returns the kinds that type, enum and const allow.
func kindsOf(s *jsonschema.Schema) jsontext.Kind {
	if s.Bool != nil && !*s.Bool {
		return 0
	}
	named, listed := allKinds, allKinds
	if s.Types != nil && !s.Types.IsEmpty() {
		named = 0
		for _, name := range s.Types.ToStrings() {
			named |= kindsByName[name]
		}
	}
	if values, ok := valuesOf(s); ok {
		listed = 0
		for _, v := range values {
			listed |= kindOf(v)
		}
	}
	return named & listed
}

func kindOf(value any) jsontext.Kind {
	switch v := value.(type) {
	case nil:
		return jsontext.Null
	case bool:
		return jsontext.Bool
	case string:
		return jsontext.String
	case json.Number:
		if codec.IsWhole([]byte(v)) {
			return jsontext.Integer
		}
		return jsontext.Integer | jsontext.Number
	case []any:
		return jsontext.Array
	}
	return jsontext.Object
}

// valuesOf returns the only values that s allows, if it lists them.
func valuesOf(s *jsonschema.Schema) ([]any, bool) {
	switch {
	case s.Const != nil:
		return []any{*s.Const}, true
	case s.Enum != nil:
		return s.Enum.Values, true
	}
	return nil, false
}

func symbolsOf(s *jsonschema.Schema) (symbols []string) {
	values, _ := valuesOf(s)
	for _, v := range values {
		if symbol, ok := v.(string); ok {
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

var never = &jsonschema.Schema{Bool: new(false)}

// additionalOf returns the schema of every member that properties does not name, or nil.
func additionalOf(s *jsonschema.Schema) *jsonschema.Schema {
	if s.PatternProperties != nil {
		return nil
	}
	if s.AdditionalProperties == false {
		return never
	}
	additional, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return additional
}

// itemsOf returns the schema of every item, or nil.
func itemsOf(s *jsonschema.Schema) *jsonschema.Schema {
	if s.Items2020 != nil && s.PrefixItems == nil {
		return s.Items2020
	}
	items, _ := s.Items.(*jsonschema.Schema)
	return items
}

// conjuncts returns the schemas that a value of s must satisfy as well.
func conjuncts(s *jsonschema.Schema) []*jsonschema.Schema {
	if s.Ref == nil {
		return s.AllOf
	}
	return append([]*jsonschema.Schema{s.Ref}, s.AllOf...)
}

// conditionals returns those that it may have to satisfy, but for the choices whose first alternative is in taken.
func conditionals(s *jsonschema.Schema, taken []*jsonschema.Schema) (list []*jsonschema.Schema) {
	for _, some := range [][]*jsonschema.Schema{s.OneOf, s.AnyOf, {s.Then}, {s.Else}} {
		if len(some) > 0 && some[0] != nil && !slices.Contains(taken, some[0]) {
			list = append(list, some...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.DependentSchemas)) {
		list = append(list, s.DependentSchemas[name])
	}
	return list
}

// flatten returns the given schemas but nil, and all their conjuncts, each once.
func flatten(given []*jsonschema.Schema) (all []*jsonschema.Schema) {
	var visit func(*jsonschema.Schema)
	visit = func(s *jsonschema.Schema) {
		if s != nil && !slices.Contains(all, s) {
			all = append(all, s)
			for _, next := range conjuncts(s) {
				visit(next)
			}
		}
	}
	for _, s := range given {
		visit(s)
	}
	return all
}

// collect returns what part finds in each of the schemas.
func collect(schemas []*jsonschema.Schema, part func(*jsonschema.Schema) *jsonschema.Schema) (parts []*jsonschema.Schema) {
	for _, s := range schemas {
		if p := part(s); p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}
