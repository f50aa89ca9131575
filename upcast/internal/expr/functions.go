package expr

import (
	"cmp"
	"math"
	"slices"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Only settle calls these: no source can spell them.
const (
	inOrder = "@inOrder"
	asPlain = "@asPlain"
	among   = "@among"
)

const typeName = "typeName"

func functions() []cel.EnvOption {
	unary := func(name string, from, to *cel.Type, f func(ref.Val) ref.Val) cel.EnvOption {
		return cel.Function(name, cel.Overload(name+"_1", []*cel.Type{from}, to, cel.UnaryBinding(f)))
	}
	same := cel.TypeParamType("T")
	options := []cel.EnvOption{
		unary(inOrder, same, same, ordered),
		unary(asPlain, cel.DynType, cel.DynType, plain),
		unary(asPrinted, cel.BoolType, cel.BoolType, func(v ref.Val) ref.Val { return v }),
		unary("float", cel.DoubleType, cel.DoubleType, toFloat),
		unary(typeName, cel.DynType, cel.StringType, func(v ref.Val) ref.Val {
			if r, ok := v.(*recordView); ok {
				return types.String(r.t.ShortName())
			}
			return types.String(labelOf(v))
		}),
	}
	for name, unit := range map[string]time.Duration{"Millis": time.Millisecond, "Micros": time.Microsecond, "Nanos": time.Nanosecond} {
		count := cel.UnaryBinding(func(v ref.Val) ref.Val { return unix(v, unit) })
		options = append(options,
			cel.Function("unix"+name, cel.MemberOverload("timestamp_unix"+name, []*cel.Type{cel.TimestampType}, cel.IntType, count)),
			unary("timestamp"+name, cel.IntType, cel.TimestampType, func(v ref.Val) ref.Val {
				n, _ := v.(types.Int)
				return timestampOrErr(codec.Instant(int64(n), unit))
			}))
	}
	return options
}

// unix rounds towards the past.
func unix(v ref.Val, unit time.Duration) ref.Val {
	at, _ := v.(types.Timestamp)
	n, err := codec.PutInstant(&schema.Type{Kind: schema.Long, Logical: schema.Timestamp, Unit: unit}, at.Truncate(unit))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Int(n.Int())
}

func toFloat(v ref.Val) ref.Val {
	d, _ := v.(types.Double)
	f := float64(float32(d))
	if math.IsInf(f, 0) && !math.IsInf(float64(d), 0) {
		return types.NewErr("%v is beyond the range of a float", d)
	}
	return types.Double(f)
}

// An orderedMap iterates by key, where cel-go's own maps iterate at random.
type orderedMap struct{ traits.Mapper }

func ordered(v ref.Val) ref.Val {
	if m, ok := v.(traits.Mapper); ok {
		return orderedMap{m}
	}
	return v
}

func (m orderedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, sortedKeys(m.Mapper)).Iterator()
}

func sortedKeys(m traits.Mapper) []ref.Val {
	keys := itemsOf(m)
	slices.SortFunc(keys, func(a, b ref.Val) int {
		var order types.Int
		if comparer, ok := a.(traits.Comparer); ok {
			order, _ = comparer.Compare(b).(types.Int)
		}
		return cmp.Or(cmp.Compare(a.Type().TypeName(), b.Type().TypeName()), int(order))
	})
	return keys
}

func itemsOf(v traits.Iterable) []ref.Val {
	var items []ref.Val
	for it := v.Iterator(); it.HasNext() == types.True; {
		items = append(items, it.Next())
	}
	return items
}

// plain turns records into maps and decimals into strings, for the encoders.
func plain(v ref.Val) ref.Val {
	switch v := v.(type) {
	case decimal:
		return types.String(v.String())
	case *recordView:
		return plain(v.asMap())
	case traits.Lister:
		items := itemsOf(v)
		for i := range items {
			items[i] = plain(items[i])
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case traits.Mapper:
		entries := map[ref.Val]ref.Val{}
		for _, key := range itemsOf(v) {
			entries[key] = plain(v.Get(key))
		}
		return ordered(types.NewRefValMap(types.DefaultTypeAdapter, entries))
	}
	return v
}
