package json

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// object gives a Record if the schemas name any member, and otherwise a Map.
func (b *builder) object(all, taken []*jsonschema.Schema) *schema.Type {
	if !slices.ContainsFunc(all, hasProperties) && !slices.Contains(collect(all, additionalOf), never) {
		return b.collection(schema.Map, collect(all, additionalOf))
	}
	shaping := slices.DeleteFunc(slices.Clone(all), func(s *jsonschema.Schema) bool {
		return !hasProperties(s) && s.Required == nil && s.AdditionalProperties == nil && conditionals(s, taken) == nil
	})
	return b.once(schema.Record, shaping, func(t *schema.Type) {
		t.Name, t.Rest = nameOf(all), schema.AnyObject
		b.format.admits[t] = b.checks.each(shaping)
		names := b.namesIn(shaping, taken)
		t.Fields = make([]schema.Field, len(names))
		for i, name := range names {
			b.field(t, i, name, shaping)
		}
		t.Index()
	})
}

var definition = regexp.MustCompile(`/(?:definitions|(?:\$|%24)defs)/([\w.-]+)$`)

// nameOf takes the first definition's key or title. A title beside a mere $ref is that of a field.
func nameOf(all []*jsonschema.Schema) string {
	for _, s := range all {
		if m := definition.FindStringSubmatch(s.Location); m != nil {
			return m[1]
		}
		if s.Title != "" && (s.Ref == nil || hasProperties(s)) {
			return s.Title
		}
	}
	return ""
}

// namesIn lists the properties in their written order; then those that are only
// required, or described under a condition.
func (b *builder) namesIn(shaping, taken []*jsonschema.Schema) (names []string) {
	seen := map[string]bool{}
	add := func(more []string) {
		for _, name := range more {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	properties := func(schemas []*jsonschema.Schema) {
		for _, s := range schemas {
			if hasProperties(s) {
				add(b.loader.notesOn(s).properties)
				add(slices.Sorted(maps.Keys(s.Properties))) // the drafts' own schemas have no notes
			}
		}
	}
	properties(shaping)
	for _, s := range shaping {
		add(s.Required)
		properties(flatten(conditionals(s, taken)))
	}
	return names
}

func (b *builder) field(owner *schema.Type, i int, name string, shaping []*jsonschema.Schema) {
	given := collect(shaping, func(s *jsonschema.Schema) *jsonschema.Schema { return s.Properties[name] })
	t := b.typeOf(given)
	required := slices.ContainsFunc(shaping, func(s *jsonschema.Schema) bool { return slices.Contains(s.Required, name) })
	if owner.Fields[i] = (schema.Field{Name: name, Type: t}); !required {
		owner.Fields[i] = schema.OptionalField(name, t)
	}
	var literal *any
	for _, s := range flatten(given) {
		literal = cmp.Or(literal, s.Default)
	}
	if literal == nil {
		return
	}
	b.defaults = append(b.defaults, func() {
		f := &owner.Fields[i]
		if required {
			t = f.Type // which declare may have replaced
		}
		value, err := b.constant(t, given, *literal)
		if required {
			f.Default, f.BadDefault = value, err
		} else if err == nil && *literal != nil {
			f.Type.Branches[0].Implied = &schema.Field{Type: t, Default: value}
		}
	})
}

func (b *builder) constant(t *schema.Type, given []*jsonschema.Schema, literal any) (*schema.Value, error) {
	text, _ := json.Marshal(literal) // it was JSON a moment ago
	var d codec.Doc
	n, err := b.format.Scan(&d, t, text)
	if err != nil || slices.ContainsFunc(given, func(s *jsonschema.Schema) bool { return s.Validate(literal) != nil }) {
		return nil, fmt.Errorf("its default, %.60s, is not valid", text)
	}
	return new(freeze(&d, t, n)), nil
}

// freeze is the inverse of Doc.Put.
func freeze(d *codec.Doc, t *schema.Type, n codec.Node) (v schema.Value) {
	switch t.Kind {
	case schema.Null, schema.Absent:
	case schema.Bool:
		v.Int = n.Int()
	case schema.Union:
		branch, held := d.Branch(n)
		v.Int, v.Items = int64(branch), []schema.Value{freeze(d, t.Branches[branch], held)}
	case schema.Array, schema.Map, schema.Record:
		for i, child := range d.Children(n) {
			v.Items = append(v.Items, freeze(d, codec.ChildType(t, i), child))
		}
	default:
		v.Text = string(d.Text(n))
	}
	return v
}

// declare gives a type the optional field at a path, and the records on the
// way, where its schema leaves them out. It returns the type to use in place of t.
func declare(t *schema.Type, path []string) *schema.Type {
	switch {
	case len(path) == 0:
	case t.Kind == schema.Map:
		return declare(&schema.Type{Kind: schema.Record, Format: schema.JSON, Rest: schema.AnyObject}, path)
	case t.Dynamic():
		branches := []*schema.Type{scalar(schema.Null), declare(schema.AnyObject, path), scalar(schema.Opaque)}
		if t.Optional() {
			branches = slices.Insert(branches, 0, t.Branches[0])
		}
		return &schema.Type{Kind: schema.Union, Format: schema.JSON, Branches: branches}
	case t.Kind == schema.Union:
		for i, branch := range t.Branches {
			t.Branches[i] = declare(branch, path)
		}
	case t.Kind == schema.Record:
		if t.FieldIndex(path[0]) < 0 {
			f := schema.OptionalField(path[0], schema.Any)
			f.Unlisted = true
			t.Fields = append(t.Fields, f)
			t.Index()
		}
		f := &t.Fields[t.FieldIndex(path[0])]
		f.Type = declare(f.Type, path[1:])
	}
	return t
}
