package jsontext

import (
	"bytes"
	"fmt"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
)

const (
	maxDepth = 1_000
	// maxExponent is in digits. Exact arithmetic on 1e999999999 would take all memory.
	maxExponent = 4
)

// Parse reads exactly one value. It refuses what readers disagree on: a name
// that an object has twice, bytes that are not UTF-8, and half a surrogate pair.
func Parse(text []byte) (Value, error) {
	if len(text) > codec.MaxBytes {
		return Value{}, codec.ErrSize
	}
	t := trees.Get().(*tree)
	t.source, t.tokens, t.unescaped = text, t.tokens[:0], t.unescaped[:0]
	p := parser{tree: t}
	err := p.value(0)
	if p.peek(); err == nil && p.pos < len(text) {
		err = p.expected("the end")
	}
	if err != nil {
		Value{tree: t}.Release()
		return Value{}, err
	}
	return Value{tree: t}, nil
}

type parser struct {
	*tree
	pos int
}

func (p *parser) fail(format string, args ...any) error {
	return fmt.Errorf("not valid JSON at byte %d: %s", p.pos, fmt.Sprintf(format, args...))
}

func (p *parser) expected(what string) error {
	if p.pos >= len(p.source) {
		return p.fail("it ends where %s should follow", what)
	}
	return p.fail("%q stands where %s should", p.source[p.pos:p.pos+1], what)
}

// peek skips white space and returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	for ; p.pos < len(p.source); p.pos++ {
		if c := p.source[p.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.pos < len(p.source) && p.source[p.pos] == c {
		p.pos++
		return true
	}
	return false
}

func (p *parser) leaf(kind Kind, start int) {
	p.tokens = append(p.tokens, token{kind: kind, start: uint32(start), end: uint32(p.pos), after: uint32(len(p.tokens) + 1)})
}

func (p *parser) value(depth int) error {
	switch c := p.peek(); c {
	case '"':
		return p.string()
	case '{':
		return p.nested(Object, '}', depth+1)
	case '[':
		return p.nested(Array, ']', depth+1)
	case 't':
		return p.word("true", Bool)
	case 'f':
		return p.word("false", Bool)
	case 'n':
		return p.word("null", Null)
	default:
		return p.number()
	}
}

func (p *parser) word(word string, kind Kind) error {
	if !bytes.HasPrefix(p.source[p.pos:], []byte(word)) {
		return p.expected("a value")
	}
	p.pos += len(word)
	p.leaf(kind, p.pos-len(word))
	return nil
}

func (p *parser) digits() int {
	start := p.pos
	for p.pos < len(p.source) && p.source[p.pos]-'0' <= 9 {
		p.pos++
	}
	return p.pos - start
}

func (p *parser) number() error {
	start, kind := p.pos, Integer
	if p.take('-'); !p.take('0') && p.digits() == 0 {
		return p.expected("a value")
	}
	if p.take('.') {
		if kind = Number; p.digits() == 0 {
			return p.expected("a digit")
		}
	}
	exponent := 0
	if p.take('e') || p.take('E') {
		_ = p.take('+') || p.take('-')
		if kind, exponent = Number, p.digits(); exponent == 0 {
			return p.expected("a digit")
		}
	}
	if exponent > maxExponent || p.pos-start > codec.MaxDigits {
		return fmt.Errorf("the number at byte %d has more than %d digits, or %d in its exponent", start, codec.MaxDigits, maxExponent)
	}
	p.leaf(kind, start)
	return nil
}

func (p *parser) nested(kind Kind, closer byte, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("values are nested more than %d deep", maxDepth)
	}
	self := Value{p.tree, uint32(len(p.tokens))}
	p.leaf(kind, p.pos)
	p.pos++
	for p.peek(); !p.take(closer); p.peek() {
		if self.Len() > 0 && !p.take(',') {
			return p.expected("a comma or " + string(closer))
		}
		if kind == Object {
			if err := p.name(); err != nil {
				return err
			}
		}
		if err := p.value(depth); err != nil {
			return err
		}
		self.token().size++
	}
	self.token().end, self.token().after = uint32(p.pos), uint32(len(p.tokens))
	if kind == Object && !surelyDistinct(self) {
		return distinct(self)
	}
	return nil
}

func (p *parser) name() error {
	if p.peek() != '"' {
		return p.expected("a name in quotes")
	}
	if err := p.string(); err != nil {
		return err
	}
	if p.peek(); !p.take(':') {
		return p.expected("a colon")
	}
	return nil
}

// surelyDistinct settles most objects from the length and three bytes of each name.
func surelyDistinct(object Value) bool {
	const bits = 12
	var seen [1 << bits / 64]uint64
	for name := range object.Members() {
		text := name.Text()
		sign := uint32(len(text))
		if len(text) > 0 {
			sign ^= uint32(text[0])<<8 | uint32(text[len(text)/2])<<16 | uint32(text[len(text)-1])<<24
		}
		hash := sign * 0x9e3779b1 >> (32 - bits)
		if seen[hash/64]&(1<<(hash%64)) != 0 {
			return false
		}
		seen[hash/64] |= 1 << (hash % 64)
	}
	return true
}

func distinct(object Value) error {
	seen := make(map[string]bool, object.Len())
	for name := range object.Members() {
		if seen[string(name.Text())] {
			return fmt.Errorf("an object has the name %s a second time, at byte %d", codec.Quote(name.Text()), name.token().start)
		}
		seen[string(name.Text())] = true
	}
	return nil
}
