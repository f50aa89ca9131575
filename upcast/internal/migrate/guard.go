package migrate

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A check is an op that is run only for its error. Nil is the check that cannot fail.

// all gives each op the same input, and has the result of the last.
type all []op

func (a all) run(x *Executor, in codec.Node) (n codec.Node, err error) {
	for _, o := range a {
		if n, err = o.run(x, in); err != nil {
			break
		}
	}
	return n, err
}

func (a all) with(check op) all {
	if check == nil {
		return a
	}
	return append(a, check)
}

func (a all) op() op {
	if len(a) == 0 {
		return nil
	}
	return a
}

func guarded(check, o op) op {
	if check == nil {
		return o
	}
	return all{check, o}
}

// named says in which field its op failed.
type named struct {
	name string
	op   op
}

func (f named) run(x *Executor, in codec.Node) (codec.Node, error) {
	n, err := f.op.run(x, in)
	if err != nil {
		return n, codec.InField(err, f.name)
	}
	return n, nil
}

// whereItHolds turns a check of t.Sole() into one of t.
func whereItHolds(t *schema.Type, check op) op {
	if check == nil || t.Kind != schema.Union {
		return check
	}
	b := slices.Repeat(branch{carry{}}, len(t.Branches))
	b[slices.Index(t.Branches, t.Sole())] = check
	return b
}

// checkKeys demands that the keys of a map be of type t.
func checkKeys(t *schema.Type) op {
	return convert(func(d *codec.Doc, in codec.Node) (codec.Node, error) {
		for i := 0; i < in.Len(); i += 2 {
			if _, err := codec.ParseKey(t, d.Text(d.Child(in, i))); err != nil {
				return in, err
			}
		}
		return in, nil
	})
}
