package expr

import (
	"fmt"
	"math/big"
	"reflect"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
)

const toDecimal = "decimal"

var decimalType = types.NewOpaqueType("decimal").WithTraits(traits.AdderType | traits.SubtractorType |
	traits.MultiplierType | traits.DividerType | traits.NegatorType | traits.ComparerType)

// A decimal is an exact number in CEL. Even division is exact; digits go only
// where round or int says so.
type decimal struct{ codec.Decimal }

func decimalOrErr(v codec.Decimal, err error) ref.Val {
	if err != nil {
		return types.WrapErr(err)
	}
	return decimal{v}
}

// asDecimal takes a double as the shortest number that names it, so 0.1 is one tenth.
func asDecimal(v ref.Val) (codec.Decimal, error) {
	switch v := v.(type) {
	case decimal:
		return v.Decimal, nil
	case types.Int:
		return codec.Decimal{Rat: new(big.Rat).SetInt64(int64(v))}, nil
	case types.Uint:
		return codec.Decimal{Rat: new(big.Rat).SetUint64(uint64(v))}, nil
	case types.Double:
		return codec.ParseDecimal(strconv.FormatFloat(float64(v), 'g', -1, 64))
	}
	return codec.Decimal{}, fmt.Errorf("%s is not a number", labelOf(v))
}

func decimalFunctions() []cel.EnvOption {
	one := []*cel.Type{decimalType}
	convert := func(name string, to *cel.Type) cel.EnvOption {
		return cel.Function(name, cel.Overload("decimal_to_"+name, one, to,
			cel.UnaryBinding(func(v ref.Val) ref.Val { return v.ConvertToType(to) })))
	}
	options := []cel.EnvOption{
		convert("int", cel.IntType), convert("double", cel.DoubleType), convert("string", cel.StringType),
		cel.Function(operators.Negate, cel.Overload("negate_decimal", one, decimalType)),
		cel.Function("round", cel.MemberOverload("decimal_round", []*cel.Type{decimalType, cel.IntType}, decimalType, cel.BinaryBinding(round))),
		cel.Function(toDecimal, cel.Overload("to_decimal", []*cel.Type{cel.DynType}, decimalType, cel.UnaryBinding(func(v ref.Val) ref.Val {
			if text, ok := v.(types.String); ok {
				return decimalOrErr(codec.ParseDecimal(string(text)))
			}
			return decimalOrErr(asDecimal(v))
		}))),
	}
	options = append(options, cel.Function(among, cel.Overload("among", []*cel.Type{cel.DynType, cel.DynType}, cel.BoolType, cel.BinaryBinding(isAmong))))
	// CEL's operators dispatch on the traits of their left side, so they need only declaring.
	for operator, result := range map[string]*cel.Type{
		operators.Add: decimalType, operators.Subtract: decimalType, operators.Multiply: decimalType, operators.Divide: decimalType,
		operators.Less: cel.BoolType, operators.LessEquals: cel.BoolType, operators.Greater: cel.BoolType, operators.GreaterEquals: cel.BoolType,
	} {
		for _, sides := range [][]*cel.Type{
			{decimalType, decimalType},
			{decimalType, cel.IntType},
			{decimalType, cel.DoubleType},
			{cel.IntType, decimalType},
			{cel.DoubleType, decimalType},
		} {
			options = append(options, cel.Function(operator, cel.Overload(fmt.Sprint(operator, sides), sides, result)))
		}
	}
	return options
}

// isAmong is the operator in, for where a decimal may meet another kind of number.
func isAmong(v, all ref.Val) ref.Val {
	switch all := all.(type) {
	case traits.Lister:
		for items := all.Iterator(); items.HasNext() == types.True; {
			a, b := v, items.Next()
			if _, knows := b.(decimal); knows {
				a, b = b, a
			}
			if types.Equal(a, b) == types.True {
				return types.True
			}
		}
		return types.False
	case traits.Container:
		return all.Contains(v)
	}
	return types.MaybeNoSuchOverloadErr(all)
}

func round(v, places ref.Val) ref.Val {
	d, _ := v.(decimal)
	n, _ := places.(types.Int)
	if n < 0 || n > codec.MaxDigits {
		return types.NewErr("round takes 0 to %d places, not %d", codec.MaxDigits, n)
	}
	return decimalOrErr(codec.ParseDecimal(d.Rat.FloatString(int(n)))) // halves go away from zero
}

func (d decimal) with(other ref.Val, f func(codec.Decimal) ref.Val) ref.Val {
	o, err := asDecimal(other)
	if err != nil {
		return types.WrapErr(err)
	}
	return f(o)
}

func (d decimal) arithmetic(other ref.Val, op func(z, x, y *big.Rat) *big.Rat) ref.Val {
	return d.with(other, func(o codec.Decimal) ref.Val {
		r := op(new(big.Rat), d.Rat, o.Rat)
		if max(r.Num().BitLen(), r.Denom().BitLen()) > 4*codec.MaxDigits {
			return types.NewErr("the result has more than %d digits", codec.MaxDigits)
		}
		return decimal{codec.Decimal{Rat: r, Scale: max(d.Scale, o.Scale)}}
	})
}

func (d decimal) Add(other ref.Val) ref.Val      { return d.arithmetic(other, (*big.Rat).Add) }
func (d decimal) Subtract(other ref.Val) ref.Val { return d.arithmetic(other, (*big.Rat).Sub) }
func (d decimal) Multiply(other ref.Val) ref.Val { return d.arithmetic(other, (*big.Rat).Mul) }
func (d decimal) Negate() ref.Val                { return d.Multiply(types.IntNegOne) }

func (d decimal) Divide(other ref.Val) ref.Val {
	if o, err := asDecimal(other); err == nil && o.Rat.Sign() == 0 {
		return types.NewErr("division by zero")
	}
	return d.arithmetic(other, (*big.Rat).Quo)
}

func (d decimal) Compare(other ref.Val) ref.Val {
	return d.with(other, func(o codec.Decimal) ref.Val { return types.Int(d.Rat.Cmp(o.Rat)) })
}

func (d decimal) Equal(other ref.Val) ref.Val { return types.Bool(d.Compare(other) == types.IntZero) }

func (d decimal) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.StringType:
		return types.String(d.String())
	case types.DoubleType:
		f, _ := d.Rat.Float64()
		return types.Double(f)
	case types.IntType:
		if whole := new(big.Int).Quo(d.Rat.Num(), d.Rat.Denom()); whole.IsInt64() {
			return types.Int(whole.Int64())
		}
		return types.NewErr("integer overflow")
	}
	return typeOrErr(decimalType, to)
}

func (d decimal) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert decimal to %s", to)
}

func (d decimal) Type() ref.Type { return decimalType }
func (d decimal) Value() any     { return d.Decimal }
