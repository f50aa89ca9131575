package expr

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

func (c translator) boolean(e ast.Expr) fast[bool] {
	if v, ok := e.AsLiteral().(types.Bool); ok {
		return always(bool(v))
	}
	switch function, args := callOf(e); function {
	case operators.LogicalNot:
		return not(c.boolean(args[0]))
	case operators.LogicalAnd:
		a, b := c.boolean(args[0]), c.boolean(args[1])
		return func(f *Frame) bool { return a(f) && b(f) }
	case operators.LogicalOr:
		a, b := c.boolean(args[0]), c.boolean(args[1])
		return func(f *Frame) bool { return a(f) || b(f) }
	case operators.NotEquals:
		return not(c.equal(args[0], args[1]))
	case operators.Equals:
		return c.equal(args[0], args[1])
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return c.compare(function, args[0], args[1])
	case operators.In:
		return c.among(args[0], args[1])
	case overloads.StartsWith:
		return combine(c.text(args[0]), c.text(args[1]), bytes.HasPrefix)
	case overloads.EndsWith:
		return combine(c.text(args[0]), c.text(args[1]), bytes.HasSuffix)
	case overloads.Contains:
		return combine(c.text(args[0]), c.text(args[1]), bytes.Contains)
	case overloads.Matches:
		return matches(c.text(args[0]), args[1])
	}
	switch {
	case e.Kind() == ast.ComprehensionKind:
		return c.quantifier(e.AsComprehension())
	case e.AsSelect().IsTestOnly():
		return c.place(e.AsSelect().Operand()).has(e.AsSelect().FieldName())
	}
	return anyType(c, e, c.boolean, place.boolean)
}

func not(a fast[bool]) fast[bool] { return func(f *Frame) bool { return !a(f) } }

// combine applies a function that cannot fail.
func combine[T, R any](a, b fast[T], with func(T, T) R) fast[R] {
	return func(f *Frame) R { return with(a(f), b(f)) }
}

func (c translator) equal(left, right ast.Expr) fast[bool] {
	switch {
	case c.kind(right) == types.NullTypeKind && undyn(right).Kind() == ast.LiteralKind:
		return c.place(left).isNull()
	case c.kind(left) == types.NullTypeKind && undyn(left).Kind() == ast.LiteralKind:
		return c.place(right).isNull()
	case c.kind(left) == types.BoolKind:
		return combine(c.boolean(left), c.boolean(right), func(a, b bool) bool { return a == b })
	case c.kind(left) == types.StringKind:
		return combine(c.text(left), c.text(right), bytes.Equal)
	}
	return c.compare(operators.Equals, left, right)
}

func (c translator) compare(operator string, left, right ast.Expr) fast[bool] {
	switch kind := c.kind(left); {
	case kind == types.StringKind:
		return against(operator, combine(c.text(left), c.text(right), bytes.Compare), 0)
	case kind == types.TimestampKind:
		return against(operator, combine(c.timestamp(left), c.timestamp(right), time.Time.Compare), 0)
	case kind == types.IntKind && c.kind(right) == types.IntKind:
		if limit, ok := right.AsLiteral().(types.Int); ok {
			return against(operator, c.integer(left), int64(limit))
		}
		return relation(operator, c.integer(left), c.integer(right))
	}
	return relation(operator, c.comparand(left), c.comparand(right))
}

// comparand is a double that is not NaN, or an int that a double holds exactly.
func (c translator) comparand(e ast.Expr) fast[float64] {
	if c.kind(e) == types.IntKind {
		whole := c.integer(e)
		return func(f *Frame) float64 {
			v := float64(whole(f))
			f.need(math.Abs(v) < 1<<53)
			return v
		}
	}
	double := c.double(e)
	return func(f *Frame) float64 {
		v := double(f)
		f.need(!math.IsNaN(v))
		return v
	}
}

func relation[T int64 | float64](operator string, a, b fast[T]) fast[bool] {
	switch operator {
	case operators.Less:
		return func(f *Frame) bool { return a(f) < b(f) }
	case operators.LessEquals:
		return func(f *Frame) bool { return a(f) <= b(f) }
	case operators.Greater:
		return func(f *Frame) bool { return a(f) > b(f) }
	case operators.GreaterEquals:
		return func(f *Frame) bool { return a(f) >= b(f) }
	}
	return func(f *Frame) bool { return a(f) == b(f) }
}

// against is relation with a constant, which spares a call.
func against[T int | int64](operator string, a fast[T], b T) fast[bool] {
	switch operator {
	case operators.Less:
		return func(f *Frame) bool { return a(f) < b }
	case operators.LessEquals:
		return func(f *Frame) bool { return a(f) <= b }
	case operators.Greater:
		return func(f *Frame) bool { return a(f) > b }
	case operators.GreaterEquals:
		return func(f *Frame) bool { return a(f) >= b }
	}
	return func(f *Frame) bool { return a(f) == b }
}

// fewTexts are sooner compared one by one than hashed.
const fewTexts = 8

// among translates `in` for a list of strings or of ints that is written out.
func (c translator) among(item, list ast.Expr) fast[bool] {
	if texts, ok := literals[types.String](list); ok {
		text := c.text(item)
		if len(texts) <= fewTexts {
			few := slices.Collect(maps.Keys(texts))
			return func(f *Frame) bool { return slices.Contains(few, types.String(text(f))) }
		}
		return func(f *Frame) bool { return texts[types.String(text(f))] }
	}
	if numbers, ok := literals[types.Int](list); ok {
		number := c.integer(item)
		return func(f *Frame) bool { return numbers[types.Int(number(f))] }
	}
	return giveUp[bool]
}

func literals[T types.String | types.Int](list ast.Expr) (set map[T]bool, ok bool) {
	set = map[T]bool{}
	for _, e := range list.AsList().Elements() {
		v, ok := e.AsLiteral().(T)
		if !ok {
			return nil, false
		}
		set[v] = true
	}
	return set, len(set) > 0
}

// quantifier translates what the macros all and exists expand to, whose steps are
// `result && predicate` and `result || predicate`.
func (c translator) quantifier(loop ast.ComprehensionExpr) fast[bool] {
	list, slot := c.place(loop.IterRange()).held(), len(c.scope)
	step, args := callOf(loop.LoopStep())
	if step != operators.LogicalAnd && step != operators.LogicalOr || loop.HasIterVar2() || !list.is(schema.Array) || slot == len(attempt{}.bound) {
		return giveUp[bool]
	}
	c.scope = append(slices.Clip(c.scope), variable{loop.IterVar(), list.t.Elem})
	predicate, decisive := c.boolean(args[1]), step == operators.LogicalOr
	return func(f *Frame) bool {
		n := list.node(f)
		if !f.afford(n.Len()) {
			return false
		}
		for _, f.bound[slot] = range f.Doc.Children(n) {
			if predicate(f) == decisive || f.gaveUp {
				return decisive
			}
		}
		return !decisive
	}
}
