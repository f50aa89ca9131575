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
	used := make([]use, len(old.Fields))
	unchanged := schema.SameLayout(old, target)
	places := make([]int, len(target.Fields))
	for i := range target.Fields {
		match := matching(old, target, &target.Fields[i], p)
		b.fields[i] = c.field(old, target, i, match, p)
		c.noteField(old, &target.Fields[i], match, p)
		if _, set := p.then(nil, target.Fields[i].Name).filling(sets); set != nil && match != whole &&
			!p.then(trail{old.Fields[match].Name}).takenApart(old.Fields[match].Type) {
			used[match] = entirely
		}
		if from := b.fields[i].from; from != whole {
			used[from], match = max(used[from], p.useOf(old.Fields[from].Name, target.Fields[i].Name)), from
		}
		places[i] = match
		if isCarry(b.fields[i].op) {
			b.fields[i].op = nil
		}
		unchanged = unchanged && b.fields[i].from == i && b.fields[i].op == nil
	}
	rest := c.leftovers(old, target, p)
	checks := c.settle(rest, used, p)
	switch {
	case unchanged && len(rest.drops) == 0:
		return carry{}
	case old.Rest == nil && rest.demoted == nil:
		return b
	}
	rest.noteSources(b, p)
	return guarded(checks, &rebuild{build: b, places: places, rest: rest})
}

// A use says how much of an old field the new ones take.
type use uint8

const (
	unused use = iota
	inPart     // a rename reaches into it
	entirely
)

// useOf says how much a new field takes of the old one that it comes from.
func (p place) useOf(old, target string) use {
	if s, d := p.then(nil, target).filling(renames); d != nil && !slices.Equal(s.old.then(d.old...), p.old.then(old)) {
		return inPart
	}
	return entirely
}

// settle accounts for the old fields that are not taken entirely, and returns the check that this needs.
func (c *checker) settle(rest *leftovers, used []use, p place) op {
	var checks all
	old, target := rest.old, rest.target
	for i, use := range used {
		switch {
		case use == entirely:
		case use == unused && target.Shapeless() && len(target.Fields) > 0: // it is a map but for its marker
			checks = checks.with(c.demote(rest, i, p))
		default:
			checks = checks.with(c.accountField(old, i, lacking(target, old), p))
		}
	}
	return checks.op()
}

// replace gives the op for a set of the whole value here, or nil if there is none.
func (c *checker) replace(old, target *schema.Type, p place) op {
	s, d := p.filling(sets)
	if d == nil {
		return nil
	}
	var check op
	if p.takenApart(old) {
		check = c.account(old, p, "")
	}
	return guarded(check, c.evaluate(s, d, &schema.Field{Type: target}, p))
}

// fresh builds a record that has no old counterpart. Its input is of type old,
// and stays where it is in the old value.
func (c *checker) fresh(old, target *schema.Type, p place) op {
	b := &build{t: target}
	for i := range target.Fields {
		b.fields = append(b.fields, c.field(old, target, i, whole, p))
		c.noteField(old, &target.Fields[i], whole, p)
	}
	return b
}

// matching returns the old field that has f's name or one of its aliases, or in
// Protobuf its number, and is not spoken for; or whole.
func matching(old, target *schema.Type, f *schema.Field, p place) int {
	if old.Format == schema.Protobuf && target.Format == schema.Protobuf {
		if match := old.Numbered(f.Tag.Number); match >= 0 && !p.then(trail{old.Fields[match].Name}).givenUp() {
			return match
		}
		return whole
	}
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
// matching old field, declarations for its parts, an undeclared old field, its default.
func (c *checker) field(old, target *schema.Type, i, match int, p place) source {
	f := &target.Fields[i]
	here := p.then(nil, f.Name)
	if s, d := here.filling(sets); d != nil {
		return source{whole, c.evaluate(s, d, f, here)}
	}
	if s, d := here.filling(renames); d != nil {
		return c.renamed(s, d, old, f.Type, here.filled(f))
	}
	if from := c.marker(old, here); from != whole {
		return source{from, relabel{old.Fields[from].Type, f.Type, c.From.Label, c.To.Label}}
	}
	builds := f.Type.Sole().Kind == schema.Record && here.fillsInside()
	// Avro's implementations disagree on whether an alias beats a name.
	contested := slices.IndexFunc(f.Aliases, func(name string) bool { return old.FieldIndex(name) >= 0 && !p.then(trail{name}).givenUp() })
	switch {
	case match != whole:
		from := &old.Fields[match]
		o := c.value(from.Type, f.Type, here.then(trail{from.Name}).filled(f))
		if old.Format == schema.Protobuf && target.Format == schema.Protobuf && f.Type.Optional() && !from.Type.Optional() {
			o = ifWritten{from, o, void(f.Type, 0)}
		}
		return source{match, o}
	case builds && f.Type.Kind == schema.Union:
		return source{whole, enclose{slices.Index(f.Type.Branches, f.Type.Sole()), c.fresh(old, f.Type.Sole(), here)}}
	case builds:
		return source{whole, c.fresh(old, f.Type, here)}
	case contested >= 0:
		from := p.old.then(f.Aliases[contested])
		c.report(nil, "%s of %s could fill %s or, by its alias, %s; declare rename: {%s: %s}, or set: {%[6]s: ...}",
			from, c.From.Name, p.new.then(f.Aliases[contested]), here.new, from.quoted(), here.new.quoted())
	case adopts(old, f, p):
		return source{whole, c.adopt(old, f, here)}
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
