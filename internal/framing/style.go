package framing

import (
	"encoding/binary"
	"math"
)

// A Style is how the clients of one registry frame their records.
type Style struct {
	Kind   Kind
	Layout Layout
	// Fixed gives Layout even to a record that is of this kind already, and would keep its own.
	Fixed bool
}

// Frame returns how a part that was framed as from is published under id. It has no Body.
func (s Style) Frame(from Frame, id ID) Frame {
	f := Frame{ID: id, Layout: s.Layout}
	if from.ID.kind == id.kind && !s.Fixed {
		f.Layout = from.Layout
	}
	f.Wide = f.Wide || (!f.InHeader && id.number > math.MaxInt32)
	return f
}

// AppendPrefix appends what goes before the body, which is nothing if the id is in a header.
func (f Frame) AppendPrefix(dst []byte) []byte {
	switch {
	case f.InHeader:
		return dst
	case f.ID.kind == Glue && f.Zlib:
		return append(append(dst, magicGlue, glueZlib), f.ID.uuid[:]...)
	case f.ID.kind == Glue:
		return append(append(dst, magicGlue, gluePlain), f.ID.uuid[:]...)
	case f.Wide:
		return binary.BigEndian.AppendUint64(append(dst, magicNumber), uint64(f.ID.number))
	}
	return f.ID.Append(dst)
}

// AppendFrom appends the whole payload, with from's event as it is.
func (f Frame) AppendFrom(dst []byte, from Frame) ([]byte, error) {
	dst = f.AppendPrefix(dst)
	if f.Zlib == from.Zlib && (!from.AvroJSON || f.ID.kind.Apicurio()) {
		return append(dst, from.Body...), nil
	}
	event, err := from.Event()
	return f.Seal(append(dst, event...), len(dst)), err
}
