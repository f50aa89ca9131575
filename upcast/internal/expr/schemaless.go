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
	return truth(p.eval(f, fromJSON(event, nearestDouble), nil))
}

// decodeJSON gives numbers as json.Number.
func decodeJSON(text []byte) (data any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid(text) && decoder.Decode(&data) == nil
	return data, ok
}

func nearestDouble(n json.Number) ref.Val {
	x, _ := n.Float64() // infinite if it is out of range
	return types.Double(x)
}
