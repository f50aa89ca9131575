package expr

import (
	"slices"

	"cel.dev/cel-go/common/types"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A rank says how well a CEL type suits a schema type. It settles both what
// compiles and which branch of a union a result takes.
type rank int

const (
	natural rank = iota
	convertible
	unfit
)

func affinity(from *types.Type, t *schema.Type) rank {
	t = t.Unwrapped()
	is := func(kinds ...schema.Kind) bool { return t.Logical == schema.Plain && slices.Contains(kinds, t.Kind) }
	var isNatural, isConvertible bool
	switch from.Kind() {
	case types.NullTypeKind:
		isNatural, isConvertible = is(schema.Null), is(schema.Absent)
	case types.BoolKind:
		isNatural = is(schema.Bool)
	case types.IntKind, types.UintKind:
		isNatural, isConvertible = isWhole(t), isNumeric(t) || t.Temporal() || t.Numbers != nil
	case types.DoubleKind:
		isNatural, isConvertible = is(schema.Double, schema.Number), is(schema.Float) || t.IsDecimal()
	case types.StringKind:
		isNatural, isConvertible = t.Kind == schema.String, is(schema.Enum, schema.Bytes) || t.Logical != schema.Plain && t.Logical != schema.Duration
	case types.BytesKind:
		isNatural, isConvertible = is(schema.Bytes, schema.Fixed), is(schema.String)
	case types.TimestampKind:
		isNatural, isConvertible = isInstant(t), t.Logical == schema.LocalTimestamp || t.Logical == schema.Date || isJSONString(t)
	case types.DurationKind:
		isNatural = t.Logical == schema.Time || t.Logical == schema.Period
	case types.ListKind:
		isNatural = is(schema.Array)
	case types.MapKind:
		isNatural, isConvertible = is(schema.Map), is(schema.Record) || t.Logical == schema.Duration
	case types.StructKind:
		isNatural, isConvertible = is(schema.Record), isJSONMap(t)
	default:
		isNatural, isConvertible = isDecimal(from) && (t.IsDecimal() || is(schema.Number)), isDecimal(from) && isNumeric(t)
	}
	switch {
	case isNatural:
		return natural
	case isConvertible:
		return convertible
	}
	return unfit
}

func isWhole(t *schema.Type) bool {
	return t.Logical == schema.Plain && t.Kind.Whole()
}

func isFloat(t *schema.Type) bool { return t.Kind == schema.Float || t.Kind == schema.Double }

func isNumeric(t *schema.Type) bool { return isWhole(t) || isFloat(t) || t.Numeral() || t.IsDecimal() }

func isInstant(t *schema.Type) bool {
	return t.Logical == schema.Timestamp || t.Logical == schema.Instant
}

func isJSONString(t *schema.Type) bool { return t.Kind == schema.String && t.Format == schema.JSON }
