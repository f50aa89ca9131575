package expr

import (
	"encoding/json"
	"fmt"
	"math"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Example makes a value of type t from JSON data, in the form that Doc.Show
// gives. Fields that are left out get their defaults or zero values.
func Example(d *codec.Doc, t *schema.Type, data any) (codec.Node, error) {
	return store{doc: d, example: true}.put(t, fromJSON(data, exactDecimal))
}

func exactDecimal(n json.Number) ref.Val { return decimalOrErr(codec.ParseDecimal(n.String())) }

// fromJSON keeps whole numbers whole, which a float64 would not past 2^53, and
// leaves the others to fraction.
func fromJSON(data any, fraction func(json.Number) ref.Val) ref.Val {
	switch data := data.(type) {
	case json.Number:
		if n, err := data.Int64(); err == nil {
			return types.Int(n)
		}
		return fraction(data)
	case []any:
		items := make([]ref.Val, len(data))
		for i, item := range data {
			items[i] = fromJSON(item, fraction)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case map[string]any:
		entries := make(map[ref.Val]ref.Val, len(data))
		for key, value := range data {
			entries[types.String(key)] = fromJSON(value, fraction)
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, entries)
	}
	return types.DefaultTypeAdapter.NativeToValue(data)
}

// shown reads the strings that stand for what JSON lacks: bytes, and floats
// that are not numbers.
func (s store) shown(t *schema.Type, text string) (codec.Node, error) {
	if t.Kind == schema.Float || t.Kind == schema.Double {
		if f, ok := map[string]float64{"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}[text]; ok {
			return codec.Float(f), nil
		}
		return codec.Node{}, mismatch(types.String(text), t)
	}
	raw, ok := codec.CodePoints(text)
	if !ok {
		return codec.Node{}, fmt.Errorf(`%s is not bytes; write each byte as one character up to \u00ff`, codec.Quote(text))
	}
	return s.bytes(t, raw)
}
