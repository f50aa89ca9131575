package compat

import (
	"reflect"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/contract"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Declared is Avro's rules for when one side is a contract's schema, and the other may be of
// any format. The names of records count for nothing, and a type agrees with any that the
// contract's word for it takes in.
func Declared(d Direction, reader, writer *schema.Type) []Conflict {
	w := newWalk(d, resolution{loose: true}.types)
	w.compare("", reader, writer)
	return w.conflicts
}

// namedOnly starts the logical type of what a contract names and does not spell out. The
// names that it may have follow, the contract's own first, with bars between them.
const namedOnly = "named:"

func isNamedOnly(t *schema.Type) bool { return strings.HasPrefix(t.Foreign, namedOnly) }

func namesOf(t *schema.Type) []string {
	if isNamedOnly(t) {
		return strings.Split(strings.TrimPrefix(t.Foreign, namedOnly), "|")
	}
	return []string{t.String()}
}

func describe(t *schema.Type) string {
	if t.Kind != schema.Union || t.Format != schema.Avro {
		return namesOf(t)[0]
	}
	names := make([]string, len(t.Branches))
	for i, b := range t.Branches {
		names[i] = describe(b)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// agree reports whether a pair needs no closer look.
func agree(reader, writer *schema.Type) bool {
	switch r, w := namesOf(reader)[0], namesOf(writer)[0]; {
	case writer.Kind == schema.Absent, writer.Kind == schema.Opaque, reader.Dynamic(), r == "any":
		return true
	case reader.Kind == schema.Union || writer.Kind == schema.Union:
		return false
	case writer.Kind == schema.Null:
		return reader.Kind == schema.Null || reader.Kind == schema.Absent
	case reader.Kind == schema.Null: // which an ODCS type takes in, and which holds nothing of one
		return false
	case isNamedOnly(reader) && isNamedOnly(writer):
		return r == w || (r == "number" && w == "integer")
	case w == "integer" && (reader.Kind == schema.Float || reader.Kind == schema.Double):
		return true
	}
	// That a number may be written as an int does not let an int hold any number.
	narrows := namesOf(writer)[0] == "number" && contract.IsNamed(reader, "integer")
	return takesIn(reader, writer) || (takesIn(writer, reader) && !narrows)
}

// takesIn reports whether t is a contract's word for other.
func takesIn(t, other *schema.Type) bool {
	if isNamedOnly(other) || !isNamedOnly(t) && (t.Format != schema.Avro || other.Format == schema.Avro || t.Kind >= schema.Array) {
		return false
	}
	if t.Kind == schema.Enum {
		return other.Kind == schema.String
	}
	return slices.ContainsFunc(namesOf(t), func(name string) bool { return contract.IsNamed(other, name) })
}

// Alike reports whether two types have the same shape and defaults, and if they count, names.
func Alike(a, b *schema.Type, names bool) bool {
	return schema.Same(a, b) && slices.EqualFunc(a.Reachable(), b.Reachable(), func(x, y *schema.Type) bool {
		return (x.Name == y.Name || !names) && x.Fallback == y.Fallback && x.Foreign == y.Foreign && x.Syntax == y.Syntax &&
			slices.EqualFunc(x.Fields, y.Fields, func(f, g schema.Field) bool { return f.Name == g.Name && reflect.DeepEqual(f.Default, g.Default) })
	})
}
