package upcast

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// A speller writes a shape in a format other than Avro.
type speller struct {
	named map[string]string // the definitions so far
	lacks string            // what the shape has and the format does not
}

func (p *speller) lack(what string) string {
	p.lacks = what
	return ""
}

func shortName(s *shape) string { return s.name[strings.LastIndexByte(s.name, '.')+1:] }

func (p *speller) definitions(layout, separator string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(p.named)) {
		all = append(all, fmt.Sprintf(layout, name, p.named[name]))
	}
	return strings.Join(all, separator)
}

// spell returns the schema of a shape, or says what the format lacks for it.
func spell(format string, s *shape) (_ Schema, lacks string) {
	p, out := &speller{named: map[string]string{}}, Schema{Format: format}
	switch format {
	case "JSON":
		out.Text = fmt.Sprintf(`{"allOf":[%s],"definitions":{%s}}`, p.json(s), p.definitions("%q:%s", ","))
	case "PROTOBUF":
		if s.kind != "record" {
			return out, "events that are not records"
		}
		out.Message = p.proto(s)
		out.Text = `syntax = "proto3"; import "google/protobuf/timestamp.proto";` + p.definitions("message %s {%s}", "\n")
	default:
		out.Text = avroOf(s)
	}
	return out, p.lacks
}

func (p *speller) json(s *shape) string {
	ref := fmt.Sprintf(`{"$ref":"#/definitions/%s"}`, s.name)
	switch _, defined := p.named[s.name]; {
	case s.kind == "union":
		var parts []string
		for _, part := range s.parts {
			parts = append(parts, p.json(part))
		}
		return `{"anyOf":[` + strings.Join(parts, ",") + "]}"
	case s.kind == "array":
		return `{"type":"array","items":` + p.json(s.parts[0]) + "}"
	case s.kind == "map":
		return `{"type":"object","additionalProperties":` + p.json(s.parts[0]) + "}"
	case s.kind == "enum" && s.preset == "" && s.name != "decimal":
		p.named[s.name] = `{"enum":["` + strings.Join(s.words, `","`) + `"]}`
		return ref
	case s.kind == "record":
		p.named[s.name] = ""
		p.named[s.name] = p.jsonObject(s)
		return ref
	case defined:
		return ref
	}
	if name := map[string]string{"null": "null", "boolean": "boolean", "int": "integer", "long": "integer", "double": "number", "string": "string"}[s.name]; name != "" {
		return fmt.Sprintf(`{"type":%q}`, name)
	}
	return p.lack(s.name)
}

func (p *speller) jsonObject(s *shape) string {
	var properties, names []string
	for _, f := range s.parts {
		text := p.json(f.parts[0])
		if f.preset != "" {
			text = fmt.Sprintf(`{"allOf":[%s],"default":%s}`, text, f.preset)
		}
		if len(f.words) > 0 {
			p.lack("aliases")
		}
		properties, names = append(properties, fmt.Sprintf("%q:%s", f.name, text)), append(names, fmt.Sprintf("%q", f.name))
	}
	return fmt.Sprintf(`{"type":"object","additionalProperties":false,"properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(names, ","))
}

func (p *speller) proto(s *shape) string {
	name := shortName(s)
	switch _, defined := p.named[name]; {
	case s.kind == "record":
		p.named[name] = ""
		for _, f := range s.parts {
			field := p.protoField(f)
			p.named[name] += field
		}
		return name
	case s.kind == "enum" && s.preset == "" && s.name != "decimal":
		var symbols strings.Builder
		for i, symbol := range s.words {
			fmt.Fprintf(&symbols, "%s = %d;", symbol, i)
		}
		p.named[name+"_"] = fmt.Sprintf("enum %s {%s}", name, &symbols) // which keeps the symbols apart
		return name + "_." + name
	case defined:
		return name
	}
	scalars := map[string]string{
		"boolean": "bool", "int": "int32", "long": "int64", "float": "float", "double": "double", "string": "string", "bytes": "bytes",
		"timestamp-nanos": "google.protobuf.Timestamp",
	}
	if scalars[name] == "" {
		return p.lack(s.kind + " " + name)
	}
	return scalars[name]
}

// protoField numbers a field by its first name, so that numbers match where names do.
func (p *speller) protoField(f *shape) string {
	var text string
	switch t := f.parts[0]; {
	case t.kind == "array":
		text = "repeated " + p.proto(t.parts[0])
	case t.kind == "map":
		text = "map<string," + p.proto(t.parts[0]) + ">"
	case t.kind == "union" && len(t.parts) == 2 && t.parts[0].name == "null":
		text = "optional " + p.proto(t.parts[1])
	default:
		text = p.proto(t)
	}
	if !slices.Contains([]string{"", "0", `""`, "null"}, f.preset) || strings.Contains(f.name, "-") {
		p.lack("defaults, or names with a dash")
	}
	first := slices.Concat(f.words, []string{f.name})[0]
	return fmt.Sprintf("%s %s = %d;", text, f.name, 1+crc32.ChecksumIEEE([]byte(first))%18000)
}
