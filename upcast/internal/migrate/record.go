package migrate

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// record finds the source of each new field, and then the fate of each old one.
func (c *checker) record(old, target *schema.Type, p place) op {
	b := &build{t: target, fields: make([]source, len(target.Fields))}
	used := make([]bool, len(old.Fields))
	unchanged := slices.Equal(old.FieldNames(), target.FieldNames())
	for i := range target.Fields {
		match := matching(old, target, &target.Fields[i], p)
		b.fields[i] = c.field(old, target, i, match, p)
		if _, set := p.then(nil, target.Fields[i].Name).filling(sets); set != nil && match != whole {
			used[match] = used[match] || !p.then(trail{old.Fields[match].Name}).takenApart(old.Fields[match].Type)
		}
		if from := b.fields[i].from; from != whole {
			used[from] = true
		}
		if isCarry(b.fields[i].op) {
			b.fields[i].op = nil
		}
		unchanged = unchanged && b.fields[i].from == i && b.fields[i].op == nil
	}
	for i := range old.Fields {
		if !used[i] {
			c.accountField(old, i, lacking(target, old), p)
		}
	}
	if unchanged {
		return carry{}
	}
	return b
}

// replace gives the op for a set of the whole value here, or nil if there is none.
func (c *checker) replace(old, target *schema.Type, p place) op {
	s, d := p.filling(sets)
	if d == nil {
		return nil
	}
	if p.takenApart(old) {
		c.account(old, p, "")
	}
	return c.evaluate(s, d, &schema.Field{Type: target}, p)
}

// fresh builds a record that has no old counterpart. Its input is of type old,
// and stays where it is in the old value.
func (c *checker) fresh(old, target *schema.Type, p place) op {
	b := &build{t: target}
	for i := range target.Fields {
		b.fields = append(b.fields, c.field(old, target, i, whole, p))
	}
	return b
}

// matching returns the old field that has f's name or one of its aliases, and
// is not spoken for; or whole.
func matching(old, target *schema.Type, f *schema.Field, p place) int {
	for i, name := range append([]string{f.Name}, f.Aliases...) {
		match := old.FieldIndex(name)
		if match >= 0 && (i == 0 || target.FieldIndex(name) < 0) && !p.then(trail{name}).givenUp() {
			return match
		}
	}
	return whole
}

// givenUp reports whether the old value here is renamed or dropped.
func (p place) givenUp() bool {
	for s, at := range p.inOld() {
		if slices.ContainsFunc(slices.Concat(s.renames, s.drops), func(d *declaration) bool { return !d.sweeps && d.old.is(at) }) {
			return true
		}
	}
	return false
}

// field gives the source of new field i, the first of: set, rename, the
// matching old field, declarations for its parts, its default.
func (c *checker) field(old, target *schema.Type, i, match int, p place) source {
	f := &target.Fields[i]
	here := p.then(nil, f.Name)
	if s, d := here.filling(sets); d != nil {
		return source{whole, c.evaluate(s, d, f, here)}
	}
	if s, d := here.filling(renames); d != nil {
		return c.renamed(s, d, old, f.Type, here)
	}
	builds := f.Type.Sole().Kind == schema.Record && here.fillsInside()
	// Avro's implementations disagree on whether an alias beats a name.
	contested := slices.IndexFunc(f.Aliases, func(name string) bool { return old.FieldIndex(name) >= 0 && !p.then(trail{name}).givenUp() })
	switch {
	case match != whole:
		return source{match, c.value(old.Fields[match].Type, f.Type, here.then(trail{old.Fields[match].Name}))}
	case builds && f.Type.Kind == schema.Union:
		return source{whole, enclose{slices.Index(f.Type.Branches, f.Type.Sole()), c.fresh(old, f.Type.Sole(), here)}}
	case builds:
		return source{whole, c.fresh(old, f.Type, here)}
	case contested >= 0:
		from := p.old.then(f.Aliases[contested])
		c.report(nil, "%s of %s could fill %s or, by its alias, %s; declare rename: {%s: %s}, or set: {%[6]s: ...}",
			from, c.From.Name, p.new.then(f.Aliases[contested]), here.new, from.quoted(), here.new.quoted())
	case f.Default != nil:
		c.Defaulted = append(c.Defaulted, here.new.String())
	case f.BadDefault != nil:
		c.report(nil, "%s in %s has no source, and %v; %s", here.new, c.To.Name, f.BadDefault, adviseOnSource(old, target, f, here))
	default:
		c.report(nil, "%s in %s has no source and no default; %s", here.new, c.To.Name, adviseOnSource(old, target, f, here))
	}
	return source{whole, constant{f.Type, f.Default}}
}

func adviseOnSource(old, target *schema.Type, f *schema.Field, p place) string {
	if p.loose {
		return fmt.Sprintf("declare within: {%s: {set: {%s: ...}}}", target.ShortName(), f.Name)
	}
	if near, ok := spell.Closest(f.Name, lacking(old, target)); ok {
		return fmt.Sprintf("did you mean rename: {%s: %s}?", p.old.then(near).quoted(), p.new.quoted())
	}
	return fmt.Sprintf("declare set: {%s: ...}, or rename an old field to it", p.new.quoted())
}

// lacking returns the fields of a that b does not have.
func lacking(a, b *schema.Type) []string {
	return slices.DeleteFunc(a.FieldNames(), func(name string) bool { return b.FieldIndex(name) >= 0 })
}
