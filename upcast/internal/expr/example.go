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

// Zero makes the plainest value of t, which is null if t allows that.
func Zero(d *codec.Doc, t *schema.Type) (codec.Node, error) {
	return zero(d, t, map[*schema.Type]bool{})
}

// zero makes the plainest value of t. open holds the records under way.
func zero(d *codec.Doc, t *schema.Type, open map[*schema.Type]bool) (codec.Node, error) {
	switch {
	case t.IsDecimal(), t.Numeral():
		return store{doc: d}.text(t, "0")
	case t.Kind == schema.String && t.Symbols != nil:
		return codec.Text(d, t.Symbols[0]), nil
	case t.Logical == schema.UUID:
		return d.PutUUID(t, "00000000-0000-0000-0000-000000000000")
	case t.Kind == schema.Fixed:
		return codec.Text(d, make([]byte, t.Size)), nil
	case t.Kind == schema.Record && !open[t]:
		open[t] = true
		defer delete(open, t)
		return zeroRecord(d, t, open)
	case t.NullBranch() >= 0:
		return d.Union(t.NullBranch(), codec.Node{}), nil
	case t.Kind != schema.Record && t.Kind != schema.Union && (t.Kind != schema.Enum || len(t.Symbols) > 0):
		return codec.Node{}, nil
	}
	for i, branch := range t.Branches {
		if n, err := zero(d, branch, open); err == nil {
			return d.Union(i, n), nil
		}
	}
	return codec.Node{}, fmt.Errorf("%s has no value to fall back on", t)
}

func zeroRecord(d *codec.Doc, t *schema.Type, open map[*schema.Type]bool) (codec.Node, error) {
	// Each record that holds two of the next one doubles their number.
	const most = 1 << 20
	if len(d.Nodes) > most {
		return codec.Node{}, fmt.Errorf("the fields that are left out come to more than %d values", most)
	}
	first := d.Reserve(len(t.Fields))
	for i, field := range t.Fields {
		var n codec.Node
		var err error
		if field.Default != nil {
			n = d.Put(field.Type, field.Default)
		} else if n, err = zero(d, field.Type, open); err != nil {
			return n, codec.InField(err, field.Name)
		}
		d.Nodes[first+i] = n
	}
	return codec.Run(first, len(t.Fields)), nil
}
