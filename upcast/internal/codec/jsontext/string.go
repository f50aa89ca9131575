package jsontext

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that have a short escape, and those escapes.
const (
	special = "\"\\\b\f\n\r\t/"
	escapes = `"\bfnrt/`
)

func needsEscape(c byte) bool { return c < ' ' || c == '"' || c == '\\' }

func (p *parser) string() error {
	start, first := p.pos, len(p.unescaped)
	for p.pos++; ; {
		text, high := p.source[p.pos:], byte(0)
		for i, c := range text {
			if needsEscape(c) {
				text = text[:i]
				break
			}
			high |= c
		}
		if high >= utf8.RuneSelf && !utf8.Valid(text) {
			return p.fail("the string is not valid UTF-8")
		}
		p.pos += len(text)
		switch escaped := len(p.unescaped) > first; {
		case p.take('"'):
			if p.leaf(String, start); escaped {
				p.unescaped = append(p.unescaped, text...)
				t := &p.tokens[len(p.tokens)-1]
				t.escaped, t.text, t.size = true, uint32(first), uint32(len(p.unescaped)-first)
			}
			return nil
		case p.take('\\'):
			r, err := p.escape()
			if err != nil {
				return err
			}
			p.unescaped = utf8.AppendRune(append(p.unescaped, text...), r)
		default:
			return p.expected("a quote or an escape")
		}
	}
}

func (p *parser) escape() (rune, error) {
	if p.pos < len(p.source) {
		if i := strings.IndexByte(escapes, p.source[p.pos]); i >= 0 {
			p.pos++
			return rune(special[i]), nil
		}
	}
	r, ok := p.codeUnit()
	if !ok {
		return 0, p.expected("an escape")
	}
	if !utf16.IsSurrogate(r) {
		return r, nil
	}
	if p.take('\\') {
		low, _ := p.codeUnit() // zero, which pairs with nothing, if there is none
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, nil
		}
	}
	return 0, p.fail("the string has half of a surrogate pair")
}

func (p *parser) codeUnit() (rune, bool) {
	const digits = 4
	if !p.take('u') || p.pos+digits > len(p.source) {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(p.source[p.pos:p.pos+digits]), 16, 16)
	if err != nil {
		return 0, false
	}
	p.pos += digits
	return rune(unit), true
}

// AppendString appends text in quotes, with no more escapes than JSON demands.
func AppendString[T string | []byte](dst []byte, text T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := 0
	for i := range len(text) {
		c := text[i]
		if !needsEscape(c) {
			continue
		}
		dst, from = append(dst, text[from:i]...), i+1
		if short := strings.IndexByte(special, c); short >= 0 {
			dst = append(dst, '\\', escapes[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(append(dst, text[from:]...), '"')
}
