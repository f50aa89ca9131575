package expr

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

// maxText bounds the strings that an attempt makes, since it keeps them all, and the Frame keeps their room.
const maxText = 1 << 18

// text gives bytes that must not be changed, and that last until the next attempt.
func (c translator) text(e ast.Expr) fast[[]byte] {
	if v, ok := e.AsLiteral().(types.String); ok {
		return always([]byte(v))
	}
	switch function, args := callOf(e); function {
	case operators.Add:
		a, b := c.text(args[0]), c.text(args[1])
		return func(f *Frame) []byte { return f.join(a(f), b(f)) }
	case "upperAscii":
		return recase(c.text(args[0]), 'a', 'A')
	case "lowerAscii":
		return recase(c.text(args[0]), 'A', 'a')
	case "trim":
		return apply(c.text(args[0]), bytes.TrimSpace)
	case overloads.TypeConvertString:
		return c.toString(args[0])
	}
	return anyType(c, e, c.text, place.text)
}

// join makes a new string.
func (f *Frame) join(a, b []byte) []byte {
	start, size := len(f.text), len(a)+len(b)
	if start+size > maxText || !f.afford(size/bytesPerItem*stepsToMake) {
		return giveUp[[]byte](f)
	}
	f.text = append(append(f.text, a...), b...)
	return f.text[start:]
}

// recase moves the letters of the alphabet that starts at from to the one that starts at to.
//
//go:noinline
func recase(text fast[[]byte], from, to byte) fast[[]byte] {
	return func(f *Frame) []byte {
		made := f.join(text(f), nil)
		f.need(utf8.Valid(made)) // or cel-go would replace what is not
		for i, b := range made {
			if b-from < 26 {
				made[i] = b - from + to
			}
		}
		return made
	}
}

func (c translator) toString(e ast.Expr) fast[[]byte] {
	if c.kind(e) != types.IntKind {
		return c.text(e)
	}
	whole := c.integer(e)
	return func(f *Frame) []byte {
		var digits [20]byte
		return f.join(strconv.AppendInt(digits[:0], whole(f), 10), nil)
	}
}

func matches(text fast[[]byte], pattern ast.Expr) fast[bool] {
	source, ok := pattern.AsLiteral().(types.String)
	compiled, err := regexp.Compile(string(source))
	if !ok || err != nil {
		return giveUp[bool]
	}
	return apply(text, compiled.Match)
}
