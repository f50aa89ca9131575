package yamldoc

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// An Unmarshaler reads itself from a node that is not Null.
type Unmarshaler interface {
	UnmarshalNode(n *Node) Mistakes
}

// Decode fills *into from n. Struct fields are named by their json tags, and a
// key that names none is a mistake. A single value may stand for a list of one.
// Scalars go into strings as they were typed, and into an
// [encoding.TextUnmarshaler] as text.
func Decode[T any](n *Node, into *T) Mistakes {
	var d decoder
	d.value(n, reflect.ValueOf(into).Elem())
	return d.Mistakes
}

type decoder struct{ Mistakes }

func (d *decoder) value(n *Node, v reflect.Value) {
	if n.broken || n.Kind == Null {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case Unmarshaler:
		d.Mistakes = append(d.Mistakes, target.UnmarshalNode(n)...)
	case encoding.TextUnmarshaler:
		if d.wantScalar(n) {
			if err := target.UnmarshalText([]byte(n.Text)); err != nil {
				d.Addf(n.Pos, "%v", err)
			}
		}
	case *any:
		*target = n.dynamic()
	default:
		d.byKind(n, v)
	}
}

func (d *decoder) byKind(n *Node, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem())
	case reflect.Struct:
		d.structure(n, v)
	case reflect.Map:
		d.mapping(n, v)
	case reflect.Slice:
		items := n.Items()
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			d.value(item, v.Index(i))
		}
	default:
		if d.wantScalar(n) {
			d.scalar(n, v)
		}
	}
}

func (d *decoder) scalar(n *Node, v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		b, ok := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(n.Text)]
		if !ok {
			d.Addf(n.Pos, "%s must be true or false, not %q", n.subject(), n.Text)
		}
		v.SetBool(b)
	case reflect.Int:
		i, err := strconv.Atoi(n.Text)
		if err != nil {
			d.Addf(n.Pos, "%s must be a whole number, not %q", n.subject(), n.Text)
		}
		v.SetInt(int64(i))
	default:
		v.SetString(n.Text)
	}
}

func (d *decoder) structure(n *Node, v reflect.Value) {
	if !d.wantMap(n) {
		return
	}
	fields := Keys(v.Type())
	d.CheckKeys(n, slices.Sorted(maps.Keys(fields)))
	for _, entry := range n.Children {
		field, known := fields[entry.Key]
		switch {
		case !known:
		case entry.Kind == Null:
			// Often a value indented wrongly, or commented out by half.
			d.Addf(entry.Pos, "%s has no value; give it one, or remove the key", entry.subject())
		default:
			d.value(entry, v.FieldByIndex(field.Index))
		}
	}
}

// Keys returns the fields of a struct type by the keys that fill them.
func Keys(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = f
		}
	}
	return fields
}

func (d *decoder) mapping(n *Node, v reflect.Value) {
	if !d.wantMap(n) {
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Children)))
	for _, entry := range n.Children {
		elem := reflect.New(v.Type().Elem()).Elem()
		if entry.Kind == Null && elem.Kind() == reflect.String {
			elem.SetString(entry.Text) // `email: null` is the expression null
		}
		d.value(entry, elem)
		v.SetMapIndex(reflect.ValueOf(entry.Key), elem)
	}
}

func (d *decoder) wantScalar(n *Node) bool {
	if !n.Kind.scalar() {
		d.Addf(n.Pos, "%s must be a single value, not %s; put an expression that starts with [ or { in double quotes", n.subject(), n.Kind)
	}
	return n.Kind.scalar()
}

func (d *decoder) wantMap(n *Node) bool {
	if n.Kind != Map {
		d.Addf(n.Pos, "%s must be a mapping of keys to values, not %s", n.subject(), n.Kind)
	}
	return n.Kind == Map
}

// Items returns a list's items, or n itself as a list of one.
func (n *Node) Items() []*Node {
	if n.Kind == List {
		return n.Children
	}
	return []*Node{n}
}

func (n *Node) subject() string {
	if n.Key == "" {
		return "this"
	}
	return strconv.Quote(n.Key)
}

// dynamic returns n as encoding/json would decode it with UseNumber.
func (n *Node) dynamic() any {
	switch n.Kind {
	case String:
		return n.Text
	case Number:
		if !json.Valid([]byte(n.Text)) {
			return n.Text // such as the postcode 01234
		}
		return json.Number(n.Text)
	case Bool:
		return strings.EqualFold(n.Text, "true")
	case List:
		items := make([]any, len(n.Children))
		for i, item := range n.Children {
			items[i] = item.dynamic()
		}
		return items
	case Map:
		entries := make(map[string]any, len(n.Children))
		for _, entry := range n.Children {
			entries[entry.Key] = entry.dynamic()
		}
		return entries
	default:
		return nil
	}
}
