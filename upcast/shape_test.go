package upcast

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A shape is a type in the notation of testdata, which belongs to no format:
//
//	Order{id: string, n~alias: long = 0}   a record
//	Status(NEW, PAID = NEW)                an enum, with its default
//	[T]  map<T>  T?  A|B                   array, map, nullable, union
//	decimal(9,2)  Id#16  Id#16:uuid        logical types by name, and fixed
type shape struct {
	kind, name string
	parts      []*shape
	words      []string // symbols, aliases or parameters
	preset     string   // a default
}

var shapeToken = regexp.MustCompile(`=\s*(?:"[^"]*"|\{[^}]*\}|\[[^\]]*\]|[^\s,)}]+)|[\w.-]+|\S`)

type shapeParser struct{ tokens []string }

func parseShape(text string) *shape {
	return (&shapeParser{append(shapeToken.FindAllString(text, -1), "")}).union()
}

func (p *shapeParser) next() string {
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *shapeParser) take(token string) bool {
	return p.tokens[0] == token && p.next() == token
}

func (p *shapeParser) preset() string {
	if strings.HasPrefix(p.tokens[0], "=") {
		return strings.TrimSpace(p.next()[1:])
	}
	return ""
}

func (p *shapeParser) union() *shape {
	u := &shape{kind: "union", parts: []*shape{p.single()}}
	for p.take("|") {
		u.parts = append(u.parts, p.single())
	}
	if p.take("?") {
		u.parts = append([]*shape{{name: "null"}}, u.parts...)
	}
	if len(u.parts) == 1 {
		return u.parts[0]
	}
	return u
}

func (p *shapeParser) single() *shape {
	s := &shape{name: p.next()}
	switch {
	case s.name == "[":
		s.kind, s.parts = "array", []*shape{p.union()}
		p.next()
	case p.take("<"):
		s.kind, s.parts = "map", []*shape{p.union()}
		p.next()
	case p.take("#"):
		s.kind, s.words = "fixed", []string{p.next()}
		if p.take(":") {
			s.parts = []*shape{p.single()}
		}
	case p.take("("):
		for s.kind = "enum"; !p.take(")"); p.take(",") {
			s.words, s.preset = append(s.words, p.next()), p.preset()
		}
	case p.take("{"):
		for s.kind = "record"; !p.take("}"); p.take(",") {
			f := &shape{kind: "field", name: p.next()}
			for p.take("~") {
				f.words = append(f.words, p.next())
			}
			p.next()
			f.parts = []*shape{p.union()}
			f.preset = p.preset()
			s.parts = append(s.parts, f)
		}
	}
	return s
}

func avroOf(s *shape) string {
	var parts []string
	for _, part := range s.parts {
		parts = append(parts, avroOf(part))
	}
	inner := strings.Join(parts, ",")
	words, _ := json.Marshal(append([]string{}, s.words...))
	switch s.kind {
	case "union":
		return "[" + inner + "]"
	case "array":
		return `{"type":"array","items":` + inner + "}"
	case "map":
		return `{"type":"map","values":` + inner + "}"
	case "record":
		return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, s.name, inner)
	case "field":
		if s.preset != "" {
			inner += `,"default":` + s.preset
		}
		return fmt.Sprintf(`{"name":%q,"aliases":%s,"type":%s}`, s.name, words, inner)
	case "fixed":
		logical := ""
		if len(s.parts) > 0 {
			logical = "," + avroLogical(s.parts[0])
		}
		return fmt.Sprintf(`{"type":"fixed","name":%q,"size":%s%s}`, s.name, s.words[0], logical)
	}
	base := map[string]string{"date": "int", "time-millis": "int", "time-micros": "long", "decimal": "bytes", "big-decimal": "bytes", "uuid": "string"}[s.name]
	if strings.Contains(s.name, "timestamp-") {
		base = "long"
	}
	if base != "" {
		return fmt.Sprintf(`{"type":%q,%s}`, base, avroLogical(s))
	}
	if s.kind == "enum" {
		if s.preset != "" {
			words = fmt.Appendf(words, `,"default":%q`, s.preset)
		}
		return fmt.Sprintf(`{"type":"enum","name":%q,"symbols":%s}`, s.name, words)
	}
	return fmt.Sprintf("%q", s.name)
}

func avroLogical(s *shape) string {
	if s.name == "decimal" {
		return fmt.Sprintf(`"logicalType":"decimal","precision":%s,"scale":%s`, s.words[0], s.words[1])
	}
	return fmt.Sprintf(`"logicalType":%q`, s.name)
}
