package migrate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// The values of Suggestion.Key, besides Set.
const (
	Rename = "rename"
	Drop   = "drop"
)

// A Suggestion is one declaration that a migration seems to need.
type Suggestion struct {
	Within string // the path or the type's name that it stands under, if any
	Key    string // rename, set or drop
	Path   string // old, but for a set
	Value  string // a rename's new path, or a set's expression
	Why    string
	// Open means that the schemas cannot settle it, so that its Value is only a place to start.
	Open bool

	old, new trail // from the root; nil under a type's name, or where there is none
	verbatim bool  // the value stays as it is
}

// Propose compares two sides. It returns the declarations that seem to be needed, and the
// new paths that need none because they have a default.
func Propose(from, to Side) (suggestions []Suggestion, defaulted []string) {
	p := &proposer{from: from, to: to, uses: map[*schema.Type]int{from.Type: 1}, entered: map[[2]*schema.Type]bool{}}
	for _, t := range from.Type.Reachable() {
		for _, part := range t.Parts() {
			for _, choice := range part.Choices() {
				if t.Kind != schema.Union {
					p.uses[choice]++
				}
			}
		}
	}
	if !p.inside(from.Type, to.Type, spot{rooted: true}) {
		p.set(spot{}, from.Type, to.Type, "")
	}
	return p.suggestions, p.defaulted
}

type proposer struct {
	from, to    Side
	uses        map[*schema.Type]int // in the old type
	entered     map[[2]*schema.Type]bool
	suggestions []Suggestion
	defaulted   []string
}

// A spot is a place in both values, from the scope that declarations there would stand in.
type spot struct {
	within           string
	old, new         trail
	oldRoot, newRoot trail // of the scope
	rooted           bool  // those lead from the event, and not from a type
}

func (s spot) then(old, target string) spot {
	s.old, s.new = s.old.then(old), s.new.then(target)
	return s
}

func (p *proposer) suggest(s spot, suggestion Suggestion) {
	if suggestion.Within = s.within; s.rooted && s.old != nil {
		suggestion.old, suggestion.new = s.oldRoot.then(s.old...), s.newRoot.then(s.new...)
	}
	p.suggestions = append(p.suggestions, suggestion)
}

// inside proposes what the parts of a value need. It reports false if the value needs a set as a whole.
func (p *proposer) inside(old, target *schema.Type, s spot) bool {
	o, n := old.Sole(), target.Sole()
	switch {
	case schema.Same(old, target):
	case isStructure(o) && isStructure(n):
		if o.Name != "" && p.uses[o] > 1 {
			s = spot{within: p.nameOf(o)}
		}
		p.record(o, n, s)
	case o.Elem != nil && o.Kind == n.Kind && s.rooted && (isStructure(o.Elem.Sole()) || o.Elem.Sole().Kind == schema.Union):
		oldRoot, newRoot := s.oldRoot.then(s.old...).then(expr.Each), s.newRoot.then(s.new...).then(expr.Each)
		return p.inside(o.Elem, n.Elem, spot{within: oldRoot.String(), oldRoot: oldRoot, newRoot: newRoot, rooted: true})
	case o.Kind == schema.Union || n.Kind == schema.Union || (o.Elem != nil && o.Kind == n.Kind):
		if o.Elem != nil {
			o, n = o.Elem, n.Elem
		}
		named := false
		for _, branch := range o.Choices() {
			if i := schema.Namesake(branch, o.Choices(), n.Choices()); i >= 0 && branch.Name != "" && isStructure(branch) && isStructure(n.Choices()[i]) {
				named = true
				p.record(branch, n.Choices()[i], spot{within: p.nameOf(branch)})
			}
		}
		return named || follows(old, target)
	default:
		return follows(old, target)
	}
	return true
}

func isStructure(t *schema.Type) bool { return t.Kind == schema.Record && t.Logical == schema.Plain }

func follows(old, target *schema.Type) bool {
	step, _ := Check(Side{Type: old}, Side{Type: target}, Changes{})
	return step != nil
}

// nameOf returns the short name, unless another type has that too.
func (p *proposer) nameOf(t *schema.Type) string {
	if slices.ContainsFunc(p.from.Type.Reachable(), func(o *schema.Type) bool { return o.Name != t.Name && o.ShortName() == t.ShortName() }) {
		return t.Name
	}
	return t.ShortName()
}

func (p *proposer) record(old, target *schema.Type, s spot) {
	pair := [2]*schema.Type{old, target}
	if p.entered[pair] {
		return
	}
	p.entered[pair] = true
	if s.rooted { // a type with no name needs its declarations at each of its paths
		defer delete(p.entered, pair)
	}
	matches := make([]int, len(target.Fields))
	for i := range target.Fields {
		matches[i] = matching(old, target, &target.Fields[i], place{})
	}
	guesses := guessMatches(old, target, matches)
	for i, f := range target.Fields {
		if matches[i] == whole {
			p.orphan(&f, s)
			continue
		}
		was := old.Fields[matches[i]]
		here := s.then(was.Name, f.Name)
		switch {
		case !p.inside(was.Type, f.Type, here):
			p.set(here, was.Type, f.Type, was.Name)
		case guesses[i] != "" && changesUnit(&was, &f):
			why := fmt.Sprintf("a guess: this was %s, whose name suggests another unit", was.Name)
			p.suggest(here, Suggestion{Key: Set, Path: here.new.String(), Value: here.read(), Why: why, Open: true})
		case guesses[i] != "":
			p.suggest(here, Suggestion{Key: Rename, Path: here.old.String(), Value: here.new.String(), Why: guesses[i], verbatim: schema.Same(was.Type, f.Type)})
		}
	}
	for i, f := range old.Fields {
		if !slices.Contains(matches, i) {
			why := fmt.Sprintf("%s, and %s has no place for it", f.Type, p.to.Name)
			p.suggest(spot{within: s.within}, Suggestion{Key: Drop, Path: s.old.then(f.Name).String(), Why: why, Open: true})
		}
	}
}

func (p *proposer) orphan(f *schema.Field, s spot) {
	path := s.new.then(f.Name)
	switch {
	case f.Default == nil:
		why := fmt.Sprintf("%s; it is new, and has no default", f.Type)
		p.suggest(spot{within: s.within}, Suggestion{Key: Set, Path: path.String(), Value: blank(f.Type), Why: why, Open: true})
	case s.rooted:
		p.defaulted = append(p.defaulted, s.newRoot.then(path...).String())
	default:
		p.defaulted = append(p.defaulted, s.within+"."+path.String())
	}
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// read returns the expression for the old value.
func (s spot) read() string {
	read := expr.Event
	if s.within != "" {
		read = expr.Self
	}
	for _, step := range s.old {
		if !identifier.MatchString(step) || slices.Contains([]string{"in", "null", "true", "false"}, step) {
			step = "`" + step + "`"
		}
		read += "." + step
	}
	return read
}

func (p *proposer) set(s spot, old, target *schema.Type, name string) {
	read := s.read()
	value := conversion(read, old.Sole(), target.Sole())
	if value != read && old.Optional() && target.Optional() {
		value = fmt.Sprintf("has(%s) ? optional.of(%s) : optional.none()", read, value)
	} else if value != read && old.NullBranch() >= 0 && target.NullBranch() >= 0 {
		value = fmt.Sprintf("%s == null ? null : %s", read, value)
	}
	why := fmt.Sprintf("%s was %s, and this is %s", cmp.Or(name, "the event"), old, target)
	if symbols := target.Sole().Symbols; target.Sole().Kind == schema.Enum {
		why += fmt.Sprintf(" (%.60s)", strings.Join(symbols, ", "))
	}
	p.suggest(s, Suggestion{Key: Set, Path: s.new.String(), Value: value, Why: why, Open: true})
}
