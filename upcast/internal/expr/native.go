package expr

import (
	"bytes"
	"fmt"
	"math/big"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Record returns the Kafka record that the Frame has begun on, or nil.
func (f *Frame) Record() *record.Record { return f.origin.Record }

// Get returns the value at a path of n as a Go value of its own. It is nil if a part of
// the path is null or absent.
func (f *Frame) Get(t *schema.Type, n codec.Node, path []string) (any, error) {
	v := f.value(t, n)
	for _, name := range path {
		owner, isRecord := v.(*recordView)
		if !isRecord {
			return nil, nil
		}
		v = owner.Get(types.String(name))
	}
	return toGo(v)
}

func toGo(v ref.Val) (_ any, err error) {
	switch v := v.(type) {
	case *types.Err:
		return nil, v
	case types.Null:
		return nil, nil
	case types.Bytes:
		return bytes.Clone(v), nil
	case decimal:
		return new(big.Rat).Set(v.Rat), nil
	case *recordView:
		return toGo(v.asMap())
	case traits.Lister:
		items := []any{}
		for _, item := range itemsOf(v) {
			items = append(items, nil)
			if items[len(items)-1], err = toGo(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case traits.Mapper:
		entries := map[string]any{}
		for _, key := range itemsOf(v) {
			if entries[fmt.Sprint(key.Value())], err = toGo(v.Get(key)); err != nil {
				return nil, err
			}
		}
		return entries, nil
	}
	return v.Value(), nil
}

// Put makes a Go value one of field, as it would the result of an expression.
func Put(d *codec.Doc, field *schema.Field, value any, given bool) (codec.Node, error) {
	v := ref.Val(types.OptionalNone)
	if given {
		v = goAdapter{}.NativeToValue(value)
	}
	return store{doc: d}.field(field, v)
}

// goAdapter knows decimals, at any depth.
type goAdapter struct{}

func (a goAdapter) NativeToValue(value any) ref.Val {
	switch v := value.(type) {
	case *big.Rat:
		if v == nil {
			return types.NullValue
		}
		return decimal{codec.Decimal{Rat: v}}
	case []any, []map[string]any, []*big.Rat:
		return types.NewDynamicList(a, v)
	case map[string]any:
		return types.NewStringInterfaceMap(a, v)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}
