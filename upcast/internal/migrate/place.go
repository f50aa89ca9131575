package migrate

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A scope is a block, opened on one old value.
type scope struct {
	*block
	self     *schema.Type
	env      *expr.Env
	resolved []expr.Read // the block's reads, in self
	old, new trail       // where it was opened
	depth    int         // how many scopes were open then, itself included
}

// A place is where the checker stands, in the old value and in the new.
type place struct {
	old, new trail
	scopes   []*scope       // innermost last
	depth    int            // how many are open, counting those that have been left out of scopes
	byName   []*declaration // the withins that apply wherever their type occurs
	// loose is set inside a record that an expression passes on. No path of
	// the plan leads there, so only a within can speak of it.
	loose bool
	unset *schema.Value // the default of the new field here, if that is what this is
}

func (p place) filled(f *schema.Field) place {
	p.unset = f.Default
	return p
}

func (p place) then(old trail, target ...string) place {
	p.old, p.new, p.unset = p.old.then(old...), p.new.then(target...), nil
	return p
}

// inOld yields each scope that the old trail lies in, with the trail from there. Inner ones come first.
func (p place) inOld() iter.Seq2[*scope, trail] {
	return p.relative(func(s *scope) (trail, bool) { return p.old.below(s.old) })
}

// inNew is inOld for the new trail.
func (p place) inNew() iter.Seq2[*scope, trail] {
	return p.relative(func(s *scope) (trail, bool) { return p.new.below(s.new) })
}

func (p place) relative(below func(*scope) (trail, bool)) iter.Seq2[*scope, trail] {
	return func(yield func(*scope, trail) bool) {
		for _, s := range slices.Backward(p.scopes) {
			if rest, ok := below(s); ok && !yield(s, rest) {
				return
			}
		}
	}
}

// speaksOfOld reports whether the scope mentions anything at or under t in the old value.
func (s *scope) speaksOfOld(t trail) bool {
	return slices.ContainsFunc(slices.Concat(s.renames, s.drops, s.withins), func(d *declaration) bool { return d.old.passes(t) }) ||
		slices.ContainsFunc(s.resolved, func(r expr.Read) bool { return trail(r.Path).passes(t) })
}

// speaksOfNew is speaksOfOld for the new value.
func (b *block) speaksOfNew(t trail) bool {
	return slices.ContainsFunc(slices.Concat(b.renames, b.sets, b.withins), func(d *declaration) bool { return d.new.passes(t) })
}

// narrowed leaves out the scopes that have nothing more to say. Its key is the
// same for places that must get the same op. Declared paths are finite, so a
// recursive type comes back to a key that it has had.
func (p place) narrowed() (narrow place, key string) {
	var b strings.Builder
	narrow = p
	narrow.scopes = nil
	for _, s := range p.scopes {
		old, inOld := p.old.below(s.old)
		target, inNew := p.new.below(s.new)
		if inOld && s.speaksOfOld(old) || inNew && s.speaksOfNew(target) {
			narrow.scopes = append(narrow.scopes, s)
			fmt.Fprintf(&b, "%p %p %d %t %q %t %q;", s.block, s.self, p.depth-s.depth, inOld, old, inNew, target)
		}
	}
	for _, d := range p.byName {
		fmt.Fprintf(&b, "%p;", d)
	}
	return narrow, b.String()
}

// filling returns the first of a scope's sets or renames whose target is here.
func (p place) filling(list func(*block) []*declaration) (*scope, *declaration) {
	for s, at := range p.inNew() {
		for _, d := range list(s.block) {
			if d.new != nil && slices.Equal(d.new, at) {
				return s, d
			}
		}
	}
	return nil, nil
}

func sets(b *block) []*declaration    { return b.sets }
func renames(b *block) []*declaration { return b.renames }

// fillsInside reports whether a set or a rename aims at something under here.
func (p place) fillsInside() bool {
	for s, at := range p.inNew() {
		if slices.ContainsFunc(slices.Concat(s.sets, s.renames), func(d *declaration) bool { return len(d.new) > len(at) && d.new.passes(at) }) {
			return true
		}
	}
	return false
}

// withinsAt returns the withins to open on a pair of types that are not unions.
// Those by name come first, so that one by path, being more exact, has the last word.
func (p place) withinsAt(old, target *schema.Type) []*declaration {
	var found []*declaration
	for _, d := range p.byName {
		if d.names(old) || d.names(target) {
			found = append(found, d)
		}
	}
	for _, s := range p.scopes {
		inOld, okOld := p.old.below(s.old)
		inNew, okNew := p.new.below(s.new)
		for _, d := range s.withins {
			// A path is the old one if there is such, and else the new one.
			isOld := d.old.isIn(s.self)
			if (isOld && okOld && slices.Equal(d.old, inOld) || !isOld && okNew && slices.Equal(d.new, inNew)) && !slices.Contains(found, d) {
				found = append(found, d)
			}
		}
	}
	return found
}

// holdsNamed reports whether a within by name applies anywhere in t.
func (p place) holdsNamed(t *schema.Type) bool {
	return slices.ContainsFunc(p.byName, func(d *declaration) bool { return slices.ContainsFunc(t.Reachable(), d.names) })
}
