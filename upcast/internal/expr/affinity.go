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
	is := func(kinds ...schema.Kind) bool { return t.Logical == schema.Plain && slices.Contains(kinds, t.Kind) }
	var isNatural, isConvertible bool
	switch from.Kind() {
	case types.NullTypeKind:
		isNatural = is(schema.Null)
	case types.BoolKind:
		isNatural = is(schema.Bool)
	case types.IntKind, types.UintKind:
		isNatural, isConvertible = is(schema.Int, schema.Long), is(schema.Float, schema.Double) || t.IsDecimal() || t.Temporal()
	case types.DoubleKind:
		isNatural, isConvertible = is(schema.Double), is(schema.Float) || t.IsDecimal()
	case types.StringKind:
		isNatural, isConvertible = t.Kind == schema.String, is(schema.Enum, schema.Bytes) || t.Logical != schema.Plain && t.Logical != schema.Duration
	case types.BytesKind:
		isNatural, isConvertible = is(schema.Bytes, schema.Fixed), is(schema.String)
	case types.TimestampKind:
		isNatural, isConvertible = t.Logical == schema.Timestamp, t.Logical == schema.LocalTimestamp || t.Logical == schema.Date
	case types.DurationKind:
		isNatural = t.Logical == schema.Time
	case types.ListKind:
		isNatural = is(schema.Array)
	case types.MapKind:
		isNatural, isConvertible = is(schema.Map), is(schema.Record) || t.Logical == schema.Duration
	case types.StructKind:
		isNatural = is(schema.Record)
	default:
		isNatural, isConvertible = isDecimal(from) && t.IsDecimal(), isDecimal(from) && is(schema.Int, schema.Long, schema.Float, schema.Double)
	}
	switch {
	case isNatural:
		return natural
	case isConvertible:
		return convertible
	}
	return unfit
}
