package migrate

import (
	"errors"
	"fmt"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// An Executor runs Steps on one goroutine, over the Doc of its Frame.
type Executor struct {
	expr.Frame

	event   codec.Node
	selves  []codec.Node // the old value at each scope that is open, innermost last
	carries carriers     // those of the expression whose result is being stored
	nesting int
	pieces  pieces
}

// Run returns the new value for the old one, n, which it leaves as it is.
func (x *Executor) Run(s *Step, n codec.Node) (codec.Node, error) {
	if s.call != nil {
		if err := x.call(s, n); err != nil {
			return n, err
		}
	}
	x.event, x.selves = n, x.selves[:0]
	return s.root.run(x, n)
}

func (x *Executor) self(scopesOut int) codec.Node { return x.selves[len(x.selves)-1-scopesOut] }

// An op makes a new value from an old one. The ops of a Step form a tree that
// says where each part of the new value comes from.
type op interface {
	run(x *Executor, in codec.Node) (codec.Node, error)
}

// carry passes a value on with its span, and so with its very bytes.
type carry struct{}

func (carry) run(_ *Executor, in codec.Node) (codec.Node, error) { return in, nil }

func isCarry(o op) bool {
	_, ok := o.(carry)
	return ok
}

// convert changes a scalar's type and keeps its meaning.
type convert func(d *codec.Doc, in codec.Node) (codec.Node, error)

func (c convert) run(x *Executor, in codec.Node) (codec.Node, error) { return c(&x.Doc, in) }

// restate is convert by way of the value that an expression would see.
type restate func(f *expr.Frame, in codec.Node) (codec.Node, error)

func (r restate) run(x *Executor, in codec.Node) (codec.Node, error) { return r(&x.Frame, in) }

// chain gives its second op the result of its first.
type chain [2]op

func (c chain) run(x *Executor, in codec.Node) (codec.Node, error) {
	n, err := c[0].run(x, in)
	if err != nil {
		return n, err
	}
	return c[1].run(x, n)
}

// ifWritten keeps a Protobuf field that gains presence from gaining a value that its writer never wrote.
type ifWritten struct {
	field         *schema.Field
	op, otherwise op
}

func (w ifWritten) run(x *Executor, in codec.Node) (codec.Node, error) {
	if codec.IsImplicit(w.field, in) {
		return w.otherwise.run(x, in)
	}
	return w.op.run(x, in)
}

// constant gives a default, or null.
type constant struct {
	t     *schema.Type
	value *schema.Value
}

func (c constant) run(x *Executor, _ codec.Node) (codec.Node, error) {
	return x.Doc.Put(c.t, c.value), nil
}

// refuse rejects a record that holds a value with no place in the new type.
type refuse struct{ from, to *schema.Type }

func (r refuse) run(*Executor, codec.Node) (codec.Node, error) {
	return codec.Node{}, fmt.Errorf("%s cannot fill %s", r.from, r.to)
}

// build makes a record field by field.
type build struct {
	t      *schema.Type
	fields []source
}

type source struct {
	from int // the old field that op takes, or whole
	op   op  // nil for carry, which is too common to call
}

// whole gives an op the old record itself.
const whole = -1

func (b *build) run(x *Executor, in codec.Node) (codec.Node, error) {
	first := x.Doc.Reserve(len(b.fields))
	for i := b.carry(&x.Doc, in, first, 0); i < len(b.fields); i = b.carry(&x.Doc, in, first, i+1) {
		f, n := &b.fields[i], in
		if f.from != whole {
			n = x.Doc.Child(in, f.from)
		}
		if f.op != nil {
			var err error
			if n, err = f.op.run(x, n); err != nil {
				return n, codec.InField(err, b.t.Fields[i].Name)
			}
		}
		x.Doc.Nodes[first+i] = n
	}
	return codec.Run(first, len(b.fields)), nil
}

// carry fills in the fields from i on that are old ones as they were, and returns the next that is not.
// Most are, and a loop that calls nothing takes a third of the time.
func (b *build) carry(d *codec.Doc, in codec.Node, first, i int) int {
	for fields, nodes := b.fields, d.Nodes[first:]; i < len(fields) && fields[i].op == nil && fields[i].from != whole; i++ {
		nodes[i] = d.Child(in, fields[i].from)
	}
	return i
}

// each migrates the items of an array or the values of a map.
type each struct {
	t  *schema.Type
	op op
}

func (e each) run(x *Executor, in codec.Node) (codec.Node, error) {
	first := x.Doc.Reserve(in.Len())
	for i := range in.Len() {
		n := x.Doc.Child(in, i)
		if e.t.Kind == schema.Array || i%2 == 1 {
			var err error
			if n, err = e.op.run(x, n); err != nil {
				return n, x.Doc.InChild(err, e.t, in, i)
			}
		}
		x.Doc.Nodes[first+i] = n
	}
	return codec.Run(first, in.Len()), nil
}

// branch has an op for what each branch of an old union holds.
type branch []op

func (b branch) run(x *Executor, in codec.Node) (codec.Node, error) {
	i, value := x.Doc.Branch(in)
	return b[i].run(x, value)
}

// enclose puts the result of op in a branch of a new union.
type enclose struct {
	branch int
	op     op
}

func (e enclose) run(x *Executor, in codec.Node) (codec.Node, error) {
	n, err := e.op.run(x, in)
	return x.Doc.Union(e.branch, n), err
}

// descend gives op one field of a record, on the way to a renamed one.
type descend struct {
	field int
	op    op
}

func (d descend) run(x *Executor, in codec.Node) (codec.Node, error) {
	return d.op.run(x, x.Doc.Child(in, d.field))
}

// enter opens a scope: its input is `self` for the ops inside.
type enter struct{ op op }

func (e enter) run(x *Executor, in codec.Node) (codec.Node, error) {
	x.selves = append(x.selves, in)
	n, err := e.op.run(x, in)
	x.selves = x.selves[:len(x.selves)-1]
	return n, err
}

// ascend gives op the `self` of an open scope.
type ascend struct {
	scopesOut int
	op        op
}

func (a ascend) run(x *Executor, _ codec.Node) (codec.Node, error) {
	return a.op.run(x, x.self(a.scopesOut))
}

// recur stands for an op that is not finished yet, inside that op.
type recur struct{ op op }

func (r *recur) run(x *Executor, in codec.Node) (codec.Node, error) { return r.op.run(x, in) }

// evaluate fills a field from an expression, with its input as `self`.
type evaluate struct {
	program *expr.Program
	field   *schema.Field
	carries carriers
}

// carriers holds the ops for old records in a result, by old and new type.
type carriers map[[2]*schema.Type]op

// maxNesting stops a result that holds the very record it is computed for.
const maxNesting = 5_000

func (e *evaluate) run(x *Executor, self codec.Node) (codec.Node, error) {
	if x.nesting == maxNesting {
		return codec.Node{}, errors.New("the expression's result goes on for ever, as it holds the record that it is part of")
	}
	outer := x.carries
	x.carries, x.nesting = e.carries, x.nesting+1
	n, err := e.program.Fill(&x.Frame, x.event, self, e.field, x)
	x.carries, x.nesting = outer, x.nesting-1
	return n, err
}

// Carry implements expr.Carrier.
func (x *Executor) Carry(from, to *schema.Type, n codec.Node) (codec.Node, error) {
	if o, ok := x.carries[[2]*schema.Type{from, to}]; ok {
		return o.run(x, n)
	}
	return refuse{from, to}.run(x, n)
}
