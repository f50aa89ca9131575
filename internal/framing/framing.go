// Package framing finds and writes the schema id that goes with a key or a value.
//
// It knows Confluent's layouts: a zero byte and a 32-bit id, or a one and a
// 16-byte GUID, either in front of the payload or in a header. Looking framed
// proves nothing, since a big-endian number also starts with a zero byte: only a
// registry can say whether the id exists, and only a decoder whether it fits.
package framing

import (
	"encoding/binary"
	"strconv"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/internal/record"
)

// A Part is one of the two halves of a record that can have a schema.
type Part string

// The names are the suffixes of the parts' default subjects.
const (
	Key   Part = "key"
	Value Part = "value"
)

// Parts lists both parts.
var Parts = [...]Part{Key, Value}

// Of returns the part's bytes in r.
func (p Part) Of(r *record.Record) []byte {
	if p == Key {
		return r.Key
	}
	return r.Value
}

// Subject returns the subject that holds the part's schemas by default.
func (p Part) Subject(topic string) string { return topic + "-" + string(p) }

// Header returns the name of the header that may carry the part's schema id.
func (p Part) Header() string {
	if p == Key {
		return "__key_schema_id"
	}
	return "__value_schema_id"
}

const (
	magicNumber = 0
	magicGUID   = 1
)

// An ID names a schema in a registry, by number or by GUID. IDs are comparable.
type ID struct {
	number int32
	guid   uuid.UUID
}

// Number returns the ID with that number.
func Number(n int32) ID { return ID{number: n} }

// ParseID is the inverse of String.
func ParseID(s string) (ID, bool) {
	if n, err := strconv.ParseInt(s, 10, 32); err == nil {
		return Number(int32(n)), true
	}
	guid, err := uuid.Parse(s)
	return ID{guid: guid}, err == nil
}

// IsGUID reports whether id derives from the schema's content, and so means the
// same in every registry.
func (id ID) IsGUID() bool { return id.guid != uuid.Nil }

// String returns the number in decimal, or the GUID with its hyphens.
func (id ID) String() string {
	if id.IsGUID() {
		return id.guid.String()
	}
	return strconv.Itoa(int(id.number))
}

// Append appends the id's wire form, magic byte included.
func (id ID) Append(dst []byte) []byte {
	if id.IsGUID() {
		return append(append(dst, magicGUID), id.guid[:]...)
	}
	return binary.BigEndian.AppendUint32(append(dst, magicNumber), uint32(id.number))
}

// A Frame is a key or value taken apart.
type Frame struct {
	ID       ID
	Body     []byte // the encoded event
	InHeader bool   // the id is in Part.Header, and Body is the whole payload
}

// Parse takes a part of r apart, and reports whether it looks framed. As in
// Confluent's deserializers, a header wins over a prefix. Null is never framed.
func Parse(r *record.Record, p Part) (Frame, bool) {
	payload := p.Of(r)
	if payload == nil {
		return Frame{}, false
	}
	if header, _ := r.Header(p.Header()); header != nil {
		id, _, ok := cut(header)
		return Frame{ID: id, Body: payload, InHeader: true}, ok
	}
	// Serializers put GUIDs in headers only. Taking a leading one for a GUID
	// would make a registry request of every 256th random key.
	if len(payload) == 0 || payload[0] != magicNumber {
		return Frame{}, false
	}
	id, body, ok := cut(payload)
	return Frame{ID: id, Body: body}, ok
}

func cut(b []byte) (id ID, rest []byte, ok bool) {
	switch {
	case len(b) >= 5 && b[0] == magicNumber:
		n := int32(binary.BigEndian.Uint32(b[1:]))
		return Number(n), b[5:], n >= 0
	case len(b) >= 17 && b[0] == magicGUID:
		id = ID{guid: uuid.UUID(b[1:17])}
		return id, b[17:], id.IsGUID()
	}
	return ID{}, nil, false
}

// Relabel returns a schema id header's value with id in place of its own. What
// follows the id, which in Protobuf is the message's index, is kept.
func Relabel(header []byte, id ID) []byte {
	_, rest, _ := cut(header)
	return append(id.Append(nil), rest...)
}
