// Package protobuf is the Protobuf format: its schemas and its binary encoding.
package protobuf

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

const maxDepth = 1_000

// An occurrence is one tag's value in the payload, without its length or its end of group.
type occurrence struct {
	wire       protowire.Type
	start, end uint32
	next       int32 // the same field's next occurrence; zero ends the list
}

// A list holds the occurrences of one field.
type list struct{ first, last, count int32 }

// A scanner sorts a message's occurrences by field before it reads them, since
// those of one field may lie apart. Its slices are stacks, with a frame for each open message.
type scanner struct {
	*Format
	doc   *codec.Doc
	found []occurrence
	lists []list
	depth int
	room  int
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Scan implements codec.Format.
func (f *Format) Scan(d *codec.Doc, t *schema.Type, body []byte) (codec.Node, error) {
	d.Reset(body)
	if len(body) > codec.MaxBytes {
		return codec.Node{}, codec.ErrSize
	}
	s := scanners.Get().(*scanner)
	*s = scanner{Format: f, doc: d, found: append(s.found[:0], occurrence{}, occurrence{end: uint32(len(body))}), lists: s.lists[:0], room: codec.Room(body)}
	n, err := s.message(t, list{first: 1, count: 1})
	s.doc = nil
	scanners.Put(s)
	return n, err
}

// message merges the given occurrences. Only one that stands alone has a span.
func (s *scanner) message(t *schema.Type, parts list) (n codec.Node, err error) {
	if s.depth++; s.depth > maxDepth {
		return n, fmt.Errorf("messages are nested more than %d deep", maxDepth)
	}
	if s.room -= len(t.Fields); s.room < 0 {
		return n, codec.ErrRoom
	}
	frame, found := len(s.lists), len(s.found)
	s.lists = append(s.lists, make([]list, len(t.Fields))...)
	var unknown []codec.Node
	for at, i := parts.first, int32(0); i < parts.count; at, i = s.found[at].next, i+1 {
		if unknown, err = s.sort(t, frame, s.found[at], unknown); err != nil {
			return n, err
		}
	}
	first := s.doc.Reserve(len(t.Fields))
	for i := range t.Fields {
		if n, err = s.field(&t.Fields[i], s.lists[frame+i]); err != nil {
			return n, codec.InField(err, t.Fields[i].Name)
		}
		s.doc.Nodes[first+i] = n
	}
	s.lists, s.found, s.depth = s.lists[:frame], s.found[:found], s.depth-1
	n = s.doc.WithRest(codec.Run(first, len(t.Fields)), unknown)
	if parts.count == 1 {
		n.Start, n.End = s.found[parts.first].start, s.found[parts.first].end
	}
	return n, nil
}

// sort adds each occurrence in part to its field's list, or its number and its bytes to unknown.
func (s *scanner) sort(t *schema.Type, frame int, part occurrence, unknown []codec.Node) ([]codec.Node, error) {
	for pos := int(part.start); pos < int(part.end); {
		number, o, end, err := next(s.doc.Source[:part.end], pos)
		i := t.Numbered(int32(number))
		switch {
		case err != nil && i >= 0:
			return nil, codec.InField(err, t.Fields[i].Name)
		case err != nil:
			return nil, err
		case i < 0 || !accepts(&t.Fields[i], o.wire):
			unknown = append(unknown, codec.Text(s.doc, strconv.Itoa(int(number))), codec.Run(pos, end-pos))
		default:
			if t.Fields[i].Tag.Oneof != "" {
				if err := s.displace(t, frame, i); err != nil {
					return nil, err
				}
			}
			s.add(&s.lists[frame+i], o)
		}
		pos = end
	}
	return unknown, nil
}

func (s *scanner) add(l *list, o occurrence) {
	at := int32(len(s.found))
	if s.found = append(s.found, o); l.count == 0 {
		l.first = at
	} else {
		s.found[l.last].next = at
	}
	l.last, l.count = at, l.count+1
}

// displace forgets the other fields of a oneof, once it has seen that readers can get past them.
func (s *scanner) displace(t *schema.Type, frame, winner int) error {
	for i := range t.Fields {
		if f := &t.Fields[i]; i != winner && s.lists[frame+i].count > 0 && f.Tag.Oneof == t.Fields[winner].Tag.Oneof {
			if _, err := s.field(f, s.lists[frame+i]); err != nil {
				return codec.InField(err, f.Name)
			}
			s.lists[frame+i] = list{}
		}
	}
	return nil
}

// next reads the field at pos, and says where it ends.
func next(buf []byte, pos int) (_ protowire.Number, _ occurrence, end int, _ error) {
	number, wire, size := protowire.ConsumeTag(buf[pos:])
	if size < 0 || number > protowire.MaxValidNumber {
		return 0, occurrence{}, 0, fmt.Errorf("byte %d does not start a field; the payload may have another schema", pos)
	}
	start := pos + size
	var held []byte
	switch wire {
	case protowire.BytesType:
		held, size = protowire.ConsumeBytes(buf[start:])
	case protowire.StartGroupType:
		held, size = protowire.ConsumeGroup(number, buf[start:])
	default:
		size = protowire.ConsumeFieldValue(number, wire, buf[start:])
	}
	if size < 0 {
		return number, occurrence{}, 0, fmt.Errorf("field %d at byte %d is cut short or malformed", number, pos)
	}
	o := occurrence{wire: wire, start: uint32(start), end: uint32(start + size)}
	switch wire {
	case protowire.BytesType:
		o.start = o.end - uint32(len(held))
	case protowire.StartGroupType:
		o.end = o.start + uint32(len(held))
	default:
	}
	return number, o, start + size, nil
}

// accepts reports false for an occurrence that readers take for an unknown field.
func accepts(f *schema.Field, wire protowire.Type) bool {
	return wire == wireOf(f.Tag, valueType(f.Type)) || wire == protowire.BytesType && f.Type.Kind == schema.Array && !f.Tag.Group
}

// valueType is the type of what follows one tag of a field.
func valueType(t *schema.Type) *schema.Type {
	switch t.Kind {
	case schema.Union:
		return t.Branches[1]
	case schema.Array:
		return t.Elem
	default:
		return t
	}
}

func (s *scanner) field(f *schema.Field, l list) (codec.Node, error) {
	switch t := f.Type; {
	case l.count == 0 && f.Default == nil:
		return codec.Node{}, errors.New("the field is required, and is missing")
	case l.count == 0 && t.Kind != schema.Record:
		return codec.Node{}, nil
	case t.Kind == schema.Array:
		return s.array(f, l)
	case t.Kind == schema.Map:
		return s.entries(t, l)
	case t.Kind == schema.Union:
		n, err := s.single(t.Branches[1], l)
		return s.doc.Union(1, n), err
	default:
		return s.single(t, l)
	}
}

// single merges messages, and takes the last of any other value.
func (s *scanner) single(t *schema.Type, l list) (n codec.Node, err error) {
	if t.Kind == schema.Record {
		return s.message(t, l)
	}
	for at, i := l.first, int32(0); i < l.count && err == nil; at, i = s.found[at].next, i+1 {
		n, err = s.scalar(t, s.found[at].start, s.found[at].end)
	}
	return n, err
}
