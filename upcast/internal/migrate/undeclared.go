package migrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// leftovers decides the fate of the fields that an old record holds and does
// not declare. Each is dropped, taken by a new field, or carried; or else it
// rejects the record.
type leftovers struct {
	old, target *schema.Type // target is nil if the record is not carried
	drops       []trail      // each of one step
	taken       []string
	values      op       // nil if target cannot hold them
	demoted     []source // old fields that are declared, and join them
}

func (c *checker) leftovers(old, target *schema.Type, p place) *leftovers {
	l := &leftovers{old: old, target: target}
	if old.Rest == nil {
		return l
	}
	for s, at := range p.inOld() {
		for _, d := range s.drops {
			if len(d.old) == len(at)+1 && d.old.passes(at) && couldBeUndeclared(old, d.old[len(at)]) {
				d.settled, l.drops = true, append(l.drops, d.old[len(at):])
			}
		}
	}
	if target != nil && target.Rest != nil && target.Format == old.Format {
		l.values = c.ifItFollows(old.Rest.Elem, target.Rest.Elem, p)
	}
	return l
}

// couldBeUndeclared reports whether a name or a pattern may match an undeclared field. Protobuf knows those by number.
func couldBeUndeclared(t *schema.Type, name string) bool {
	return t.Rest != nil && t.FieldIndex(name) < 0 && trail{name}.isField() && (t.Format != schema.Protobuf || strings.Trim(name, "0123456789*?") == "")
}

// dropsUndeclared reports whether a drop names an undeclared field, and warns if that looks like a slip.
func (c *checker) dropsUndeclared(d *declaration, root *schema.Type) bool {
	if len(d.old) == 0 {
		return false
	}
	name := d.old[len(d.old)-1]
	owner, err := d.old[:len(d.old)-1].find(root, "")
	if err != nil || !couldBeUndeclared(owner.Sole(), name) {
		return false
	}
	if near, ok := spell.Closest(name, owner.Sole().FieldNames()); ok {
		c.Warnings = append(c.Warnings, Problem{d.key, fmt.Sprintf("%s does not declare %s, so it is dropped only where an event has it; did you mean %s?", c.From.Name, d.old, near)})
	}
	return true
}

// ifItFollows is value for data that may never come, so that what does not follow rejects records and not the plan.
func (c *checker) ifItFollows(old, target *schema.Type, p place) op {
	sound := len(c.problems)
	o := c.value(old, target, place{old: p.old, new: p.new, loose: true})
	if len(c.problems) > sound {
		c.problems = c.problems[:sound]
		return refuse{old, target}
	}
	return o
}

// noteSources finds the undeclared fields that new ones adopt, or that a set replaces.
func (l *leftovers) noteSources(b *build, p place) {
	for i, f := range b.fields {
		name := b.t.Fields[i].Name
		_, adopted := f.op.(*adopt)
		if _, set := p.then(nil, name).filling(sets); (adopted || set != nil) && l.old.Format != schema.Protobuf {
			l.taken = append(l.taken, name)
		}
	}
}

// carried appends the names and values to keep.
func (l *leftovers) carried(kept []codec.Node, x *Executor, in codec.Node) ([]codec.Node, error) {
	for _, source := range l.demoted {
		if f, old := &l.old.Fields[source.from], x.Doc.Child(in, source.from); !codec.IsAbsent(f.Type, old) {
			n, err := source.op.run(x, old)
			if err != nil {
				return nil, codec.InField(err, f.Name)
			}
			name := codec.Text(&x.Doc, f.Name)
			name.Start, name.End = old.Start, old.Start
			kept = append(kept, name, n)
		}
	}
	for rest := x.Doc.Rest(l.old, in); len(rest) > 0; rest = rest[2:] {
		name := x.Doc.Text(rest[0])
		if slices.Contains(l.taken, string(name)) || slices.ContainsFunc(l.drops, func(d trail) bool { return d.is(trail{string(name)}) }) {
			continue
		}
		var n codec.Node
		var err error
		switch {
		case l.values == nil:
			err = errors.New("the old version does not declare the field, and the new one has no place for it; list it in drop")
		case l.target.Declares(name):
			err = errors.New("the old version does not declare the field, and the new one fills it from elsewhere; list it in drop")
		default:
			n, err = l.values.run(x, rest[1])
		}
		if err != nil {
			return nil, codec.InField(err, string(name))
		}
		kept = append(kept, rest[0], n)
	}
	return kept, nil
}

// run makes leftovers the check for a record that is not carried.
func (l *leftovers) run(x *Executor, in codec.Node) (codec.Node, error) {
	_, err := l.carried(nil, x, in)
	return in, err
}

// rebuild is build for a record whose fields may be undeclared, and in any order.
type rebuild struct {
	*build
	places []int // for each new field, the old one in whose place it stands, or whole
	rest   *leftovers
}

func (r *rebuild) run(x *Executor, in codec.Node) (codec.Node, error) {
	n, err := r.build.run(x, in)
	if err != nil {
		return n, err
	}
	for i, fields := 0, x.Doc.Children(n); i < len(fields) && r.t.Format == schema.JSON; i++ {
		if f := &fields[i]; f.Start == f.End && r.places[i] != whole {
			f.Start = x.Doc.Child(in, r.places[i]).Start
			f.End = f.Start
		}
	}
	var few [16]codec.Node
	kept, err := r.rest.carried(few[:0], x, in)
	return x.Doc.WithRest(n, kept), err
}

// adopts reports whether a new field takes the undeclared one of its name, in
// the events that have it. That is no source for a required field, unless the
// old schema names no field at all.
func adopts(old *schema.Type, f *schema.Field, p place) bool {
	return old.Format == schema.JSON && old.Rest != nil && (f.Default != nil || old.Shapeless()) &&
		old.FieldIndex(f.Name) < 0 && !p.then(trail{f.Name}).givenUp()
}

type adopt struct {
	old           *schema.Type
	name          string
	op, otherwise op
}

func (c *checker) adopt(old *schema.Type, f *schema.Field, p place) op {
	if f.Default != nil {
		c.Defaulted = append(c.Defaulted, p.new.String())
	}
	absent := &schema.Type{Kind: schema.Absent, Format: old.Format}
	return &adopt{old, f.Name, c.ifItFollows(old.Rest.Elem, f.Type, p), nothing(absent, f.Type, p.filled(f))}
}

func (a *adopt) run(x *Executor, in codec.Node) (codec.Node, error) {
	if n, ok := x.Doc.Undeclared(a.old, in, a.name); ok {
		return a.op.run(x, n)
	}
	return a.otherwise.run(x, in)
}
