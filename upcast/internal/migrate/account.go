package migrate

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// account demands that the old value here, which is not carried over, be
// renamed, read or dropped, either whole or part by part. Advice may be empty.
// It returns the op, or nil, that demands the same of the value's undeclared fields.
func (c *checker) account(old *schema.Type, p place, advice string) op {
	t := old.Sole()
	renamed, accounted, inside := p.fate(t)
	if !renamed {
		c.Lost = append(c.Lost, p.old.String())
	}
	switch {
	case renamed, accounted:
	case inside && t.Kind == schema.Record:
		var checks all
		for i := range t.Fields {
			checks = checks.with(c.accountField(t, i, nil, p))
		}
		if t.Rest != nil {
			checks = checks.with(c.leftovers(t, nil, p))
		}
		return whereItHolds(old, checks.op())
	case inside && t.Elem != nil:
		if check := c.account(t.Elem, p.then(trail{expr.Each}), advice); check != nil {
			return whereItHolds(old, each{t, check})
		}
	case advice == "":
		c.report(nil, "%s of %s would be lost; rename it, read it in a set, or declare drop: [%s]", p.old, c.From.Name, p.old.quoted())
	default:
		c.report(nil, "%s of %s would be lost; %s", p.old, c.From.Name, advice)
	}
	return nil
}

// accountField is account for field i of the old record here. Heirs are the
// new fields that it may have been meant for.
func (c *checker) accountField(owner *schema.Type, i int, heirs []string, p place) op {
	f, advice := &owner.Fields[i], ""
	if f.Unlisted && p.loose {
		return nil // the marker of an event that has gone into an envelope
	}
	p = p.then(trail{f.Name})
	if p.loose {
		advice = fmt.Sprintf("declare within: {%s: {drop: [%s]}}, or rename it there", owner.ShortName(), f.Name)
	} else if near, ok := spell.Closest(f.Name, heirs); ok {
		advice = fmt.Sprintf("declare rename: {%s: %s}, or declare drop: [%[1]s]", p.old.quoted(), p.new.then(near).quoted())
	}
	if check := c.account(f.Type, p, advice); check != nil {
		return descend{i, named{f.Name, check}}
	}
	return nil
}

// takenApart reports whether the old value here holds records of which a part
// is used. A value that a set merely replaces is lost on purpose, but the other
// parts of such records would be lost by oversight.
func (p place) takenApart(t *schema.Type) bool {
	t = t.Sole()
	_, accounted, inside := p.fate(t)
	if !inside || accounted {
		return false
	}
	return t.Kind == schema.Record || t.Elem != nil && p.then(trail{expr.Each}).takenApart(t.Elem)
}

// fate says what the declarations do with the old value here, of type t: rename
// it, drop or read it, or speak of something inside it.
func (p place) fate(t *schema.Type) (renamed, accounted, inside bool) {
	var measured, entered bool
	for s, at := range p.inOld() {
		renamed = renamed || slices.ContainsFunc(s.renames, func(d *declaration) bool { return slices.Equal(d.old, at) })
		for _, d := range s.drops {
			if d.old.is(at) {
				d.settled, accounted = true, true
			}
		}
		for _, r := range s.resolved {
			switch rest, ok := trail(r.Path).below(at); {
			case len(r.Path) == 0 && len(at) == 1:
				accounted = accounted || r.Extent == expr.Whole
			case ok && len(rest) == 0:
				accounted = accounted || r.Extent == expr.Whole || t.Kind < schema.Array
				measured = measured || r.Extent == expr.Size
			case ok:
				entered = true
			}
		}
		inside = inside || s.speaksOfOld(at)
	}
	// A list that is only counted is read. Nothing is carried into a union of
	// several types by path, so a read of any part stands for it.
	return renamed, accounted || measured && !entered || inside && t.Kind == schema.Union, inside
}
