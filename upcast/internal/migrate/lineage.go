package migrate

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// The values of Origin.How.
const (
	Same      = "same"
	Renamed   = "renamed"
	Converted = "converted"
	Set       = "set"
	Default   = "default"
)

// An Origin says where a field comes from, over a chain of Steps.
type Origin struct {
	Field  string `json:"field"`
	How    string `json:"how"`
	From   string `json:"from,omitempty"`   // the old path, unless it is set or a default
	Detail string `json:"detail,omitempty"` // the expression, the default as JSON, or the two types
	Step   string `json:"step,omitempty"`   // the version that a set or a default first fills it in
}

// A note is the checker's word on one new value. A part with no note goes as what holds it does.
type note struct {
	how      string // Same stands for all that has an old path
	old, new trail
	detail   string
}

// maxNotes bounds the copies for types that each hold several of the next.
const maxNotes = 100_000

// noteField is given the source that was found for a field, and the old field that matches it.
func (c *checker) noteField(old *schema.Type, f *schema.Field, match int, p place) {
	here := p.then(nil, f.Name)
	n := note{how: Same, new: here.new}
	var was *schema.Type
	s, rename := here.filling(renames)
	_, set := here.filling(sets)
	switch {
	case p.loose || set != nil:
		return
	case rename != nil:
		n.old = s.old.then(rename.old...)
		was, _ = rename.old.find(s.self, "")
	case c.marker(old, here) != whole:
		n.how, n.detail = Set, "the new version's label"
	case match != whole:
		n.old, was = p.old.then(old.Fields[match].Name), old.Fields[match].Type
	case here.fillsInside():
		return
	default:
		var d codec.Doc
		if n.how = Default; f.Default != nil && !f.Type.Optional() {
			n.detail = string(d.Show(nil, f.Type, d.Put(f.Type, f.Default)))
		}
	}
	if was != nil && !schema.Same(was, f.Type) && was.String() != f.Type.String() {
		n.detail = was.String() + " to " + f.Type.String()
	}
	c.notes = append(c.notes, n)
}

func (c *checker) noteSet(p place, source string) {
	if !p.loose {
		c.notes = append(c.notes, note{how: Set, new: p.new, detail: source})
	}
}

// A visit is the notes that a situation gave when it was first met.
type visit struct {
	at    place
	notes []note
}

func (c *checker) noteVisit(here situation, p place, since int) {
	c.visits[here] = visit{p, slices.Clip(c.notes[since:])}
}

// noteAgain repeats them for another place that gets the same op.
func (c *checker) noteAgain(here situation, p place) {
	first := c.visits[here]
	for _, n := range first.notes {
		if p.loose || len(c.notes) >= maxNotes {
			return
		}
		rest, _ := n.new.below(first.at.new)
		n.new = p.new.then(rest...)
		if rest, inside := n.old.below(first.at.old); inside {
			n.old = p.old.then(rest...)
		}
		c.notes = append(c.notes, n)
	}
}

// A ledger is a Step's notes by their new paths.
type ledger struct {
	label  string
	notes  map[string]note
	parted map[string]bool // the values that have notes inside
}

// Trace says where each field of target comes from, if values pass through steps on their
// way to it. A record of which all goes alike is one field.
func Trace(steps []*Step, target *schema.Type) []Origin {
	var t tracer
	for _, step := range slices.Backward(steps) {
		l := ledger{label: step.To.Label, notes: map[string]note{}, parted: map[string]bool{}}
		for _, n := range step.notes {
			l.notes[n.new.String()] = n
			for i := range n.new {
				l.parted[n.new[:i].String()] = true
			}
		}
		t.ledgers = append(t.ledgers, l)
	}
	if whole, parted := t.trace(nil); !parted && (whole.How != Same || target.Sole().Kind != schema.Record) {
		return []Origin{whole}
	}
	t.enter(target, nil)
	return t.origins
}

type tracer struct {
	ledgers []ledger // the last step's first
	origins []Origin
}

func (t *tracer) enter(holder *schema.Type, at trail) {
	var seen []string
	visit := func(step string, part *schema.Type) {
		if slices.Contains(seen, step) { // in another branch of a union
			return
		}
		seen = append(seen, step)
		if origin, parted := t.trace(at.then(step)); parted {
			t.enter(part, at.then(step))
		} else {
			t.origins = append(t.origins, origin)
		}
	}
	for _, choice := range holder.Choices() {
		if choice.Elem != nil {
			visit(expr.Each, choice.Elem)
		}
		for _, f := range choice.Fields {
			visit(f.Name, f.Type)
		}
	}
}

// trace follows a path back, and reports whether the parts of its value go different ways.
func (t *tracer) trace(path trail) (o Origin, parted bool) {
	o = Origin{Field: path.String(), How: Same}
	for _, l := range t.ledgers {
		parted = parted || l.parted[path.String()]
		n, depth := note{}, len(path)
		for ; depth >= 0 && n.how == ""; depth-- {
			n = l.notes[path[:depth].String()]
		}
		rest := path[depth+1:]
		switch n.how {
		case "":
			continue
		case Set, Default:
			if o.How, o.Detail, o.Step = n.how, n.detail, l.label; len(rest) > 0 {
				o.Detail += ", its " + rest.String()
			}
			return o, parted
		}
		if n.detail != "" && len(rest) == 0 {
			if o.Detail != "" {
				n.detail += ", then " + o.Detail
			}
			o.How, o.Detail = Converted, n.detail
		}
		path = n.old.then(rest...)
	}
	if o.From = path.String(); o.How == Same && o.From != o.Field {
		o.How = Renamed
	}
	return o, parted
}
