package expr

import (
	"bytes"
	"encoding/json"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// NewSchemalessEnv is NewEnv for an event that may be of any type.
func NewSchemalessEnv() *Env { return &Env{schemaless: true} }

// HoldsOf evaluates a schemaless Condition. The event is the JSON that body holds,
// or failing that, its text.
func (p *Program) HoldsOf(f *Frame, body []byte) (bool, error) {
	event, ok := decodeJSON(body)
	if !ok {
		event = string(body)
	}
	return truth(p.eval(f, untyped(event), nil))
}

// decodeJSON gives numbers as json.Number.
func decodeJSON(text []byte) (data any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid(text) && decoder.Decode(&data) == nil
	return data, ok
}

// untyped keeps whole numbers whole, which a float64 would not past 2^53.
func untyped(value any) ref.Val {
	switch v := value.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return types.Int(n)
		}
		x, _ := v.Float64() // infinite if it is out of range
		return types.Double(x)
	case []any:
		items := make([]ref.Val, len(v))
		for i, item := range v {
			items[i] = untyped(item)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case map[string]any:
		fields := make(map[ref.Val]ref.Val, len(v))
		for name, field := range v {
			fields[types.String(name)] = untyped(field)
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, fields)
	default:
		return types.DefaultTypeAdapter.NativeToValue(v)
	}
}
