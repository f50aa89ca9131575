package avro

import (
	"encoding/binary"
	"math"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Append implements codec.Format.
func (Binary) Append(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	if t.Kind == schema.Bytes {
		return append(dst, d.Text(n)...)
	}
	return appendValue(dst, d, t, n)
}

func appendValue(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	if n.Start < n.End {
		return append(dst, d.Source[n.Start:n.End]...)
	}
	switch t.Kind {
	default: // null
	case schema.Bool:
		dst = append(dst, byte(n.Int()))
	case schema.Int, schema.Long, schema.Enum:
		dst = binary.AppendVarint(dst, n.Int())
	case schema.Float:
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(n.Float())))
	case schema.Double:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(n.Float()))
	case schema.String, schema.Bytes:
		dst = append(binary.AppendVarint(dst, int64(n.Len())), d.Text(n)...)
	case schema.Fixed:
		dst = append(dst, d.Text(n)...)
	case schema.Union:
		branch, value := d.Branch(n)
		dst = appendValue(binary.AppendVarint(dst, int64(branch)), d, t.Branches[branch], value)
	case schema.Record:
		dst = appendChildren(dst, d, t, n)
	case schema.Array, schema.Map:
		dst = appendBlock(dst, d, t, n)
	}
	return dst
}

func appendBlock(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	count := n.Len()
	if t.Kind == schema.Map {
		count /= 2
	}
	if count > 0 {
		dst = appendChildren(binary.AppendVarint(dst, int64(count)), d, t, n)
	}
	return append(dst, 0)
}

// appendChildren copies children that were neighbours in the source in one go.
func appendChildren(dst []byte, d *codec.Doc, t *schema.Type, n codec.Node) []byte {
	children := d.Children(n)
	for i := 0; i < len(children); i++ {
		start, end := children[i].Start, children[i].End
		if start >= end {
			dst = appendValue(dst, d, codec.ChildType(t, i), children[i])
			continue
		}
		for ; i+1 < len(children) && children[i+1].Start == end && children[i+1].End > end; i++ {
			end = children[i+1].End
		}
		dst = append(dst, d.Source[start:end]...)
	}
	return dst
}
