// Package avro is the Avro format: its schemas and its binary encoding.
package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// Limits on one payload. Nulls and empty records take no bytes, so the length
// of a payload does not by itself bound the number of values in it.
const (
	maxDepth      = 5_000
	freeValues    = 1 << 20
	valuesPerByte = 4
)

var (
	errTruncated = errors.New("the payload ends before this value does")
	errVarint    = errors.New("a number is encoded in more bytes than its type has")
	errUTF8      = errors.New("the string is not valid UTF-8")
	errDepth     = fmt.Errorf("values are nested more than %d deep", maxDepth)
)

// Binary is Avro's binary encoding, as Confluent's serializers use it: a value
// whose whole schema is bytes has no length before it.
type Binary struct{}

// Scan implements codec.Format.
func (Binary) Scan(d *codec.Doc, t *schema.Type, body []byte) (codec.Node, error) {
	d.Reset(body)
	if len(body) > codec.MaxBytes {
		return codec.Node{}, codec.ErrSize
	}
	if t.Kind == schema.Bytes {
		return codec.Run(0, len(body)), nil
	}
	s := scanner{doc: d, buf: body, padded: d.Padded(lookahead), room: freeValues + valuesPerByte*int64(len(body))}
	root := s.value(t)
	if s.err == nil && s.pos < len(body) {
		s.err = fmt.Errorf("the value ends at byte %d of %d; the payload may have another schema", s.pos, len(body))
	}
	return root, s.err
}

// A scanner keeps its first error, after which what it returns means nothing.
type scanner struct {
	doc    *codec.Doc
	buf    []byte
	padded []byte // buf, and room for skim to read past its end
	pos    int
	depth  int
	room   int64 // how many more values may be reserved
	err    error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *scanner) value(t *schema.Type) (n codec.Node) {
	start := s.pos
	switch t.Kind {
	default: // null
	case schema.Bool:
		n = s.boolean()
	case schema.Int:
		n = codec.Int(s.int())
	case schema.Long:
		n = codec.Int(s.long())
	case schema.Float, schema.Double:
		n = s.float(t.Kind)
	case schema.String:
		n = s.string()
	case schema.Bytes:
		n = s.take(s.long())
	case schema.Fixed:
		n = s.take(int64(t.Size))
	case schema.Enum:
		n = codec.Int(int64(s.index(t, len(t.Symbols))))
	case schema.Union:
		if branch := s.index(t, len(t.Branches)); s.err == nil {
			n = s.doc.Union(branch, s.value(t.Branches[branch]))
		}
	case schema.Record, schema.Array, schema.Map:
		n = s.nested(t)
	}
	n.Start, n.End = uint32(start), uint32(s.pos)
	return n
}

func (s *scanner) long() int64 {
	if s.pos < len(s.buf) && s.buf[s.pos] < 0x80 {
		s.pos++
		return unzigzag(uint64(s.buf[s.pos-1]))
	}
	var u uint64
	for i, b := range s.buf[s.pos:] {
		if i == binary.MaxVarintLen64-1 && b > 1 {
			s.fail(errVarint)
			return 0
		}
		u |= uint64(b&0x7f) << (7 * uint(i) & 63)
		if b < 0x80 {
			s.pos += i + 1
			return unzigzag(u)
		}
	}
	s.fail(errTruncated)
	return 0
}

func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

func (s *scanner) int() int64 {
	start := s.pos
	v := s.long()
	if v != int64(int32(v)) || s.pos-start > binary.MaxVarintLen32 {
		s.fail(errVarint)
	}
	return v
}

func (s *scanner) index(t *schema.Type, choices int) int {
	i := s.int()
	if i < 0 || i >= int64(choices) {
		s.fail(fmt.Errorf("%s has no choice %d", t, i))
	}
	return int(i)
}

func (s *scanner) take(size int64) codec.Node {
	if uint64(size) > uint64(len(s.buf)-s.pos) {
		s.failLength(size)
		return codec.Node{}
	}
	s.pos += int(size)
	return codec.Run(s.pos-int(size), int(size))
}

func (s *scanner) failLength(size int64) {
	if size < 0 {
		s.fail(fmt.Errorf("the length is negative: %d", size))
		return
	}
	s.fail(fmt.Errorf("%w: it takes %d bytes and %d are left", errTruncated, size, len(s.buf)-s.pos))
}

func (s *scanner) boolean() codec.Node {
	if s.take(1); s.err != nil {
		return codec.Node{}
	}
	b := s.buf[s.pos-1]
	if b > 1 {
		s.fail(fmt.Errorf("a boolean is 0 or 1, not %d", b))
	}
	return codec.Bool(b == 1)
}

func (s *scanner) float(kind schema.Kind) codec.Node {
	rest := s.buf[s.pos:]
	if kind == schema.Float {
		if s.take(4); s.err == nil {
			return codec.Float(float64(math.Float32frombits(binary.LittleEndian.Uint32(rest))))
		}
	} else if s.take(8); s.err == nil {
		return codec.Float(math.Float64frombits(binary.LittleEndian.Uint64(rest)))
	}
	return codec.Node{}
}

func (s *scanner) string() codec.Node {
	n := s.take(s.long())
	if !utf8.Valid(s.buf[s.pos-n.Len() : s.pos]) {
		s.fail(errUTF8)
	}
	return n
}

func (s *scanner) nested(t *schema.Type) (n codec.Node) {
	s.depth++
	switch {
	case s.depth > maxDepth:
		s.fail(errDepth)
	case t.Kind == schema.Record:
		n = s.record(t)
	default:
		n = s.blocks(t)
	}
	s.depth--
	return n
}

func (s *scanner) reserve(n int) int {
	if s.room -= int64(n); s.room < 0 {
		s.fail(fmt.Errorf("the payload claims more values than its %d bytes allow", len(s.buf)))
		return 0
	}
	return s.doc.Reserve(n)
}

func (s *scanner) record(t *schema.Type) codec.Node {
	first := s.reserve(len(t.Fields))
	for i := 0; i < len(t.Fields) && s.err == nil; i++ {
		if i += s.skim(t.Fields[i:], first+i); i == len(t.Fields) {
			break
		}
		field := s.value(t.Fields[i].Type)
		if s.err != nil {
			s.err = codec.InField(s.err, t.Fields[i].Name)
		}
		s.doc.Nodes[first+i] = field
	}
	return codec.Run(first, len(t.Fields))
}

// blocks scans an array or a map. Children must lie side by side, so when a
// later block outgrows their place they move to one of twice the size.
func (s *scanner) blocks(t *schema.Type) codec.Node {
	var first, used, reserved int
	for {
		children, end := s.blockHeader(t)
		if used+children > reserved && s.err == nil {
			reserved = max(used+children, 2*used)
			moved := s.reserve(reserved)
			copy(s.doc.Nodes[moved:], s.doc.Nodes[first:first+used])
			first = moved
		}
		if children == 0 || s.err != nil {
			return codec.Run(first, used)
		}
		s.children(t, first, used, used+children)
		used += children
		if s.err == nil && end >= 0 && end != s.pos {
			s.err = fmt.Errorf("a block ends at byte %d, but its size says %d", s.pos, end)
		}
		if s.err != nil {
			return codec.Node{}
		}
	}
}

// blockHeader returns the number of children in the next block, and where it
// ends; or -1 for that, if it does not say.
func (s *scanner) blockHeader(t *schema.Type) (children, end int) {
	count, end := s.long(), -1
	if count < 0 {
		size := s.long()
		if uint64(size) > uint64(len(s.buf)-s.pos) {
			s.failLength(size)
		}
		count, end = -count, s.pos+int(size)
	}
	left := int64(len(s.buf) - s.pos)
	if count < 0 || count > s.room || count > left && (t.Kind == schema.Map || !mayBeEmpty(t.Elem)) {
		s.fail(fmt.Errorf("a block claims %d items, with %d bytes left", uint64(count), left))
		return 0, end
	}
	if t.Kind == schema.Map {
		count *= 2
	}
	return int(count), end
}

func mayBeEmpty(t *schema.Type) bool {
	return t.Kind == schema.Null || t.Kind == schema.Record || t.Kind == schema.Fixed && t.Size == 0
}

func (s *scanner) children(t *schema.Type, first, from, until int) {
	for i := from; i < until; i++ {
		var child codec.Node
		if of := codec.ChildType(t, i); of.Kind == schema.Record && s.depth < maxDepth { // as value would, with fewer calls
			start := s.pos
			s.depth++
			child = s.record(of)
			s.depth--
			child.Start, child.End = uint32(start), uint32(s.pos)
		} else {
			child = s.value(of)
		}
		if s.err != nil {
			// A key that failed cannot name its own entry.
			if t.Kind == schema.Array || i%2 == 1 {
				s.err = s.doc.InChild(s.err, t, codec.Run(first, i), i)
			}
			return
		}
		s.doc.Nodes[first+i] = child
	}
}
