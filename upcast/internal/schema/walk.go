package schema

import "slices"

// Parts returns the types directly inside t.
func (t *Type) Parts() []*Type {
	if t.Elem != nil {
		return []*Type{t.Elem}
	}
	parts := slices.Clone(t.Branches)
	for i := range t.Fields {
		parts = append(parts, t.Fields[i].Type)
	}
	return parts
}

// Reachable returns t and every type inside it, each once.
func (t *Type) Reachable() []*Type {
	all, seen := []*Type{t}, map[*Type]bool{t: true}
	for i := 0; i < len(all); i++ {
		for _, part := range all[i].Parts() {
			if !seen[part] {
				seen[part] = true
				all = append(all, part)
			}
		}
	}
	return all
}

// Same reports whether every value of a is, as it stands, the same value of b.
// Defaults, aliases and the names of types play no part, except that names
// tell the branches of a union apart.
func Same(a, b *Type) bool { return same(a, b, map[[2]*Type]bool{}) }

func same(a, b *Type, assumed map[[2]*Type]bool) bool {
	if a == b || assumed[[2]*Type{a, b}] {
		return true
	}
	assumed[[2]*Type{a, b}] = true
	return a.Kind == b.Kind && a.Logical == b.Logical && a.Unit == b.Unit && a.Size == b.Size &&
		a.Precision == b.Precision && a.Scale == b.Scale && !a.Contradicts(b) &&
		a.Wire == b.Wire && slices.Equal(a.Symbols, b.Symbols) && slices.Equal(a.Numbers, b.Numbers) && SameLayout(a, b) &&
		slices.EqualFunc(a.Branches, b.Branches, func(x, y *Type) bool { return x.Name == y.Name }) &&
		slices.EqualFunc(a.Parts(), b.Parts(), func(x, y *Type) bool { return same(x, y, assumed) })
}

// SameLayout reports whether a and b encode their parts in the same places, whatever the types of those parts.
func SameLayout(a, b *Type) bool {
	return a.Format == b.Format && (a.Key == b.Key || a.Key != nil && b.Key != nil && Same(a.Key, b.Key)) &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y Field) bool { return x.Tag == y.Tag && (x.Name == y.Name || a.Format == Protobuf) })
}
