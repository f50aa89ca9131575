package avro

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// defaults reads the defaults of a schema's fields once all its types are
// whole, since a record's default may lean on those of its own fields.
type defaults struct {
	fields  []*schema.Field
	pending map[*schema.Field]any
	// room bounds the work, as each union in a default multiplies the ways to read it.
	room int
}

func (d *defaults) add(f *schema.Field, literal any) {
	if d.pending == nil {
		d.pending = map[*schema.Field]any{}
	}
	d.fields, d.pending[f] = append(d.fields, f), literal
}

func (d *defaults) resolve() {
	d.room = freeValues
	for _, f := range d.fields {
		d.of(f)
	}
}

// of returns nil for a default that leads back to itself, as for none at all.
func (d *defaults) of(f *schema.Field) *schema.Value {
	if literal, ok := d.pending[f]; ok {
		delete(d.pending, f)
		if v, ok := d.value(f.Type, literal); ok && isValid(f.Type, &v) {
			f.Default = &v
		} else {
			text, _ := json.Marshal(literal) // it was JSON a moment ago
			f.BadDefault = fmt.Errorf("its default, %.60s, is not a valid %s", text, f.Type)
		}
	}
	return f.Default
}

// isValid holds a default to its logical types, as every record that takes it will be.
func isValid(t *schema.Type, v *schema.Value) bool {
	if t.Kind == schema.Union {
		t, v = t.Branches[v.Int], &v.Items[0]
	}
	var doc codec.Doc
	return codec.NewValidator(t).Validate(&doc, doc.Put(t, v)) == nil
}

func (d *defaults) value(t *schema.Type, literal any) (v schema.Value, ok bool) {
	if d.room--; d.room < 0 {
		return v, false
	}
	switch t.Kind {
	case schema.Union:
		for i, branch := range t.Branches {
			if inner, ok := d.value(branch, literal); ok {
				return schema.Value{Int: int64(i), Items: []schema.Value{inner}}, true
			}
		}
		return v, false
	case schema.Array:
		items, ok := literal.([]any)
		for _, item := range items {
			ok = ok && d.push(&v, t.Elem, item)
		}
		return v, ok
	case schema.Map:
		entries, ok := literal.(object)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			v.Items = append(v.Items, schema.Value{Text: key})
			ok = ok && d.push(&v, t.Elem, entries[key])
		}
		return v, ok
	case schema.Record:
		return d.record(t, literal)
	default:
		return scalarDefault(t, literal)
	}
}

func (d *defaults) push(parent *schema.Value, t *schema.Type, literal any) bool {
	v, ok := d.value(t, literal)
	parent.Items = append(parent.Items, v)
	return ok
}

func (d *defaults) record(t *schema.Type, literal any) (v schema.Value, ok bool) {
	given, ok := literal.(object)
	for i := 0; ok && i < len(t.Fields); i++ {
		f := &t.Fields[i]
		if field, has := given[f.Name]; has {
			ok = d.push(&v, f.Type, field)
		} else if ok = d.of(f) != nil; ok {
			v.Items = append(v.Items, *f.Default)
			d.room -= size(f.Default)
		}
	}
	return v, ok
}

func size(v *schema.Value) int {
	n := 1
	for i := range v.Items {
		n += size(&v.Items[i])
	}
	return n
}

func scalarDefault(t *schema.Type, literal any) (v schema.Value, ok bool) {
	switch literal := literal.(type) {
	case nil:
		return v, t.Kind == schema.Null
	case bool:
		return schema.Value{Int: codec.Bool(literal).Int()}, t.Kind == schema.Bool
	case json.Number:
		return numberDefault(t, literal.String())
	case string:
		return textDefault(t, literal)
	}
	return v, false
}

func numberDefault(t *schema.Type, text string) (v schema.Value, ok bool) {
	bits := 64
	if t.Kind == schema.Int || t.Kind == schema.Float {
		bits = 32
	}
	var err error
	switch t.Kind {
	case schema.Int, schema.Long:
		v.Int, err = strconv.ParseInt(text, 10, bits)
	case schema.Float, schema.Double:
		v.Float, err = strconv.ParseFloat(text, bits)
	default:
		return v, false
	}
	return v, err == nil
}

func textDefault(t *schema.Type, text string) (v schema.Value, ok bool) {
	switch t.Kind {
	case schema.String:
		return schema.Value{Text: text}, true
	case schema.Enum:
		v.Int = int64(slices.Index(t.Symbols, text))
		return v, v.Int >= 0
	case schema.Bytes, schema.Fixed:
		raw, ok := codec.CodePoints(text)
		return schema.Value{Text: string(raw)}, ok && (t.Kind == schema.Bytes || len(raw) == t.Size)
	case schema.Float, schema.Double:
		// JSON has no such numbers, so Java writes them as strings.
		if text == "NaN" || text == "Infinity" || text == "-Infinity" {
			return numberDefault(t, text)
		}
		return v, false
	default:
		return v, false
	}
}
