package framing

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// An ID names a schema in a registry of one kind, by number or by UUID. IDs are
// comparable, and those of different kinds are never equal.
type ID struct {
	kind   Kind
	number int64
	uuid   uuid.UUID
}

// Number returns Confluent's ID with that number.
func Number(n int32) ID { return Confluent.Number(int64(n)) }

// Number returns k's ID with that number.
func (k Kind) Number(n int64) ID { return ID{kind: k, number: n} }

// UUID returns the ID that is a GUID of Confluent's, or a version id of Glue's.
func (k Kind) UUID(u uuid.UUID) ID { return ID{kind: k, uuid: u} }

// Kind returns whose id it is.
func (id ID) Kind() Kind { return id.kind }

// IsGUID reports whether id is a GUID of Confluent's, which derives from the schema's content.
func (id ID) IsGUID() bool { return id.kind == Confluent && id.uuid != uuid.Nil }

// Number returns the id's number, or false if it is a UUID.
func (id ID) Number() (n int64, ok bool) { return id.number, id.kind != Glue && !id.IsGUID() }

// Bare returns the id as its registry writes it: in decimal, or as a UUID with its hyphens.
func (id ID) Bare() string {
	if n, ok := id.Number(); ok {
		return strconv.FormatInt(n, 10)
	}
	return id.uuid.String()
}

// String is Bare for Confluent's ids. Others also say their kind, as in "globalId:7".
// Archives and jobs store this form.
func (id ID) String() string {
	if id.kind == Confluent {
		return id.Bare()
	}
	return id.kind.tag() + ":" + id.Bare()
}

func (k Kind) tag() string { return strings.TrimPrefix(string(k), "apicurio-") }

// ParseID is the inverse of String.
func ParseID(s string) (ID, bool) {
	kind, bits := Confluent, 32
	for _, k := range [...]Kind{GlobalID, ContentID, Glue} {
		if bare, ok := strings.CutPrefix(s, k.tag()+":"); ok {
			kind, bits, s = k, 64, bare
			break
		}
	}
	if n, err := strconv.ParseInt(s, 10, bits); err == nil {
		return kind.Number(n), kind != Glue
	}
	u, err := uuid.Parse(s)
	return kind.UUID(u), err == nil && !kind.Apicurio()
}

// Append appends a Confluent id's wire form, magic byte included.
func (id ID) Append(dst []byte) []byte {
	if id.IsGUID() {
		return append(append(dst, magicGUID), id.uuid[:]...)
	}
	return binary.BigEndian.AppendUint32(append(dst, magicNumber), uint32(id.number))
}
