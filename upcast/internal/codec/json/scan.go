// Package json is the JSON format, with its types taken from JSON Schema.
package json

import (
	"errors"
	"fmt"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/jsontext"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Format reads and writes the values of one schema. Scan demands only their
// shape, so that a repair can mend the rest; Check demands it all.
type Format struct {
	root *check
	// admits holds what an object must satisfy to be of a Record that shares a union with others.
	admits map[*schema.Type][]*check
}

// Scan implements codec.Format.
func (f *Format) Scan(d *codec.Doc, t *schema.Type, body []byte) (codec.Node, error) {
	d.Reset(body)
	v, err := jsontext.Parse(body)
	if err != nil {
		return codec.Node{}, err
	}
	defer v.Release()
	s := scanner{Format: f, doc: d, room: codec.Room(body)}
	n, err := s.value(t, v)
	n.Start, n.End = 0, uint32(len(body)) // with the white space around it
	return n, err
}

type scanner struct {
	*Format
	doc  *codec.Doc
	room int // how many more fields may be reserved
}

// tokenKinds holds the kinds of JSON that each kind of type is written as.
var tokenKinds = [schema.Record + 1]jsontext.Kind{
	schema.Null: jsontext.Null, schema.Bool: jsontext.Bool, schema.String: jsontext.String,
	schema.Integer: jsontext.Integer, schema.Number: jsontext.Integer | jsontext.Number,
	schema.Array: jsontext.Array, schema.Map: jsontext.Object, schema.Record: jsontext.Object,
}

// isOneOf counts 1.0 as an integer, as JSON Schema does.
func isOneOf(v jsontext.Value, kinds jsontext.Kind) bool {
	return v.Kind()&kinds != 0 || v.Kind() == jsontext.Number && kinds&jsontext.Integer != 0 && codec.IsWhole(v.Raw())
}

func (s *scanner) value(t *schema.Type, v jsontext.Value) (n codec.Node, err error) {
	start, end := v.Span()
	switch {
	case t.Kind == schema.Union:
		branch := s.branch(t, v)
		if branch < 0 {
			return n, mismatch(t, v)
		}
		n, err = s.value(t.Branches[branch], v)
		n = s.doc.Union(branch, n)
	case t.Kind != schema.Opaque && !isOneOf(v, tokenKinds[t.Kind]):
		return n, mismatch(t, v)
	case t.Kind == schema.Bool:
		n = codec.Bool(v.Bool())
	case t.Kind == schema.String:
		return s.string(v), nil
	case t.Kind == schema.Array:
		n, err = s.array(t, v)
	case t.Kind == schema.Map:
		n, err = s.entries(t, v)
	case t.Kind == schema.Record:
		n, err = s.record(t, v)
	default:
		n = codec.Run(int(start), int(end-start))
	}
	n.Start, n.End = start, end
	return n, err
}

func mismatch(t *schema.Type, v jsontext.Value) error {
	return fmt.Errorf("%s does not fit %s", v, t)
}

// branch returns the position of the branch that v is of, or -1.
func (s *scanner) branch(t *schema.Type, v jsontext.Value) int {
	found := -1
	for i, b := range t.Branches {
		switch {
		case b.Kind == schema.Opaque && found < 0: // it comes last
			return i
		case !isOneOf(v, tokenKinds[b.Kind]):
		case b.Kind == schema.Record && b != t.Sole() && !passesAll(s.admits[b], v):
		case b.Kind == schema.Number && v.Kind() == jsontext.Integer:
			found = i // unless a branch for integers follows
		default:
			return i
		}
	}
	return found
}

func (s *scanner) string(v jsontext.Value) codec.Node {
	start, end := v.Span()
	n := codec.Run(int(start+1), int(end-start-2))
	if v.Escaped() {
		n = codec.Text(s.doc, v.Text())
	}
	n.Start, n.End = start, end
	return n
}

func (s *scanner) array(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	first := s.doc.Reserve(v.Len())
	for i, item := range v.Items() {
		n, err := s.value(t.Elem, item)
		if err != nil {
			return n, codec.InItem(err, i)
		}
		s.doc.Nodes[first+i] = n
	}
	return codec.Run(first, v.Len()), nil
}

func (s *scanner) entries(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	first := s.doc.Reserve(2 * v.Len())
	at := first
	for name, value := range v.Members() {
		n, err := s.value(t.Elem, value)
		if err != nil {
			return n, codec.InEntry(err, name.Text())
		}
		s.doc.Nodes[at], s.doc.Nodes[at+1] = s.string(name), n
		at += 2
	}
	return codec.Run(first, 2*v.Len()), nil
}

var errMissing = errors.New("the field is required, and is missing")

func (s *scanner) record(t *schema.Type, v jsontext.Value) (codec.Node, error) {
	if s.room -= len(t.Fields); s.room < 0 {
		return codec.Node{}, codec.ErrRoom
	}
	first := s.doc.Reserve(len(t.Fields))
	clear(s.doc.Nodes[first:])
	var few [16]codec.Node
	rest, i := few[:0], -1
	for name, value := range v.Members() {
		// Members mostly come in the schema's order.
		if i++; i >= len(t.Fields) || t.Fields[i].Name != string(name.Text()) {
			i = t.Named(name.Text())
		}
		of := t.Rest.Elem
		if i >= 0 {
			of = t.Fields[i].Type
		}
		n, err := s.value(of, value)
		switch {
		case err != nil:
			return n, codec.InField(err, string(name.Text()))
		case i >= 0:
			s.doc.Nodes[first+i] = n
		default:
			rest = append(rest, s.string(name), n)
		}
	}
	for i := range t.Fields {
		if s.doc.Nodes[first+i].End == 0 && !t.Fields[i].Type.Optional() {
			return codec.Node{}, codec.InField(errMissing, t.Fields[i].Name)
		}
	}
	return s.doc.WithRest(codec.Run(first, len(t.Fields)), rest), nil
}
