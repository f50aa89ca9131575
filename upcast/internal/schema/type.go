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
	Array
	Map
	Union
	Record
)

// A Logical is a meaning laid over a scalar kind.
type Logical uint8

// The logical types.
const (
	Plain          Logical = iota
	Decimal                // an unscaled big-endian integer in Bytes or Fixed
	BigDecimal             // Bytes that hold an unscaled integer and its own scale
	UUID                   // a String, or a Fixed of 16
	Duration               // a Fixed of 12: months, days and milliseconds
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

	Fields   []Field // Record
	Elem     *Type   // Array, Map
	Branches []*Type // Union; none is itself a Union
	Symbols  []string
	Fallback string // the symbol that stands in for unknown ones, if any
	Size     int    // Fixed

	Unit             time.Duration // Date, Time, Timestamp, LocalTimestamp
	Precision, Scale int           // Decimal

	// Foreign names a meaning that the schema gives a Plain scalar and that has
	// no Logical, such as io.debezium.time.MicroTimestamp.
	Foreign string

	Name    string // the full name of a Record, an Enum or a Fixed
	Aliases []string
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

// Sole returns the only branch besides null of a union that has just one.
// Any other type is returned as it is.
func (t *Type) Sole() *Type {
	switch null := t.NullBranch(); {
	case len(t.Branches) == 1:
		return t.Branches[0]
	case len(t.Branches) == 2 && null >= 0:
		return t.Branches[1-null]
	}
	return t
}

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
