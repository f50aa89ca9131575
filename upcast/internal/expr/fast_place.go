package expr

import (
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A place is a value that is in the Doc already. Its readers answer to Frame.value.
type place struct {
	t    *schema.Type
	node fast[codec.Node]
	slot *int // in attempt.bound, if it is a variable
}

// nowhere is the place of what has none. Nothing can be read from it.
var nowhere = place{t: &schema.Type{Kind: schema.Opaque}, node: giveUp[codec.Node]}

func (c translator) place(e ast.Expr) place {
	switch function, args := callOf(e); {
	case e.Kind() == ast.IdentKind:
		return c.variable(e.AsIdent())
	case e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly():
		return c.place(e.AsSelect().Operand()).field(e.AsSelect().FieldName())
	case function == operators.Index:
		return c.place(args[0]).item(c.integer(args[1]))
	}
	return nowhere
}

func (c translator) variable(name string) place {
	for i, v := range slices.Backward(c.scope) {
		if v.name == name && v.t != nil {
			return place{t: v.t, node: func(f *Frame) codec.Node { return f.bound[i] }, slot: &i}
		}
	}
	return nowhere
}

func (p place) is(kinds ...schema.Kind) bool {
	return p.t.Logical == schema.Plain && slices.Contains(kinds, p.t.Kind)
}

// held is what a nullable value holds when it is not null, and what a Wrapper stands for.
func (p place) held() place {
	branch := slices.Index(p.t.Branches, p.t.Sole())
	switch {
	case p.t.Logical == schema.Wrapper:
		return p.child(0)
	case branch < 0:
		return p
	}
	return place{t: p.t.Sole(), node: func(f *Frame) codec.Node {
		if n := p.node(f); !f.gaveUp {
			if taken, value := f.Doc.Branch(n); taken == branch {
				return value
			}
		}
		return giveUp[codec.Node](f)
	}}.held()
}

func (p place) field(name string) place {
	if p = p.held(); !p.is(schema.Record) || p.t.FieldIndex(name) < 0 {
		return nowhere
	}
	return p.child(p.t.FieldIndex(name))
}

//go:noinline
func (p place) child(i int) place {
	if p.slot != nil { // most fields are a variable's, which is always there
		slot := *p.slot
		return place{t: p.t.Fields[i].Type, node: func(f *Frame) codec.Node { return f.Doc.Child(f.bound[slot], i) }}
	}
	return place{t: p.t.Fields[i].Type, node: func(f *Frame) codec.Node {
		if n := p.node(f); !f.gaveUp {
			return f.Doc.Child(n, i)
		}
		return codec.Node{}
	}}
}

func (p place) item(index fast[int64]) place {
	list := p.held()
	if !list.is(schema.Array) {
		return nowhere
	}
	return place{t: list.t.Elem, node: func(f *Frame) codec.Node {
		if n, i := list.node(f), index(f); !f.gaveUp && 0 <= i && i < int64(n.Len()) {
			return f.Doc.Child(n, int(i))
		}
		return giveUp[codec.Node](f)
	}}
}

func (p place) has(name string) fast[bool] {
	record := p.held()
	i := record.t.FieldIndex(name)
	if !record.is(schema.Record) || i < 0 {
		return giveUp[bool]
	}
	return func(f *Frame) bool {
		view := recordView{f, record.t, record.node(f)}
		return !f.gaveUp && view.has(i)
	}
}

// isNull gives up on the types whose values can be errors, or stand for others.
func (p place) isNull() fast[bool] {
	return func(f *Frame) bool {
		n := p.node(f)
		if f.gaveUp {
			return false
		}
		t, _ := f.Doc.Unwrap(p.t, n)
		f.need(t.Logical == schema.Plain && t.Kind != schema.Opaque && !t.Numeral())
		f.need(t.Kind != schema.Absent || t.Implied == nil && !f.UnsetIsZero)
		return t.Void()
	}
}

func (p place) boolean() fast[bool] {
	if !p.is(schema.Bool) {
		return giveUp[bool]
	}
	return func(f *Frame) bool { return p.node(f).Bool() }
}

//go:noinline
func (p place) integer() fast[int64] {
	switch {
	case p.is(schema.Int, schema.Long):
		return func(f *Frame) int64 { return p.node(f).Int() }
	case p.is(schema.Integer):
		return parsed(p.bytes(), codec.ParseInt)
	}
	return giveUp[int64]
}

func (p place) double() fast[float64] {
	switch {
	case p.is(schema.Float, schema.Double):
		return func(f *Frame) float64 { return p.node(f).Float() }
	case p.is(schema.Number):
		return parsed(p.bytes(), codec.ShortestDouble)
	}
	return giveUp[float64]
}

func parsed[T any](text fast[[]byte], parse func([]byte) (T, bool)) fast[T] {
	return func(f *Frame) (v T) {
		if text := text(f); !f.gaveUp {
			var ok bool
			v, ok = parse(text)
			f.need(ok)
		}
		return v
	}
}

func (p place) text() fast[[]byte] {
	switch {
	case p.is(schema.String):
		return p.bytes()
	case p.is(schema.Enum):
		var symbols [][]byte
		for _, symbol := range p.t.Symbols {
			symbols = append(symbols, []byte(symbol))
		}
		return func(f *Frame) []byte {
			if i := p.node(f).Int(); !f.gaveUp && i >= 0 {
				return symbols[i]
			}
			return giveUp[[]byte](f)
		}
	}
	return giveUp[[]byte]
}

//go:noinline
func (p place) bytes() fast[[]byte] {
	return func(f *Frame) []byte {
		if n := p.node(f); !f.gaveUp {
			return f.Doc.Text(n)
		}
		return nil
	}
}

func (p place) timestamp() fast[time.Time] {
	if !p.t.Temporal() || p.t.Logical == schema.Time {
		return giveUp[time.Time]
	}
	return instant(func(f *Frame) int64 { return p.node(f).Int() }, p.t.Unit)
}
