package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

func wireOf(tag schema.Tag, t *schema.Type) protowire.Type {
	switch {
	case tag.Group:
		return protowire.StartGroupType
	case t.Kind == schema.String, t.Kind == schema.Bytes, t.Kind >= schema.Array:
		return protowire.BytesType
	case t.Kind == schema.Float, t.Wire == schema.FixedWidth && isNarrow(t):
		return protowire.Fixed32Type
	case t.Kind == schema.Double, t.Wire == schema.FixedWidth:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

func isNarrow(t *schema.Type) bool {
	return t.Kind == schema.Int || t.Kind == schema.Uint || t.Kind == schema.Enum
}

// scalar reads a value that is known to fill its span.
func (s *scanner) scalar(t *schema.Type, start, end uint32) (n codec.Node, err error) {
	raw := s.doc.Source[start:end]
	switch wireOf(schema.Tag{}, t) {
	case protowire.BytesType:
		if t.Kind == schema.String && !utf8.Valid(raw) {
			return n, errors.New("the string is not valid UTF-8")
		}
		return codec.Run(int(start), len(raw)), nil
	case protowire.Fixed32Type:
		n, err = number(t, uint64(binary.LittleEndian.Uint32(raw)))
	case protowire.Fixed64Type:
		n, err = number(t, binary.LittleEndian.Uint64(raw))
	default:
		bits, _ := protowire.ConsumeVarint(raw)
		n, err = number(t, bits)
	}
	n.Start, n.End = start, end
	return n, err
}

// number refuses the bits that readers would cut off.
func number(t *schema.Type, bits uint64) (codec.Node, error) {
	v := int64(bits)
	if isNarrow(t) && bits > math.MaxUint32 && (t.Kind == schema.Uint || t.Wire == schema.Zigzag || v != int64(int32(v))) {
		return codec.Node{}, fmt.Errorf("the number is too wide for %s", t)
	}
	switch {
	case t.Kind == schema.Bool:
		return codec.Bool(bits != 0), nil
	case t.Kind == schema.Float:
		return codec.Float(float64(math.Float32frombits(uint32(bits)))), nil
	case t.Kind == schema.Enum:
		v = t.Position(int32(v))
	case t.Wire == schema.Zigzag:
		v = protowire.DecodeZigZag(bits)
	case t.Kind == schema.Int:
		v = int64(int32(v))
	}
	return codec.Int(v), nil // a Double has the same bits
}

func (s *scanner) array(f *schema.Field, l list) (codec.Node, error) {
	t := f.Type.Elem
	if wire := wireOf(f.Tag, t); wire != protowire.BytesType && wire != protowire.StartGroupType {
		return s.numbers(t, wire, l)
	}
	first := s.doc.Reserve(int(l.count))
	for at, i := l.first, 0; i < int(l.count); at, i = s.found[at].next, i+1 {
		n, err := s.single(t, list{first: at, count: 1})
		if err != nil {
			return n, codec.InItem(err, i)
		}
		s.doc.Nodes[first+i] = n
	}
	return codec.Run(first, int(l.count)), nil
}

// numbers reads packed occurrences and others alike, as each is a run of values.
func (s *scanner) numbers(t *schema.Type, wire protowire.Type, l list) (codec.Node, error) {
	first := len(s.doc.Nodes)
	for at := l.first; at != 0; at = s.found[at].next {
		for o := s.found[at]; o.start < o.end; {
			size := protowire.ConsumeFieldValue(0, wire, s.doc.Source[o.start:o.end])
			if size < 0 {
				return codec.Node{}, fmt.Errorf("the packed number at byte %d is cut short or malformed", o.start)
			}
			n, err := s.scalar(t, o.start, o.start+uint32(size))
			if err != nil {
				return n, codec.InItem(err, len(s.doc.Nodes)-first)
			}
			s.doc.Nodes, o.start = append(s.doc.Nodes, n), n.End
		}
	}
	return codec.Run(first, len(s.doc.Nodes)-first), nil
}

func (s *scanner) entries(t *schema.Type, l list) (codec.Node, error) {
	first, entry := s.doc.Reserve(2*int(l.count)), s.entryTypes[t]
	for at, i := l.first, 0; i < int(l.count); at, i = s.found[at].next, i+1 {
		n, err := s.message(entry, list{first: at, count: 1})
		if err != nil {
			return n, codec.InItem(err, i)
		}
		key := s.doc.Child(n, 0)
		if t.Key != nil {
			key = codec.Text(s.doc, s.doc.Show(nil, t.Key, key))
		}
		s.doc.Nodes[first+2*i], s.doc.Nodes[first+2*i+1] = key, s.doc.Child(n, 1)
	}
	return codec.Run(first, s.keepLast(s.doc.Nodes[first:first+2*int(l.count)])), nil
}

// keepLast leaves each key once, with its last value, and returns how many nodes are left.
func (s *scanner) keepLast(entries []codec.Node) int {
	const few = 16
	var places map[string]int
	if len(entries) > 2*few {
		places = make(map[string]int, len(entries)/2)
	}
	kept := 0
	for entry := range slices.Chunk(entries, 2) {
		key, at := s.doc.Text(entry[0]), 0
		if places == nil {
			for at < kept && string(s.doc.Text(entries[at])) != string(key) {
				at += 2
			}
		} else if known, ok := places[string(key)]; ok {
			at = known
		} else {
			at, places[string(key)] = kept, kept
		}
		copy(entries[at:], entry)
		kept = max(kept, at+2)
	}
	return kept
}
