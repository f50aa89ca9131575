package protobuf

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Append implements codec.Format. Like the generated code, it writes fields in
// the order of their numbers, and the unknown ones last.
func (*Format) Append(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	return appendValue(dst, d, t, n)
}

// appendValue writes no tag and no length.
func appendValue(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	switch {
	case t.Kind == schema.String, t.Kind == schema.Bytes:
		return append(dst, d.Text(n)...)
	case n.Start < n.End:
		return append(dst, d.Source[n.Start:n.End]...)
	case t.Kind != schema.Record:
		return appendNumber(dst, t, n)
	}
	for _, i := range t.ByNumber() {
		if f, value := &t.Fields[i], d.Child(n, i); !codec.IsAbsent(f.Type, value) && !codec.IsImplicit(f, value) {
			dst = appendField(dst, d, f, value)
		}
	}
	for rest := d.Rest(t, n); len(rest) > 0; rest = rest[2:] {
		dst = append(dst, d.Text(rest[1])...)
	}
	return dst
}

func appendNumber(dst []byte, t *schema.Type, n codec.Node) []byte {
	bits := uint64(n.Int())
	switch {
	case t.Kind == schema.Float:
		bits = uint64(math.Float32bits(float32(n.Float())))
	case t.Kind == schema.Enum:
		bits = uint64(t.NumberAt(n.Int()))
	case t.Wire == schema.Zigzag:
		bits = protowire.EncodeZigZag(n.Int())
	}
	switch wireOf(schema.Tag{}, t) {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits))
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits)
	default:
		return protowire.AppendVarint(dst, bits)
	}
}

func appendField(dst []byte, d *codec.Doc, f *schema.Field, n codec.Node) []byte {
	t, n := d.Unwrap(f.Type, n)
	var start int
	switch {
	case t.Kind == schema.Map:
		for entry := range slices.Chunk(d.Children(n), 2) {
			keyType, key := codec.ChildType(t, 0), entry[0]
			if t.Key != nil {
				keyType = t.Key
				key, _ = codec.ParseKey(t.Key, d.Text(key)) // whatever made the map has checked it
			}
			dst, start = open(dst, f.Tag)
			dst = appendTagged(dst, d, schema.Tag{Number: 1}, keyType, key)
			dst = measure(appendTagged(dst, d, schema.Tag{Number: 2}, t.Elem, entry[1]), start)
		}
	case f.Tag.Packed:
		dst, start = open(dst, f.Tag)
		for _, item := range d.Children(n) {
			dst = appendValue(dst, d, t.Elem, item)
		}
		dst = measure(dst, start)
	case t.Kind == schema.Array:
		for _, item := range d.Children(n) {
			dst = appendTagged(dst, d, f.Tag, t.Elem, item)
		}
	default:
		dst = appendTagged(dst, d, f.Tag, t, n)
	}
	return dst
}

func appendTagged(dst []byte, d *codec.Doc, tag schema.Tag, t *schema.Type, n codec.Node) []byte {
	wire := wireOf(tag, t)
	if wire == protowire.BytesType {
		dst, start := open(dst, tag)
		return measure(appendValue(dst, d, t, n), start)
	}
	dst = appendValue(protowire.AppendTag(dst, protowire.Number(tag.Number), wire), d, t, n)
	if tag.Group {
		dst = protowire.AppendTag(dst, protowire.Number(tag.Number), protowire.EndGroupType)
	}
	return dst
}

// open writes a tag and leaves one byte for a length, which is enough for most.
func open(dst []byte, tag schema.Tag) (_ []byte, start int) {
	dst = append(protowire.AppendTag(dst, protowire.Number(tag.Number), protowire.BytesType), 0)
	return dst, len(dst)
}

// measure fills in the length of what has been written since open.
func measure(dst []byte, start int) []byte {
	size := len(dst) - start
	if more := protowire.SizeVarint(uint64(size)) - 1; more > 0 {
		dst = append(dst, make([]byte, more)...)
		copy(dst[start+more:], dst[start:])
	}
	protowire.AppendVarint(dst[:start-1], uint64(size))
	return dst
}
