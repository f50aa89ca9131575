package expr

import (
	"slices"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// fill makes the result of e a value of t. It answers to store.put.
func (c translator) fill(e ast.Expr, t *schema.Type) fast[codec.Node] {
	e = undyn(e)
	branch := slices.Index(t.Branches, t.Sole())
	switch function, args := callOf(e); {
	case e.Kind() == ast.LiteralKind:
		return stored(always(e.AsLiteral()), func(s store, v ref.Val) (codec.Node, error) { return s.put(t, v) })
	case function == operators.Conditional:
		return either(c.boolean(args[0]), c.fill(args[1], t), c.fill(args[2], t))
	case branch >= 0:
		return stored(c.fill(e, t.Sole()), func(s store, n codec.Node) (codec.Node, error) { return s.doc.Union(branch, n), nil })
	case t.Kind == schema.Union, t.Logical == schema.Wrapper, t.IsDecimal(), affinity(c.checked.GetType(e.ID()), t) == unfit:
		return giveUp[codec.Node]
	}
	return c.fillScalar(e, t)
}

func (c translator) fillScalar(e ast.Expr, t *schema.Type) fast[codec.Node] {
	switch kind := c.kind(e); {
	case kind == types.BoolKind:
		return apply(c.boolean(e), codec.Bool)
	case kind == types.IntKind:
		return stored(c.integer(e), func(s store, v int64) (codec.Node, error) { return s.whole(t, v) })
	case kind == types.DoubleKind && t.Kind == schema.Double:
		return apply(c.double(e), codec.Float)
	case kind == types.DoubleKind && t.Kind == schema.Number:
		return stored(c.double(e), func(s store, v float64) (codec.Node, error) { return s.doc.PutNumber(v, 64) })
	case kind == types.TimestampKind:
		return stored(c.timestamp(e), func(s store, v time.Time) (codec.Node, error) { return s.doc.PutTime(t, v) })
	case kind == types.StringKind && t.Kind == schema.Enum:
		return apply(parsed(c.text(e), func(symbol []byte) (int64, bool) {
			i := slices.IndexFunc(t.Symbols, func(s string) bool { return s == string(symbol) })
			return int64(i), i >= 0
		}), codec.Int)
	case kind == types.StringKind && t.Kind == schema.String && t.Logical == schema.Plain:
		return stored(c.text(e), func(s store, v []byte) (codec.Node, error) {
			if !utf8.Valid(v) {
				return codec.Node{}, ErrNotUTF8
			}
			return codec.Text(s.doc, v), nil
		})
	}
	return giveUp[codec.Node]
}

func stored[T any](value fast[T], put func(store, T) (codec.Node, error)) fast[codec.Node] {
	return func(f *Frame) (n codec.Node) {
		if v := value(f); !f.gaveUp {
			var err error
			n, err = put(store{doc: &f.Doc}, v)
			f.need(err == nil)
		}
		return n
	}
}
