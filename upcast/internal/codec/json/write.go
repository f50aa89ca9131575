package json

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Append implements codec.Format.
func (*Format) Append(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	return appendValue(dst, d, t, n)
}

func appendValue(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	if n.Start < n.End {
		return append(dst, d.Source[n.Start:n.End]...)
	}
	switch t.Kind {
	case schema.Null:
		return append(dst, "null"...)
	case schema.Bool:
		return strconv.AppendBool(dst, n.Bool())
	case schema.String:
		return jsontext.AppendString(dst, d.Text(n))
	case schema.Union:
		t, n = d.Unwrap(t, n)
		return appendValue(dst, d, t, n)
	case schema.Array:
		return append(appendChildren(append(dst, '['), d, t, n), ']')
	case schema.Map:
		return append(appendChildren(append(dst, '{'), d, t, n), '}')
	case schema.Record:
		return append(appendMembers(append(dst, '{'), d, t, n), '}')
	default:
		return append(dst, d.Text(n)...)
	}
}

func appendChildren(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	for i, child := range d.Children(n) {
		if t.Kind == schema.Map && i%2 == 1 {
			dst = append(dst, ':')
		} else if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendValue(dst, d, codec.ChildType(t, i), child)
	}
	return dst
}

// A member is a field; or, past the last of those, an index into the undeclared ones.
type member struct {
	place uint32
	index int
}

// appendMembers writes those that have a place in the source in that order, and then the new ones.
func appendMembers(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	var few [32]member
	members, fields, rest := few[:0], d.Children(n)[:len(t.Fields)], d.Rest(t, n)
	for i, field := range fields {
		if of := t.Fields[i].Type; !codec.IsAbsent(of, field) {
			_, held := d.Unwrap(of, field)
			members = append(members, member{cmp.Or(field.Start, held.Start), i})
		}
	}
	for i := 0; i < len(rest); i += 2 {
		members = append(members, member{rest[i].Start, len(fields) + i})
	}
	// No member starts at byte 0, so that stands for none, and wraps around to the end.
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.place-1, b.place-1) })
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if at := m.index - len(fields); at >= 0 {
			dst = append(appendValue(dst, d, codec.ChildType(t.Rest, 0), rest[at]), ':')
			dst = appendValue(dst, d, t.Rest.Elem, rest[at+1])
		} else {
			dst = append(jsontext.AppendString(dst, t.Fields[m.index].Name), ':')
			dst = appendValue(dst, d, t.Fields[m.index].Type, fields[m.index])
		}
	}
	return dst
}
