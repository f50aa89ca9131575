package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/upcast"
)

// A Schema is the fields that a contract promises, each record before what it holds.
// A file writes it as an Avro schema, in which a logical type may stand by its name.
type Schema struct {
	Fields []upcast.Field
	// Docs has the description of each path that has one.
	Docs map[string]string

	at []yamldoc.Pos // of each field

	// What it was read from: a schema of this form, or an object of an ODCS file.
	own, object *yamldoc.Node
}

// UnmarshalNode implements yamldoc.Unmarshaler.
func (s *Schema) UnmarshalNode(n *yamldoc.Node) (mistakes yamldoc.Mistakes) {
	if n.Kind != yamldoc.Map || n.Child("fields") == nil {
		mistakes.Addf(n.Pos, "schema needs fields: a list like [{name: order_id, type: string}]")
		return mistakes
	}
	s.own = n
	r := schemaReader{Schema: s}
	r.mistakes.CheckKeys(n, typeKeys)
	if t := n.Child("type"); t != nil && !strings.EqualFold(t.Text, "record") && !strings.EqualFold(t.Text, "object") {
		r.mistakes.Addf(t.Pos, "the type of a schema must be record, not %q", t.Text)
	}
	r.inside(n, "")
	return r.mistakes
}

func (s *Schema) add(pos yamldoc.Pos, path, doc string, types []string) int {
	s.Fields, s.at = append(s.Fields, upcast.Field{Path: path, Types: types}), append(s.at, pos)
	if s.Docs == nil {
		s.Docs = map[string]string{}
	}
	if doc != "" {
		s.Docs[path] = doc
	}
	return len(s.Fields) - 1
}

func (s *Schema) locate(path string, otherwise yamldoc.Pos) yamldoc.Pos {
	if i := slices.IndexFunc(s.Fields, func(f upcast.Field) bool { return f.Path == path }); i >= 0 {
		return s.at[i]
	}
	return otherwise
}

type schemaReader struct {
	*Schema
	mistakes yamldoc.Mistakes
}

// typeKeys are those of a field or a type. Any other could be a demand that goes unenforced.
var typeKeys = []string{
	"aliases", "default", "description", "doc", "fields", "items", "logicalType", "name", "namespace",
	"nullable", "order", "precision", "required", "scale", "size", "symbols", "type", "values",
}

// inside reads the fields, items or values of the type n, which is at path.
func (r *schemaReader) inside(n *yamldoc.Node, path string) {
	for _, f := range items(n, "fields") {
		if name := text(f, "name"); name == "" || f.Child("type") == nil {
			r.mistakes.Addf(f.Pos, "a field needs a name and a type, like {name: order_id, type: string}")
		} else {
			r.value(f, below(path, name))
		}
	}
	for _, key := range []string{"items", "values"} {
		if elem := n.Child(key); elem != nil {
			r.value(elem, path+"[]")
		}
	}
}

func (r *schemaReader) value(n *yamldoc.Node, path string) {
	i := r.add(n.Pos, path, cmp.Or(text(n, "doc"), text(n, "description")), nil)
	types := r.types(n, path)
	nullable, required := false, true
	for key, flag := range map[string]*bool{"nullable": &nullable, "required": &required} {
		if given := n.Child(key); given != nil {
			r.mistakes = append(r.mistakes, yamldoc.Decode(given, flag)...)
		}
	}
	if (nullable || !required) && !slices.Contains(types, "null") {
		types = append(types, "null")
	}
	r.Fields[i].Types = types
}

// types returns the names of the types that n allows, and reads what is inside them.
func (r *schemaReader) types(n *yamldoc.Node, path string) (names []string) {
	switch n.Kind {
	case yamldoc.Null:
		return []string{"null"}
	case yamldoc.List:
		for _, branch := range n.Children {
			names = append(names, r.types(branch, path)...)
		}
		return names
	case yamldoc.Map:
		r.mistakes.CheckKeys(n, typeKeys)
		r.inside(n, path)
		if t := cmp.Or(n.Child("logicalType"), n.Child("type")); t != nil {
			names = r.types(t, path)
		} else {
			r.mistakes.Addf(n.Pos, "%s needs a type", path)
		}
		if precision := text(n, "precision"); precision != "" && slices.Equal(names, []string{"decimal"}) {
			names[0] = fmt.Sprintf("decimal(%s,%s)", precision, cmp.Or(text(n, "scale"), "0"))
		}
		return names
	default:
		return []string{strings.ReplaceAll(n.Text, " ", "")}
	}
}

func below(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// text returns the scalar at path, or "".
func text(n *yamldoc.Node, path ...string) string {
	if n = n.Find(path...); n == nil || n.Kind == yamldoc.Null {
		return ""
	}
	return n.Text
}

// items returns the list at path, or nil.
func items(n *yamldoc.Node, path ...string) []*yamldoc.Node {
	if n = n.Find(path...); n == nil || n.Kind == yamldoc.Null {
		return nil
	}
	return n.Items()
}
