// Package framing finds and writes the schema id that goes with a key or a value,
// in the ways of Confluent's, Apicurio's and AWS Glue's serializers.
//
// Looking framed proves nothing, since a big-endian number also starts with a zero
// byte: only a registry can say whether the id exists, and only a decoder whether it
// fits. Nor do the bytes say whose id it is, so the caller names a [Kind].
package framing

import (
	"encoding/binary"
	"math"
	"slices"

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

// A Kind says whose ids records carry. Archives store these names.
type Kind string

// Apicurio numbers versions and contents apart, and a prefix does not say which it holds.
const (
	Confluent Kind = ""
	GlobalID  Kind = "apicurio-globalId"
	ContentID Kind = "apicurio-contentId"
	Glue      Kind = "glue"
)

// Known reports whether k is one of the kinds above.
func (k Kind) Known() bool { return k == Confluent || k == Glue || k.Apicurio() }

// Apicurio reports whether k is either of Apicurio's kinds.
func (k Kind) Apicurio() bool { return k == GlobalID || k == ContentID }

// String names the framing in a message.
func (k Kind) String() string {
	switch k {
	case Confluent:
		return "Confluent's framing"
	case Glue:
		return "Glue's framing"
	default:
		return "Apicurio's " + k.tag() + " framing"
	}
}

// A Layout is where and how the id is written. The zero value is a kind's plain prefix.
type Layout struct {
	InHeader bool // the id is in a header, and the payload has no prefix
	Wide     bool // Apicurio's prefix has eight bytes of id, not four
	Zlib     bool // Glue's body is compressed
}

// A Frame is a key or value taken apart.
type Frame struct {
	ID   ID
	Body []byte // what follows the prefix; see Event
	Layout
	// AvroJSON means that Apicurio's encoding header says the body is Avro as JSON text.
	AvroJSON bool
}

const (
	magicNumber = 0
	magicGUID   = 1
	magicGlue   = 3

	gluePlain = 0
	glueZlib  = 5
)

// Parse takes a part of r apart, and reports whether it looks framed. As in the
// deserializers, a header wins over a prefix. Null is never framed.
func (k Kind) Parse(r *record.Record, p Part) (Frame, bool) {
	switch payload := p.Of(r); {
	case payload == nil:
		return Frame{}, false
	case k == Confluent:
		return parseConfluent(r, p, payload)
	case k == Glue:
		return parseGlue(payload)
	default:
		return k.parseApicurio(r, p, payload)
	}
}

func parseConfluent(r *record.Record, p Part, payload []byte) (Frame, bool) {
	if header, _ := r.Header(p.Header()); header != nil {
		id, _, ok := cut(header)
		return Frame{ID: id, Body: payload, Layout: Layout{InHeader: true}}, ok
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
		id = Confluent.UUID(uuid.UUID(b[1:17]))
		return id, b[17:], id.IsGUID()
	}
	return ID{}, nil, false
}

func parseGlue(payload []byte) (Frame, bool) {
	if len(payload) < 18 || payload[0] != magicGlue || (payload[1] != gluePlain && payload[1] != glueZlib) {
		return Frame{}, false
	}
	return Frame{ID: Glue.UUID(uuid.UUID(payload[2:18])), Body: payload[18:], Layout: Layout{Zlib: payload[1] == glueZlib}}, true
}

// parseApicurio takes k for the kind of a prefix. A header names its own.
func (k Kind) parseApicurio(r *record.Record, p Part, payload []byte) (Frame, bool) {
	names := p.apicurioHeaders()
	encoding, _ := r.Header(names.encoding)
	f := Frame{Body: payload, Layout: Layout{InHeader: true}, AvroJSON: string(encoding) == "JSON"}
	for _, kind := range [...]Kind{ContentID, GlobalID} {
		if header, _ := r.Header(names.id(kind)); len(header) == 8 {
			f.ID = kind.Number(int64(binary.BigEndian.Uint64(header)))
			return f, f.ID.number >= 0
		}
	}
	if len(payload) < 5 || payload[0] != magicNumber || slices.ContainsFunc(r.Headers, func(h record.Header) bool { return h.Key == names.artifact }) {
		return Frame{}, false
	}
	// No id is zero, so four zeros are the first half of eight bytes.
	n := binary.BigEndian.Uint32(payload[1:])
	f.Body, f.Layout = payload[5:], Layout{}
	if n == 0 && len(payload) >= 9 {
		n, f.Body, f.Wide = binary.BigEndian.Uint32(payload[5:]), payload[9:], true
	}
	f.ID = k.Number(int64(n))
	return f, n > 0 && (f.Wide || n <= math.MaxInt32)
}

// Suspect returns the kind that r's value has unmistakable marks of, if k would miss them.
func (k Kind) Suspect(r *record.Record) (Kind, bool) {
	if f, ok := GlobalID.Parse(r, Value); ok && f.InHeader {
		return f.ID.kind, !k.Apicurio()
	}
	f, ok := Glue.Parse(r, Value)
	return Glue, ok && k != Glue && f.ID.uuid.Version() == 4 && f.ID.uuid.Variant() == uuid.RFC4122
}
