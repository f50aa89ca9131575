package migrate

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// renamed fetches a field from the old record at hand, of type old, if it is
// in there, and otherwise from the scope that declares the rename.
func (c *checker) renamed(s *scope, d *declaration, old, target *schema.Type, p place) source {
	d.settled = true
	if !d.old.isIn(s.self) {
		return source{whole, refuse{old, target}} // verify has reported it
	}
	from := p
	from.old = s.old.then(d.old...)
	rest, near := from.old.below(p.old)
	if !near {
		rest, old = d.old, s.self
	}
	if slices.Contains(rest, expr.Each) {
		c.fault(d, "%s stands for many values, and %s for one; use set with an expression over the list or map", d.old, d.new)
		return source{whole, refuse{old, target}}
	}
	o := c.fetch(old, rest, target, from)
	if !near {
		c.warnOfNoPlace(s, d, p)
		o = ascend{p.depth - s.depth, o}
	}
	if direct, ok := o.(descend); ok {
		return source{direct.field, direct.op}
	}
	return source{whole, o}
}

// fetch follows rest down from a value of type old. A null or an absent value on the way makes the result so.
func (c *checker) fetch(old *schema.Type, rest trail, target *schema.Type, p place) op {
	if len(rest) == 0 {
		return c.value(old, target, p)
	}
	if old.Kind != schema.Union {
		i := old.FieldIndex(rest[0])
		return descend{i, c.fetch(old.Fields[i].Type, rest[1:], target, p)}
	}
	b := make(branch, len(old.Branches))
	for i, each := range old.Branches {
		switch {
		case !each.Void():
			b[i] = c.fetch(each, rest, target, p)
		case each.Kind == schema.Null && target.NullBranch() >= 0:
			b[i] = void(target, target.NullBranch())
		case each.Kind != schema.Opaque && target.Optional():
			b[i] = void(target, 0)
		default:
			b[i] = nothing(each, target, p)
		}
	}
	return b
}

// warnOfNoPlace finds a rename into a record that some events do not have.
func (c *checker) warnOfNoPlace(s *scope, d *declaration, p place) {
	at, _ := p.old.below(s.old)
	for i := range at {
		holder := at[:i+1]
		_, holdsSource := d.old.below(holder)
		t, _ := holder.find(s.self, "")
		if holdsSource || t == nil || t.NullBranch() < 0 && !t.Optional() && t.Elem == nil {
			continue
		}
		state := "null"
		if t.Sole().Elem != nil {
			state = "empty"
		} else if t.Optional() {
			state = "absent"
		}
		c.Warnings = append(c.Warnings, Problem{d.key, fmt.Sprintf("%s is lost where %s is %s; to keep it there too, build what holds it with a set", d.old, holder, state)})
		return
	}
}
