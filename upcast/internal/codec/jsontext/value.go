// Package jsontext reads JSON strictly, without a schema, into a flat tree that
// remembers where each value stands.
package jsontext

import (
	"encoding/json"
	"iter"
	"sync"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
)

// A Kind is one of JSON's types. Kinds may be joined into a set.
type Kind uint8

// The kinds. An Integer is a number that is written with no point and no exponent.
const (
	Null Kind = 1 << iota
	Bool
	Integer
	Number
	String
	Array
	Object
)

// A token is one value. Those of its children follow it, an object's names and values in turn.
type token struct {
	kind       Kind
	escaped    bool
	start, end uint32
	after      uint32 // the token that follows all its children
	size       uint32 // the number of items or members; or, if escaped, of bytes of text
	text       uint32 // if escaped, where the text begins in tree.unescaped
}

type tree struct {
	source    []byte
	tokens    []token
	unescaped []byte
}

var trees = sync.Pool{New: func() any { return new(tree) }}

// A Value is a part of a parsed text. It is good until Release.
type Value struct {
	tree *tree
	at   uint32
}

// Release gives the memory of the whole text back for reuse.
func (v Value) Release() {
	const kept = 1 << 18 // what one outsized text may leave allocated
	if v.tree.source = nil; cap(v.tree.tokens) <= kept && cap(v.tree.unescaped) <= kept {
		trees.Put(v.tree)
	}
}

func (v Value) token() *token { return &v.tree.tokens[v.at] }
func (v Value) next() Value   { return Value{v.tree, v.token().after} }

// Kind is the value's type.
func (v Value) Kind() Kind { return v.token().kind }

// Span delimits the value in the text.
func (v Value) Span() (start, end uint32) { return v.token().start, v.token().end }

// Raw is the value as it is written.
func (v Value) Raw() []byte { return v.tree.source[v.token().start:v.token().end] }

// Bool reads a Bool.
func (v Value) Bool() bool { return v.Raw()[0] == 't' }

// Escaped reports whether the Text of a String is not what stands between its quotes.
func (v Value) Escaped() bool { return v.token().escaped }

// Text reads a String.
func (v Value) Text() []byte {
	t := v.token()
	if t.escaped {
		return v.tree.unescaped[t.text : t.text+t.size]
	}
	return v.tree.source[t.start+1 : t.end-1]
}

// Len is the number of items of an Array, or of members of an Object.
func (v Value) Len() int { return int(v.token().size) }

// Items yields those of an Array.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		item := Value{v.tree, v.at + 1}
		for i := 0; i < v.Len() && yield(i, item); i++ {
			item = item.next()
		}
	}
}

// Members yields the names and values of an Object.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(name, value Value) bool) {
		name := Value{v.tree, v.at + 1}
		for i := 0; i < v.Len() && yield(name, name.next()); i++ {
			name = name.next().next()
		}
	}
}

// Find returns the value at a path of names.
func (v Value) Find(path ...string) (Value, bool) {
	if len(path) == 0 || v.Kind() != Object {
		return v, len(path) == 0
	}
	for name, value := range v.Members() {
		if string(name.Text()) == path[0] {
			return value.Find(path[1:]...)
		}
	}
	return v, false
}

// Without returns a copy of the text that lacks the member at a path, which must not be empty.
func (v Value) Without(path ...string) []byte {
	source := v.tree.source
	value, ok := v.Find(path...)
	if !ok {
		return source
	}
	owner, _ := v.Find(path[:len(path)-1]...)
	start, end := v.tree.tokens[value.at-1].start, value.token().end
	switch after := value.token().after; { // one comma goes with it
	case after < owner.token().after:
		end = v.tree.tokens[after].start
	case owner.Len() > 1:
		for source[start] != ',' {
			start--
		}
	}
	return append(source[:start:start], source[end:]...)
}

// Any gives the value as package json would, with numbers as json.Number.
func (v Value) Any() any {
	switch v.Kind() {
	case Null:
		return nil
	case Bool:
		return v.Bool()
	case String:
		return string(v.Text())
	case Array:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = item.Any()
		}
		return items
	case Object:
		members := make(map[string]any, v.Len())
		for name, value := range v.Members() {
			members[string(name.Text())] = value.Any()
		}
		return members
	default:
		return json.Number(v.Raw())
	}
}

// String describes the value for a message.
func (v Value) String() string {
	const most = 48
	switch raw := v.Raw(); {
	case v.Kind() == Array:
		return "an array"
	case v.Kind() == Object:
		return "an object"
	case v.Kind() == String:
		return "the string " + codec.Quote(v.Text())
	case len(raw) > most:
		return string(raw[:most]) + "..."
	default:
		return string(raw)
	}
}
