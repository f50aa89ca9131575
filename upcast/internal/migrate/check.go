// Package migrate checks declared changes against two types, which gives a
// tree of operations, and runs that tree. It knows no format.
package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Side is the type before a Step, or after it.
type Side struct {
	Name string // for messages, such as "version 2"
	Type *schema.Type
	// Marker is the path of the field in which a value names its version, if any, and Label is that name.
	Marker []string
	Label  string
}

func (s Side) describe(t *schema.Type) string {
	if t == s.Type {
		return s.Name
	}
	return fmt.Sprintf("%s of %s", t, s.Name)
}

// A Step is a checked migration. A repair is a Step between equal Sides.
type Step struct {
	From, To Side
	// Lost lists the old paths that are not carried over, and Defaulted the
	// new ones that get their default.
	Lost, Defaulted []string
	Warnings        []Problem
	Flows           []Flow

	root  op
	notes []note
	call  *Func
	reads []trail // of call
}

// A Problem is a fault in the declarations of a Step.
type Problem struct {
	Key     []string // the declaration at fault, such as {"set", "total"}; empty if one is missing
	Message string
}

type checker struct {
	*Step
	top      *block
	problems []Problem
	ops      map[situation]*recur
	visits   map[situation]visit
	passed   map[*schema.Type]bool    // the old types that expressions pass on whole
	paired   map[[2]*schema.Type]bool // those that flowsWithin has seen
}

type situation struct {
	old, new *schema.Type
	place    string
	unset    *schema.Value // the default of the field, if old may need it
}

// Check makes the Step from one side to the other, or says all that prevents it.
func Check(from, to Side, changes Changes) (*Step, []Problem) {
	c := &checker{
		Step: &Step{From: from, To: to}, top: &block{}, ops: map[situation]*recur{}, visits: map[situation]visit{},
		passed: map[*schema.Type]bool{}, paired: map[[2]*schema.Type]bool{},
	}
	c.parse(c.withFunc(changes), nil, c.top)
	p := c.open(place{}, c.top, from.Type, to.Type)
	c.releaseMarker()
	c.root = enter{c.value(from.Type, to.Type, p)}
	// A mistake can hide other declarations from the checker, so only a sound step has idle ones.
	if len(c.problems) == 0 {
		c.reportIdle(c.top)
	}
	if len(c.problems) > 0 {
		return nil, c.problems
	}
	return c.Step, nil
}

func (c *checker) report(key []string, format string, args ...any) {
	p := Problem{Key: key, Message: fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(c.problems, func(q Problem) bool { return q.Message == p.Message && slices.Equal(q.Key, p.Key) }) {
		c.problems = append(c.problems, p)
	}
}

func (c *checker) fault(d *declaration, format string, args ...any) {
	d.settled = true
	c.report(d.key, format, args...)
}

func (c *checker) open(p place, b *block, old, target *schema.Type) place {
	c.verify(b, old, target)
	env := expr.NewEnv(c.From.Type, old)
	if b == c.top {
		env = expr.NewEnv(old, nil)
	}
	p.depth++
	s := &scope{block: b, self: old, env: env, old: p.old, new: p.new, depth: p.depth}
	for _, read := range b.reads {
		s.resolved = append(s.resolved, read.In(old))
	}
	p.scopes = append(slices.Clip(p.scopes), s)
	for _, d := range b.withins {
		if !slices.Contains(p.byName, d) {
			p.byName = append(slices.Clip(p.byName), d)
		}
	}
	return p
}

// value gives the op that turns a value of old into one of target.
func (c *checker) value(old, target *schema.Type, p place) op {
	if o := c.replace(old, target, p); o != nil {
		return o
	}
	c.flows(Flow{From: p.old.name(), To: p.new.name()})
	p, key := p.narrowed()
	if len(p.scopes) == 0 && !p.holdsNamed(old) && !p.holdsNamed(target) && schema.Same(old, target) {
		c.flowsWithin(old, target)
		return carry{}
	}
	here := situation{old: old, new: target, place: key}
	if old.Optional() {
		here.unset = p.unset
	}
	if known := c.ops[here]; known != nil {
		c.noteAgain(here, p)
		if known.op != nil {
			return known.op
		}
		return known
	}
	self := &recur{}
	c.ops[here] = self
	defer c.noteVisit(here, p, len(c.notes))
	switch {
	case old.Kind == schema.Union:
		self.op = c.fromUnion(old, target, p)
	case target.Kind == schema.Union:
		self.op = c.fromUnion(&schema.Type{Kind: schema.Union, Format: old.Format, Branches: []*schema.Type{old}}, target, p)
		if branches, ok := self.op.(branch); ok {
			self.op = branches[0]
		} else {
			self.op = enclose{0, self.op}
		}
	default:
		self.op = c.scoped(old, target, p, p.withinsAt(old, target))
	}
	return self.op
}

// scoped opens the given withins, and then resolves two types that are not unions.
func (c *checker) scoped(old, target *schema.Type, p place, withins []*declaration) op {
	if len(withins) == 0 {
		return c.shape(old, target, p)
	}
	withins[0].settled = true
	inner := c.scoped(old, target, c.open(p, withins[0].inner, old, target), withins[1:])
	if isCarry(inner) {
		return inner
	}
	return enter{inner}
}

func (c *checker) shape(old, target *schema.Type, p place) op {
	if o := c.replace(old, target, p); o != nil {
		return o
	}
	switch {
	case old.Kind == schema.Record && target.Kind == schema.Record && (old.Logical == target.Logical || min(old.Logical, target.Logical) == schema.Plain):
		return c.record(old, target, p)
	case isObject(old, target) && old.Kind == schema.Map:
		return gather{c.record(&schema.Type{Kind: schema.Record, Format: old.Format, Rest: old}, target, p)}
	case isObject(old, target):
		return c.spread(old, target, p)
	case old.Kind != schema.Record && target.Kind == schema.Record && p.fillsInside():
		return guarded(c.account(old, p, ""), c.fresh(old, target, p))
	case old.Elem != nil && old.Kind == target.Kind:
		inner := c.value(old.Elem, target.Elem, p.then(trail{expr.Each}, expr.Each))
		switch {
		case !schema.SameLayout(old, target) && target.Key != nil:
			return guarded(checkKeys(target.Key), each{old, inner})
		case isCarry(inner) && schema.SameLayout(old, target):
			return inner
		}
		return each{old, inner}
	}
	if o := scalar(old, target); o != nil {
		return o
	}
	return c.mismatch(old, target, p)
}

func (c *checker) mismatch(old, target *schema.Type, p place) op {
	what, advice := p.new.String(), fmt.Sprintf("say how with set: {%s: ...}", p.new.quoted())
	if len(p.new) == 0 {
		what = "the event"
	}
	if p.loose {
		advice = "say how with set, under within and the name of the type that holds it"
	}
	c.report(nil, "%s is %s in %s and %s in %s, which does not follow by itself; %s", what, old, c.From.Name, target, c.To.Name, advice)
	return refuse{old, target}
}

func (c *checker) evaluate(s *scope, d *declaration, field *schema.Field, p place) op {
	d.settled = true
	c.flowsThrough(s, d.source, field.Type, p)
	if o := c.written(d, field); o != nil {
		c.noteSet(p, "func "+c.call.Name+"("+strings.Join(c.call.Reads, ", ")+")")
		return o
	}
	c.noteSet(p, d.source)
	e := &evaluate{field: field, carries: carriers{}}
	// A within that sets its whole value must not start again on what it passes on.
	byName := slices.DeleteFunc(slices.Clone(p.byName), func(w *declaration) bool { return len(d.new) == 0 && w.inner == s.block })
	var err error
	e.program, err = s.env.Filler(d.source, field, func(from, to *schema.Type) {
		for _, t := range from.Reachable() {
			c.passed[t] = true
		}
		loose := place{old: trail{from.ShortName()}, new: trail{to.ShortName()}, byName: byName, loose: true}
		e.carries[[2]*schema.Type{from, to}] = c.value(from, to, loose)
	})
	if err != nil {
		c.fault(d, "%v", err)
	}
	return ascend{p.depth - s.depth, e}
}
