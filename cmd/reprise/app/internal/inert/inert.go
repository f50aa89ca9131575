// Package inert keeps the text of events from steering a terminal, or from reordering
// what stands around it.
package inert

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func active(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Line escapes control characters, line breaks among them.
func Line(s string) string {
	var b strings.Builder
	for _, r := range s {
		if active(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Clip is Line for at most so many characters of s.
func Clip(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		s = string(runes[:most]) + "…"
	}
	return Line(s)
}

// Writer returns one that passes line feeds and tabs, and writes other control characters
// and invalid UTF-8 as \uXXXX. In a JSON string that means the same, so JSON may go through.
func Writer(w io.Writer) io.Writer { return &writer{w: w} }

type writer struct {
	w       io.Writer
	partial []byte // the start of a character, whose rest the next write has
}

func (w *writer) Write(p []byte) (int, error) {
	text := p
	if w.partial != nil {
		text, w.partial = slices.Concat(w.partial, p), nil
	}
	var escaped []byte // all before from
	from := 0
	for i := 0; i < len(text); {
		if c := text[i]; (c >= ' ' && c <= '~') || c == '\n' || c == '\t' {
			i++
			continue
		}
		if !utf8.FullRune(text[i:]) {
			text, w.partial = text[:i], slices.Clone(text[i:])
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if active(r) || size == 1 {
			escaped, from = fmt.Appendf(append(escaped, text[from:i]...), `\u%04x`, r), i+size
		}
		i += size
	}
	if escaped != nil {
		text = append(escaped, text[from:]...)
	}
	if _, err := w.w.Write(text); err != nil {
		return 0, err
	}
	return len(p), nil
}
