package schema

import (
	"cmp"
	"slices"
	"strconv"
)

// Any is the type of JSON that has no static shape, and AnyArray and AnyObject are two of its branches.
var Any, AnyArray, AnyObject = dynamic()

// Stray is the last branch of a union that takes, for a repair to mend, what its schema does not allow.
var Stray = &Type{Kind: Opaque, Format: JSON}

func dynamic() (value, array, object *Type) {
	value = &Type{Kind: Union, Format: JSON}
	for _, kind := range []Kind{Null, Bool, Number, Integer, String} {
		value.Branches = append(value.Branches, &Type{Kind: kind, Format: JSON})
	}
	array, object = &Type{Kind: Array, Format: JSON, Elem: value}, &Type{Kind: Map, Format: JSON, Elem: value}
	value.Branches = append(value.Branches, array, object)
	return value, array, object
}

// Dynamic reports whether t is Any, optional or not.
func (t *Type) Dynamic() bool {
	return len(t.Branches) >= len(Any.Branches) && slices.Equal(t.Branches[len(t.Branches)-len(Any.Branches):], Any.Branches)
}

// OptionalField makes a field that holds a value of t, or by default is absent.
func OptionalField(name string, t *Type) Field {
	branches := slices.Concat([]*Type{{Kind: Absent, Format: t.Format}}, t.Choices())
	return Field{Name: name, Type: &Type{Kind: Union, Format: t.Format, Branches: branches}, Default: &Value{Items: []Value{{}}}}
}

// Shapeless reports whether t is a JSON Record of which the schema names no field.
func (t *Type) Shapeless() bool {
	return t.Format == JSON && t.Rest != nil && !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Unlisted })
}

// Declares reports whether a Record has the field that its Rest would know by key.
func (t *Type) Declares(key []byte) bool {
	if t.Format != Protobuf {
		return t.Named(key) >= 0
	}
	number, err := strconv.ParseInt(string(key), 10, 32)
	return err == nil && t.Numbered(int32(number)) >= 0
}

type index struct {
	byName   map[string]int
	byNumber []int
}

// Index prepares Named, Numbered and ByNumber, once a Record has all its fields.
func (t *Type) Index() {
	t.index = &index{byName: make(map[string]int, len(t.Fields))}
	for i := range t.Fields {
		t.index.byName[t.Fields[i].Name], t.index.byNumber = i, append(t.index.byNumber, i)
	}
	slices.SortStableFunc(t.index.byNumber, func(a, b int) int { return cmp.Compare(t.Fields[a].Tag.Number, t.Fields[b].Tag.Number) })
}

// Named is FieldIndex for a name from a payload.
func (t *Type) Named(name []byte) int {
	if t.index == nil {
		return t.FieldIndex(string(name))
	}
	if i, ok := t.index.byName[string(name)]; ok {
		return i
	}
	return -1
}

// ByNumber lists the positions of the fields in the order of their numbers.
func (t *Type) ByNumber() []int { return t.index.byNumber }

// Numbered returns the position of the field with a number, or -1.
func (t *Type) Numbered(number int32) int {
	if i := int(number) - 1; uint(i) < uint(len(t.Fields)) && t.Fields[i].Tag.Number == number {
		return i
	}
	if at, ok := slices.BinarySearchFunc(t.index.byNumber, number, func(i int, n int32) int { return cmp.Compare(t.Fields[i].Tag.Number, n) }); ok {
		return t.index.byNumber[at]
	}
	return -1
}

// Position is the value of an Enum with Numbers for a number. One that has no symbol gives a negative position.
func (t *Type) Position(number int32) int64 {
	if i := slices.Index(t.Numbers, number); i >= 0 {
		return int64(i)
	}
	return ^int64(uint32(number))
}

// NumberAt is the inverse of Position.
func (t *Type) NumberAt(position int64) int32 {
	if position < 0 {
		return int32(^position)
	}
	return t.Numbers[position]
}

// Symbol names a value of an Enum. A number that has no symbol is named by its digits.
func (t *Type) Symbol(position int64) string {
	if position < 0 {
		return strconv.Itoa(int(t.NumberAt(position)))
	}
	return t.Symbols[position]
}
