// Package editor describes plans and contracts in JSON Schema, for editors to complete and
// check them by. It reads the types that those files are decoded into, so it has every key.
package editor

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

// A shape is a JSON Schema, in the draft that editors know best.
type shape struct {
	Schema      string            `json:"$schema,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        []string          `json:"type,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	AllOf       []*shape          `json:"allOf,omitempty"`
	AnyOf       []*shape          `json:"anyOf,omitempty"`
	Items       *shape            `json:"items,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Properties  map[string]*shape `json:"properties,omitempty"`
	Others      any               `json:"additionalProperties,omitempty"` // false, or a *shape
	Definitions map[string]*shape `json:"definitions,omitempty"`
}

// Plan returns the schema of a plan.
func Plan() []byte { return write[plan.Plan]("reprise plan") }

// Contract returns the schema of a contract in reprise's own form.
func Contract() []byte { return write[contract.Contract]("reprise contract") }

func write[T any](title string) []byte {
	d := describer{}
	root := d.structure(reflect.TypeFor[T]())
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", title, d
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(root) // a shape holds nothing that JSON cannot
	return text.Bytes()
}

// A describer has the structs that it has met, by name.
type describer map[string]*shape

// Scalars go into strings as they were typed, and any value may be a ${VARIABLE}.
func scalar() *shape { return &shape{Type: []string{"string", "number", "boolean"}} }

func orVariable(s *shape) *shape {
	return &shape{AnyOf: []*shape{s, {Type: []string{"string"}, Pattern: `\$\{`}}}
}

func oneOrMore(item *shape) *shape {
	return &shape{AnyOf: []*shape{{Type: []string{"array"}, Items: item}, item}}
}

func mappingOf(values *shape) *shape { return &shape{Type: []string{"object"}, Others: values} }

func (d describer) of(t reflect.Type) *shape {
	switch reflect.New(t).Interface().(type) {
	case *plan.Versions:
		return mappingOf(d.of(t.Elem()))
	case *plan.Rate:
		return oneOrMore(scalar())
	case *plan.Offsets:
		return &shape{AnyOf: []*shape{mappingOf(scalar()), oneOrMore(scalar())}}
	case *contract.Schema:
		return &shape{Type: []string{"object"}, Required: []string{"fields"}, Properties: map[string]*shape{"fields": {Type: []string{"array"}}}}
	case yamldoc.Unmarshaler, *any:
		return &shape{}
	case encoding.TextUnmarshaler:
		return scalar()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.of(t.Elem())
	case reflect.Struct:
		if _, met := d[t.Name()]; !met {
			d[t.Name()] = nil // it may hold itself
			d[t.Name()] = d.structure(t)
		}
		return &shape{Ref: "#/definitions/" + t.Name()}
	case reflect.Map:
		values := d.of(t.Elem())
		if t.Elem().Kind() == reflect.String { // `email: null` is the expression null
			values.Type = append(values.Type, "null")
		}
		return mappingOf(values)
	case reflect.Slice:
		return oneOrMore(d.of(t.Elem()))
	case reflect.Bool:
		return orVariable(&shape{Type: []string{"boolean"}})
	case reflect.Int:
		return orVariable(&shape{Type: []string{"integer"}})
	default:
		return scalar()
	}
}

func (d describer) structure(t reflect.Type) *shape {
	s := &shape{Type: []string{"object"}, Properties: map[string]*shape{}, Others: false}
	for key, f := range yamldoc.Keys(t) {
		term := glossary[ownerOf(t, f)+"."+key]
		property := d.of(f.Type)
		switch {
		case term.choices != nil && f.Type.Kind() == reflect.Map:
			property.Others = orVariable(&shape{Enum: term.choices})
		case term.choices != nil:
			property = orVariable(&shape{Enum: term.choices})
		case property.Ref != "": // what stands beside a $ref is ignored
			property = &shape{AllOf: []*shape{property}}
		}
		property.Description, s.Properties[key] = term.meaning, property
	}
	return s
}

// ownerOf names the struct that declares a field of t, which may be one that t embeds.
func ownerOf(t reflect.Type, f reflect.StructField) string {
	if len(f.Index) > 1 {
		t = t.FieldByIndex(f.Index[:len(f.Index)-1]).Type
	}
	return t.Name()
}
