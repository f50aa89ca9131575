package migrate

import (
	"cmp"
	"fmt"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Reach parses a path, and returns its steps and the types that it leads to: one for
// each way through the unions before its end.
func Reach(side Side, path string) (steps []string, ends []*schema.Type, err error) {
	t, err := parseTrail(path)
	if err != nil {
		return nil, nil, err
	}
	ends = []*schema.Type{side.Type}
	for _, step := range t {
		var next []*schema.Type
		for _, at := range ends {
			for _, choice := range at.Choices() {
				if inner := into(choice, step); inner != nil {
					next = append(next, inner)
				}
			}
		}
		ends = next
	}
	if ends == nil {
		_, err = t.find(side.Type, side.Name)
	}
	return t, ends, err
}

// into returns the type that one step leads to, or nil.
func into(t *schema.Type, step string) *schema.Type {
	if i := t.FieldIndex(step); i >= 0 {
		return t.Fields[i].Type
	} else if step == expr.Each {
		return t.Elem
	}
	return nil
}

// A Mask gives the value that takes the place of n, which is of type t.
type Mask func(d *codec.Doc, t *schema.Type, n codec.Node) (codec.Node, error)

// Masking returns the Step within one type that masks whatever steps, which are from
// Reach, lead to: also in a branch of a union that does not declare it. All else is carried.
func Masking(side Side, steps []string, mask Mask) *Step {
	return &Step{From: side, To: side, root: masking(side.Type, steps, mask)}
}

func masking(t *schema.Type, steps []string, mask Mask) op {
	switch {
	case len(steps) == 0:
		return convert(func(d *codec.Doc, n codec.Node) (codec.Node, error) { return mask(d, t, n) })
	case t.Kind == schema.Union:
		b := make(branch, len(t.Branches))
		for i, choice := range t.Branches {
			b[i] = enclose{i, masking(choice, steps, mask)}
		}
		return b
	case t.Kind == schema.Opaque:
		return convert(func(_ *codec.Doc, n codec.Node) (codec.Node, error) {
			return n, fmt.Errorf("%s may hold what must be masked", t)
		})
	case t.Kind == schema.Record:
		return maskingFields(t, steps, mask)
	case t.Elem != nil && steps[0] == expr.Each:
		return each{t, masking(t.Elem, steps[1:], mask)}
	case t.Kind == schema.Map:
		return entry{steps[0], masking(t.Elem, steps[1:], mask)}
	default:
		return carry{}
	}
}

// maskingFields takes a record as it would a map: expr.Each is all of its fields, declared or not.
func maskingFields(t *schema.Type, steps []string, mask Mask) op {
	if i := t.FieldIndex(steps[0]); i >= 0 {
		return patch{t, i, masking(t.Fields[i].Type, steps[1:], mask)}
	}
	var o op = carry{}
	if t.Format == schema.JSON {
		o = inRest{t, masking(t.Rest, steps, mask)}
	}
	for i := 0; i < len(t.Fields) && steps[0] == expr.Each; i++ {
		o = chain{o, patch{t, i, masking(t.Fields[i].Type, steps[1:], mask)}}
	}
	return o
}

// entry changes the values that a map has under one key.
type entry struct {
	key string
	op  op
}

func (e entry) run(x *Executor, in codec.Node) (codec.Node, error) {
	entries := x.Doc.Group(x.Doc.Children(in)...)
	for i := 0; i < in.Len(); i += 2 {
		if string(x.Doc.Text(x.Doc.Child(in, i))) != e.key {
			continue
		}
		n, err := e.op.run(x, x.Doc.Child(in, i+1))
		if err != nil {
			return n, codec.InField(err, e.key)
		}
		x.Doc.Children(entries)[i+1] = n
	}
	return entries, nil
}

// inRest changes the map of a record's undeclared fields.
type inRest struct {
	t  *schema.Type
	op op
}

func (r inRest) run(x *Executor, in codec.Node) (codec.Node, error) {
	last := len(r.t.Fields)
	if in.Len() == last {
		return in, nil
	}
	rest, err := r.op.run(x, x.Doc.Child(in, last))
	record := x.Doc.Group(x.Doc.Children(in)...)
	x.Doc.Children(record)[last] = rest
	return record, err
}

// patch changes one field of a record, and leaves the others, declared or not, where they are.
type patch struct {
	t     *schema.Type
	field int
	op    op
}

func (p patch) run(x *Executor, in codec.Node) (n codec.Node, err error) {
	f, old := &p.t.Fields[p.field], x.Doc.Child(in, p.field)
	if n = old; !codec.IsImplicit(f, old) { // which is to say unset
		if n, err = p.op.run(x, old); err != nil {
			return n, codec.InField(err, f.Name)
		}
	}
	if p.t.Format == schema.JSON && n.Start == n.End {
		_, held := x.Doc.Unwrap(f.Type, old)
		n.Start = cmp.Or(old.Start, held.Start)
		n.End = n.Start
	}
	record := x.Doc.Group(x.Doc.Children(in)...)
	x.Doc.Children(record)[p.field] = n
	return record, nil
}
