package expr

import (
	"math"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// intOperators report whether they have a result.
var intOperators = map[string]func(a, b int64) (int64, bool){
	operators.Add:      func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
	operators.Subtract: func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
	operators.Multiply: func(a, b int64) (int64, bool) { return a * b, b == 0 || divides(a*b, b) && a*b/b == a },
	operators.Divide: func(a, b int64) (int64, bool) {
		if !divides(a, b) {
			return 0, false
		}
		return a / b, true
	},
	operators.Modulo: func(a, b int64) (int64, bool) {
		if !divides(a, b) {
			return 0, false
		}
		return a % b, true
	},
}

func divides(a, b int64) bool { return b != 0 && (a != math.MinInt64 || b != -1) }

func (c translator) integer(e ast.Expr) fast[int64] {
	if v, ok := e.AsLiteral().(types.Int); ok {
		return always(int64(v))
	}
	switch function, args := callOf(e); function {
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo:
		return arithmetic(function, c.integer(args[0]), c.integer(args[1]))
	case operators.Negate:
		return arithmetic(operators.Subtract, always[int64](0), c.integer(args[0]))
	case overloads.Size:
		return c.size(args[0])
	case overloads.TypeConvertInt:
		return c.toInt(args[0])
	case "unixMillis":
		return apply(c.timestamp(args[0]), time.Time.UnixMilli)
	case "unixMicros":
		return apply(c.timestamp(args[0]), time.Time.UnixMicro)
	}
	return anyType(c, e, c.integer, place.integer)
}

func arithmetic(operator string, a, b fast[int64]) fast[int64] {
	operate := intOperators[operator]
	return func(f *Frame) int64 {
		v, ok := operate(a(f), b(f))
		f.need(ok)
		return v
	}
}

// apply applies a function that cannot fail.
func apply[T, R any](a fast[T], function func(T) R) fast[R] {
	return func(f *Frame) R { return function(a(f)) }
}

func (c translator) size(e ast.Expr) fast[int64] {
	if c.kind(e) == types.StringKind {
		text := c.text(e)
		return func(f *Frame) int64 { return int64(utf8.RuneCount(text(f))) }
	}
	if list := c.place(e).held(); list.is(schema.Array) {
		return func(f *Frame) int64 { return int64(list.node(f).Len()) }
	}
	return giveUp[int64]
}

func (c translator) toInt(e ast.Expr) fast[int64] {
	if c.kind(e) != types.DoubleKind {
		return c.integer(e)
	}
	double := c.double(e)
	return func(f *Frame) int64 {
		v := double(f)
		f.need(math.Abs(v) < 1<<63)
		return int64(v)
	}
}

var doubleOperators = map[string]func(a, b float64) float64{
	operators.Add:      func(a, b float64) float64 { return a + b },
	operators.Subtract: func(a, b float64) float64 { return a - b },
	operators.Multiply: func(a, b float64) float64 { return a * b },
	operators.Divide:   func(a, b float64) float64 { return a / b },
}

var doubleFunctions = map[string]func(float64) float64{
	operators.Negate: func(a float64) float64 { return -a },
	"math.abs":       math.Abs,
	"math.ceil":      math.Ceil,
	"math.floor":     math.Floor,
	"math.round":     math.Round,
	"math.trunc":     math.Trunc,
}

func (c translator) double(e ast.Expr) fast[float64] {
	if v, ok := e.AsLiteral().(types.Double); ok {
		return always(float64(v))
	}
	switch function, args := callOf(e); {
	case doubleOperators[function] != nil:
		return combine(c.double(args[0]), c.double(args[1]), doubleOperators[function])
	case doubleFunctions[function] != nil:
		return apply(c.double(args[0]), doubleFunctions[function])
	case function == overloads.TypeConvertDouble && c.kind(args[0]) == types.IntKind:
		return apply(c.integer(args[0]), func(v int64) float64 { return float64(v) })
	case function == overloads.TypeConvertDouble:
		return c.double(args[0])
	}
	return anyType(c, e, c.double, place.double)
}

func (c translator) timestamp(e ast.Expr) fast[time.Time] {
	switch function, args := callOf(e); function {
	case overloads.TypeConvertTimestamp:
		text, _ := args[0].AsLiteral().(types.String)
		if at, ok := text.ConvertToType(types.TimestampType).(types.Timestamp); ok {
			return always(at.Time)
		}
	case "timestampMillis":
		return instant(c.integer(args[0]), time.Millisecond)
	case "timestampMicros":
		return instant(c.integer(args[0]), time.Microsecond)
	}
	return anyType(c, e, c.timestamp, place.timestamp)
}

func instant(count fast[int64], unit time.Duration) fast[time.Time] {
	return func(f *Frame) time.Time {
		at, err := codec.Instant(count(f), unit)
		f.need(err == nil)
		return at
	}
}
