package json

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A builder finds the type of the values that satisfy several schemas at once.
// The type holds every valid value; what it cannot say is left to Check.
type builder struct {
	format *Format
	checks *checker
	loader *loader

	// made holds the arrays and objects by the schemas that shape them. Their
	// insides are pending until later, which lets them lead back to themselves.
	made     map[string]*schema.Type
	pending  []func()
	defaults []func()
	// room bounds the work, as each choice multiplies it. Past it, types are dynamic.
	room int
}

func buildTypes(f *Format, checks *checker, l *loader, root *jsonschema.Schema, marker []string) *schema.Type {
	b := &builder{format: f, checks: checks, loader: l, made: map[string]*schema.Type{}, room: 1 << 16}
	t := b.typeOf([]*jsonschema.Schema{root})
	for ; len(b.pending) > 0; b.pending = b.pending[1:] {
		b.pending[0]()
	}
	all := t.Reachable()
	for _, each := range all {
		if each.Elem != nil && each.Elem != schema.Any && holdsItself(each) {
			each.Elem = schema.Any
		}
	}
	for _, each := range all {
		nameByTag(each)
	}
	t = declare(t, marker)
	for _, fill := range b.defaults {
		fill()
	}
	if record := t.Sole(); record.Kind == schema.Record {
		record.Name = cmp.Or(root.Title, record.Name)
	}
	return t
}

// holdsItself reports whether an array or a map leads back to itself through no record, which no name could describe.
func holdsItself(t *schema.Type) bool {
	for found, i := t.Parts(), 0; i < len(found); i++ {
		if found[i] == t {
			return true
		}
		if found[i].Kind != schema.Record {
			found = append(found, slices.DeleteFunc(found[i].Parts(), func(p *schema.Type) bool { return slices.Contains(found, p) })...)
		}
	}
	return false
}

func (b *builder) typeOf(given []*jsonschema.Schema) *schema.Type {
	switch branches := b.branches(given, nil); {
	case len(branches) == 0, slices.Equal(branches, schema.Any.Branches):
		return schema.Any
	case len(branches) == 1:
		return branches[0]
	default:
		return &schema.Type{Kind: schema.Union, Format: schema.JSON, Branches: branches}
	}
}

func scalar(kind schema.Kind) *schema.Type { return &schema.Type{Kind: kind, Format: schema.JSON} }

func hasProperties(s *jsonschema.Schema) bool { return len(s.Properties) > 0 }

// branches leaves alone the choices whose first alternative is in taken.
func (b *builder) branches(given, taken []*jsonschema.Schema) []*schema.Type {
	if b.room--; b.room < 0 {
		return schema.Any.Branches
	}
	all, kinds := flatten(given), allKinds
	// Beside properties, a choice only adds to one record.
	isRecord := slices.ContainsFunc(all, hasProperties)
	for _, s := range all {
		kinds &= kindsOf(s)
		for _, choice := range [][]*jsonschema.Schema{s.OneOf, s.AnyOf} {
			if !isRecord && len(choice) > 0 && !slices.Contains(taken, choice[0]) {
				return b.alternatives(all, choice, append(slices.Clip(taken), choice[0]))
			}
		}
	}
	switch {
	case kinds != allKinds:
		return b.ofKinds(kinds, all, taken)
	case isRecord: // an object is meant, though not demanded
		return append(b.ofKinds(jsontext.Null|jsontext.Object, all, taken), scalar(schema.Opaque))
	case collect(all, itemsOf) != nil:
		return append(b.ofKinds(jsontext.Null|jsontext.Array, all, taken), scalar(schema.Opaque))
	}
	return schema.Any.Branches
}

func (b *builder) ofKinds(kinds jsontext.Kind, all, taken []*jsonschema.Schema) (branches []*schema.Type) {
	add := func(kind jsontext.Kind, of schema.Kind) {
		if kinds&kind != 0 {
			branches = append(branches, scalar(of))
		}
	}
	add(jsontext.Null, schema.Null)
	add(jsontext.Bool, schema.Bool)
	if add(jsontext.Number, schema.Number); kinds&jsontext.Number == 0 {
		add(jsontext.Integer, schema.Integer)
	}
	if kinds&jsontext.String != 0 {
		text := scalar(schema.String)
		for _, s := range slices.Backward(all) {
			if symbols := symbolsOf(s); symbols != nil {
				text.Symbols = symbols
			}
			text.Syntax = cmp.Or(b.loader.notesOn(s).syntax, text.Syntax)
		}
		branches = append(branches, text)
	}
	if kinds&jsontext.Array != 0 {
		branches = append(branches, b.collection(schema.Array, collect(all, itemsOf)))
	}
	if kinds&jsontext.Object != 0 {
		branches = append(branches, b.object(all, taken))
	}
	return branches
}

// once returns the type that a list of schemas shapes, and has fill complete it later if it is new.
func (b *builder) once(kind schema.Kind, shaping []*jsonschema.Schema, fill func(*schema.Type)) *schema.Type {
	addresses := []byte(kind.String())
	for _, s := range shaping {
		addresses = fmt.Appendf(addresses, "%p", s)
	}
	key := string(addresses)
	if b.made[key] == nil {
		t := scalar(kind)
		b.made[key], b.pending = t, append(b.pending, func() { fill(t) })
	}
	return b.made[key]
}

func (b *builder) collection(kind schema.Kind, inner []*jsonschema.Schema) *schema.Type {
	return b.once(kind, inner, func(t *schema.Type) { t.Elem = b.typeOf(inner) })
}

// alternatives joins the branches of each alternative, so that only records share a kind of JSON.
func (b *builder) alternatives(all, choice, taken []*jsonschema.Schema) []*schema.Type {
	var joined []*schema.Type
	for _, alternative := range choice {
		for _, t := range b.branches(append(slices.Clip(all), alternative), taken) {
			joined = join(joined, t)
		}
	}
	has := func(kinds ...schema.Kind) bool {
		return slices.ContainsFunc(joined, func(t *schema.Type) bool { return slices.Contains(kinds, t.Kind) })
	}
	// An alternative that is Opaque to a kind allows any value of it, whatever another says.
	if has(schema.Opaque) && has(schema.Array) && has(schema.Record, schema.Map) {
		return schema.Any.Branches
	}
	if has(schema.Map) && has(schema.Record) {
		joined = append(slices.DeleteFunc(joined, func(t *schema.Type) bool { return tokenKinds[t.Kind] == jsontext.Object }), schema.AnyObject)
	}
	slices.SortStableFunc(joined, func(x, y *schema.Type) int { return cmp.Compare(rank(x), rank(y)) })
	return joined
}

// rank puts branches in the order in which the scanner must try them.
func rank(t *schema.Type) int {
	return slices.Index([]schema.Kind{
		schema.Null, schema.Bool, schema.Number, schema.Integer, schema.String, schema.Array, schema.Map, schema.Record, schema.Opaque,
	}, t.Kind)
}

func join(list []*schema.Type, t *schema.Type) []*schema.Type {
	i := slices.IndexFunc(list, func(other *schema.Type) bool { return other == t || other.Kind == t.Kind && t.Kind != schema.Record })
	switch {
	case i < 0:
		return append(list, t)
	case list[i] == t:
	case t.Kind == schema.Array:
		list[i] = schema.AnyArray
	case t.Kind == schema.Map:
		list[i] = schema.AnyObject
	case t.Kind == schema.String:
		either := scalar(schema.String)
		if list[i].Symbols != nil && t.Symbols != nil {
			either.Symbols = slices.Concat(list[i].Symbols, t.Symbols)
		}
		list[i] = either
	}
	return list
}

// nameByTag names the records of a union that have no name after the constant that tells them apart.
func nameByTag(union *schema.Type) {
	for _, t := range union.Branches {
		for _, f := range t.Fields {
			if symbols := f.Type.Sole().Symbols; t.Name == "" && len(symbols) == 1 && union.Sole() != t {
				t.Name = symbols[0]
			}
		}
	}
}
