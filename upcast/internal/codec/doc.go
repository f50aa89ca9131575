// Package codec is what lies between a format's bytes and everything else.
//
// A Format scans a payload into a tree of Nodes, each of which remembers its
// span of the payload. A migration makes a new tree that shares every node it
// leaves alone. The Format then writes that tree: it copies each span that is
// still there, and encodes only the nodes that have none. So untouched values
// keep their bytes, the versions in the middle of a chain are seldom encoded,
// and rules read the result without a second scan.
package codec

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// A Format knows bytes, and nothing of migrations. It is safe for concurrent use.
type Format interface {
	// Scan resets d and indexes body, which must be exactly one well-formed
	// value of type t. It takes time and memory in proportion to len(body).
	Scan(d *Doc, t *schema.Type, body []byte) (Node, error)
	// Append appends the encoding of n, a value of type t in d.
	Append(dst []byte, d *Doc, t *schema.Type, n Node) []byte
}

// MaxBytes bounds a payload, so that a position in it fits a Node.
const MaxBytes = 1 << 30

// ErrSize says that a payload is past MaxBytes.
var ErrSize = fmt.Errorf("the payload is larger than %d bytes", MaxBytes)

// Room bounds the fields in a payload of a format in which those that are absent take no bytes.
func Room(body []byte) int { return 1<<22 + 16*len(body) }

// ErrRoom says that a payload is past its Room.
var ErrRoom = errors.New("the payload's records have more fields, absent ones included, than its size allows")

// A Node is one value in a Doc, to be read with its type. The zero Node is
// null, absent, zero or empty.
type Node struct {
	// Start and End delimit the value's encoding in Doc.Source. They are equal
	// for a value that was made, not scanned, and may then say where the value
	// stood that it replaces.
	Start, End uint32
	// bits holds a number, or two halves: where the text or the children
	// begin, and then their count or a union's branch.
	bits uint64
}

// Int makes an Int, a Long or an Enum.
func Int(v int64) Node { return Node{bits: uint64(v)} }

// Bool makes a Bool.
func Bool(v bool) Node {
	if v {
		return Int(1)
	}
	return Int(0)
}

// Float makes a Float or a Double.
func Float(v float64) Node { return Node{bits: math.Float64bits(v)} }

// Run makes a String, Bytes or Fixed of n bytes at first in Doc.Source; or a
// Record, Array or Map of n children at first in Doc.Nodes. The children of a
// Map are its keys and values in turn. Those of a Record are its fields, and
// then its type's Rest, if it holds any undeclared ones.
func Run(first, n int) Node { return Node{bits: uint64(first)<<32 | uint64(uint32(n))} }

// Int reads an Int, a Long or an Enum.
func (n Node) Int() int64 { return int64(n.bits) }

// Bool reads a Bool.
func (n Node) Bool() bool { return n.bits != 0 }

// Float reads a Float or a Double.
func (n Node) Float() float64 { return math.Float64frombits(n.bits) }

// Len is the number of children, or of bytes of text.
func (n Node) Len() int { return int(uint32(n.bits)) }

// Detached is the same value without its span, for a type that encodes it differently.
func (n Node) Detached() Node { return Node{bits: n.bits} }

func (n Node) first() int { return int(n.bits >> 32) }

// A Doc holds one payload's nodes, and those that migrations add. It belongs
// to one goroutine, and is reused from payload to payload.
type Doc struct {
	Source []byte
	Nodes  []Node
	made   []byte // text that is not in Source, addressed as if it followed it
	padded []byte
}

// keptScratch bounds what one outsized payload leaves allocated.
const keptScratch = 1 << 18

// Reset forgets all nodes, and starts on another payload.
func (d *Doc) Reset(source []byte) {
	if cap(d.Nodes) > keptScratch || cap(d.made) > keptScratch {
		*d = Doc{}
	}
	d.Source, d.Nodes, d.made = source, d.Nodes[:0], d.made[:0]
}

// Padded returns Source with n more bytes that mean nothing, for a scanner that reads
// ahead. A payload that is too large to copy gets none.
func (d *Doc) Padded(n int) []byte {
	if len(d.Source) > keptScratch {
		return d.Source
	}
	d.padded = append(slices.Grow(d.padded[:0], len(d.Source)+n), d.Source...)
	return d.padded[:len(d.Source)+n]
}

// Reserve makes room for n children, which the caller must all set, and
// returns the index of the first. It may move d.Nodes.
func (d *Doc) Reserve(n int) int {
	first := len(d.Nodes)
	d.Nodes = slices.Grow(d.Nodes, n)[:first+n]
	return first
}

// Children returns the children of a Record, an Array or a Map.
func (d *Doc) Children(n Node) []Node { return d.Nodes[n.first() : n.first()+n.Len()] }

// Child returns one of the Children.
func (d *Doc) Child(n Node, i int) Node { return d.Nodes[n.first()+i] }

// Group makes a Record, an Array or a Map of the given children.
func (d *Doc) Group(children ...Node) Node {
	d.Nodes = append(d.Nodes, children...)
	return Run(len(d.Nodes)-len(children), len(children))
}

// Rest returns the names and values, in turn, of the fields that a Record of type t holds and does not declare.
func (d *Doc) Rest(t *schema.Type, n Node) []Node {
	if n.Len() == len(t.Fields) {
		return nil
	}
	return d.Children(d.Child(n, len(t.Fields)))
}

// Undeclared returns the value that Rest holds for a name.
func (d *Doc) Undeclared(t *schema.Type, n Node, name string) (Node, bool) {
	for rest := d.Rest(t, n); len(rest) > 0; rest = rest[2:] {
		if string(d.Text(rest[0])) == name {
			return rest[1], true
		}
	}
	return Node{}, false
}

// WithRest makes a Record of the fields of n, and the given names and values as its Rest.
func (d *Doc) WithRest(n Node, rest []Node) Node {
	if len(rest) == 0 {
		return n
	}
	members := d.Group(rest...)
	first := len(d.Nodes)
	d.Nodes = append(append(d.Nodes, d.Children(n)...), members)
	return Run(first, n.Len()+1)
}

// Detach makes every node forget its span, so that another format can write them. It returns root without its own.
func (d *Doc) Detach(root Node) Node {
	for i, n := range d.Nodes {
		d.Nodes[i] = n.Detached()
	}
	return root.Detached()
}

// IsAbsent reports whether a field's value is left out.
func IsAbsent(t *schema.Type, n Node) bool { return n.Len() == 0 && t.Optional() }

// IsImplicit reports whether a Protobuf field that has no presence holds the value that goes unwritten.
func IsImplicit(f *schema.Field, n Node) bool {
	switch t := f.Type; {
	case t.Format != schema.Protobuf || f.Default == nil || t.Kind == schema.Union:
		return false
	case t.Kind == schema.Enum:
		return t.NumberAt(n.Int()) == 0
	case t.Kind == schema.String, t.Kind == schema.Bytes, t.Elem != nil:
		return n.Len() == 0
	}
	return n.bits == 0
}

// Union makes a Union that holds value in the given branch.
func (d *Doc) Union(branch int, value Node) Node {
	d.Nodes = append(d.Nodes, value)
	return Run(len(d.Nodes)-1, branch)
}

// Branch reads a Union.
func (d *Doc) Branch(n Node) (branch int, value Node) { return n.Len(), d.Nodes[n.first()] }

// Unwrap returns what a Union holds, and any other value as it is.
func (d *Doc) Unwrap(t *schema.Type, n Node) (*schema.Type, Node) {
	if t.Kind != schema.Union {
		return t, n
	}
	branch, value := d.Branch(n)
	return t.Branches[branch], value
}

// Text reads a String, Bytes or Fixed. The caller must not change the result.
func (d *Doc) Text(n Node) []byte {
	from, text := n.first(), d.Source
	if from >= len(text) {
		from, text = from-len(text), d.made
	}
	return text[from : from+n.Len() : from+n.Len()]
}

// Text makes a String, Bytes or Fixed from a copy of text.
func Text[T string | []byte](d *Doc, text T) Node {
	first := len(d.Source) + len(d.made)
	d.made = append(d.made, text...)
	return Run(first, len(text))
}

// Put makes the constant v, of type t.
func (d *Doc) Put(t *schema.Type, v *schema.Value) Node {
	switch t.Kind {
	case schema.Float, schema.Double:
		return Float(v.Float)
	case schema.String, schema.Bytes, schema.Fixed, schema.Integer, schema.Number, schema.Opaque:
		return Text(d, v.Text)
	case schema.Union:
		return d.Union(int(v.Int), d.Put(t.Branches[v.Int], &v.Items[0]))
	case schema.Array, schema.Map, schema.Record:
		first := d.Reserve(len(v.Items))
		for i := range v.Items {
			child := d.Put(ChildType(t, i), &v.Items[i])
			d.Nodes[first+i] = child
		}
		return Run(first, len(v.Items))
	default:
		return Int(v.Int)
	}
}

var keyType = &schema.Type{Kind: schema.String}

// ChildType is the type of child i of a Record, an Array or a Map.
func ChildType(t *schema.Type, i int) *schema.Type {
	switch {
	case t.Kind == schema.Record && i < len(t.Fields):
		return t.Fields[i].Type
	case t.Kind == schema.Record:
		return t.Rest
	case t.Kind == schema.Map && i%2 == 0:
		return keyType
	}
	return t.Elem
}
