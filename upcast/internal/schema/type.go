// Package schema is the type tree that every format's schemas are read into.
// Migrations and expressions are checked against it, and know no format.
package schema

import (
	"slices"
	"time"
)

// A Kind is the shape of a value.
type Kind uint8

// The kinds. Those before Array are scalars.
const (
	Null Kind = iota
	Bool
	Int
	Long
	Float
	Double
	String
	Bytes
	Fixed
	Enum
	Uint    // 32 bits without a sign
	Ulong   // 64 bits without a sign
	Integer // a whole number of any size, held as its text
	Number  // any number, held as its text
	Absent  // what a field holds when it is left out; always branch 0 of a Union
	Opaque  // JSON of another shape than its schema describes but does not demand
	Array
	Map
	Union
	Record
)

// A Format is a family of schemas, with its own encoding and its own rules of evolution.
type Format uint8

// The formats.
const (
	Avro Format = iota
	JSON
	Protobuf
)

// A Wire is one of Protobuf's ways to encode an integer.
type Wire uint8

// The ways.
const (
	Varint Wire = iota
	Zigzag
	FixedWidth
)

// A Logical is a meaning laid over a kind.
type Logical uint8

// The logical types.
const (
	Plain          Logical = iota
	Decimal                // an unscaled big-endian integer in Bytes or Fixed
	BigDecimal             // Bytes that hold an unscaled integer and its own scale
	UUID                   // a String, or a Fixed of 16
	Duration               // a Fixed of 12: months, days and milliseconds
	Instant                // a Record of seconds and nanoseconds since the epoch
	Period                 // a Record of seconds and nanoseconds
	Wrapper                // a Record that stands for its one field
	Date                   // Units since the epoch
	Time                   // Units since midnight
	Timestamp              // Units since the epoch
	LocalTimestamp         // the same, on a wall clock with no zone
)

// Day is the Unit of a Date.
const Day = 24 * time.Hour

// A Type is a node of the tree. Records may lead back to themselves. A Type
// does not change once its parser has returned it.
type Type struct {
	Kind    Kind
	Logical Logical
	Format  Format
	Wire    Wire

	Fields   []Field  // Record
	Elem     *Type    // Array, Map
	Branches []*Type  // Union; none is itself a Union
	Symbols  []string // Enum; also a String that only these are valid for
	Fallback string   // the symbol that stands in for unknown ones, if any
	Size     int      // Fixed

	Unit             time.Duration // Date, Time, Timestamp, LocalTimestamp
	Precision, Scale int           // Decimal

	// Foreign names a meaning that the schema gives a Plain scalar and that has
	// no Logical, such as io.debezium.time.MicroTimestamp.
	Foreign string

	Name    string // the full name of a Record, an Enum or a Fixed
	Aliases []string

	// Rest is a Map for the fields that a Record holds and does not declare, by
	// name or by number. It is nil in a format that can hold none.
	Rest *Type
	// Key is the type of a Map's keys, if that is not String. They are held as text all the same.
	Key *Type
	// Numbers holds the number of each symbol, if an Enum is encoded by those.
	Numbers []int32
	// Syntax is what a JSON String is said to hold, such as date-time or base64.
	Syntax string
	// Implied is what an Absent value stands for, if its schema says.
	Implied *Field

	index *index
}

// A Field is a part of a record.
type Field struct {
	Name    string
	Aliases []string
	Type    *Type
	Default *Value // nil if there is none
	// BadDefault is set when the schema gives a default that does not fit.
	// Registries hold such schemas, and they work until the default is needed.
	BadDefault error
	// Unlisted marks a field that the plan speaks of and the schema does not.
	Unlisted bool

	Tag Tag
}

// A Tag says how Protobuf encodes a field.
type Tag struct {
	Number        int32
	Packed, Group bool
	Oneof         string
}

// A Value is a constant, to be read with its Type.
type Value struct {
	Int   int64 // also a Bool, an Enum's position and a Union's branch
	Float float64
	Text  string  // String, Bytes, Fixed
	Items []Value // fields, items, a Map's keys and values in turn, or a Union's one value
}

// FieldIndex returns the position of the named field, or -1.
func (t *Type) FieldIndex(name string) int {
	for i := range t.Fields {
		if t.Fields[i].Name == name {
			return i
		}
	}
	return -1
}

// FieldNames lists a record's fields in order.
func (t *Type) FieldNames() []string {
	names := make([]string, len(t.Fields))
	for i := range t.Fields {
		names[i] = t.Fields[i].Name
	}
	return names
}

// NullBranch returns the position of null in a union, or -1.
func (t *Type) NullBranch() int {
	return slices.IndexFunc(t.Branches, func(b *Type) bool { return b.Kind == Null })
}

// Optional reports whether a value of t may be Absent.
func (t *Type) Optional() bool { return len(t.Branches) > 0 && t.Branches[0].Kind == Absent }

// Void reports whether t holds nothing that a path or an expression can reach.
func (t *Type) Void() bool { return t.Kind == Null || t.Kind == Absent || t.Kind == Opaque }

// Sole returns the only branch that is not Void, of a union that has just one.
// Any other type is returned as it is.
func (t *Type) Sole() *Type {
	if len(t.Branches) == 1 {
		return t.Branches[0]
	}
	sole := t
	for _, b := range t.Branches {
		switch {
		case b.Void():
		case sole != t:
			return t
		default:
			sole = b
		}
	}
	return sole
}

// Unwrapped returns the type that a Wrapper stands for, and any other as it is.
func (t *Type) Unwrapped() *Type {
	if t.Logical == Wrapper {
		return t.Fields[0].Type
	}
	return t
}

// Numeral reports whether t is a number that is held as its text.
func (t *Type) Numeral() bool { return t.Kind == Integer || t.Kind == Number }

// Choices returns the branches of a union, and any other type on its own.
func (t *Type) Choices() []*Type {
	if t.Kind == Union {
		return t.Branches
	}
	return []*Type{t}
}

// Temporal reports whether t counts Units.
func (t *Type) Temporal() bool { return t.Logical >= Date }

// IsDecimal reports whether t is either sort of decimal.
func (t *Type) IsDecimal() bool { return t.Logical == Decimal || t.Logical == BigDecimal }

// Contradicts reports whether t and other each have a Foreign meaning, and not the same one.
func (t *Type) Contradicts(other *Type) bool {
	return t.Foreign != other.Foreign && t.Foreign != "" && other.Foreign != ""
}
