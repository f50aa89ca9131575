package avro

import (
	"encoding/hex"
	"regexp"
	"strings"
)

// originKey is the property that leads from a part of the skeleton back to
// the object that it was made from.
const originKey = "origin"

// skeleton strips a schema to what hamba/avro reads correctly. The library
// refuses defaults, aliases and names that other implementations accept, rounds
// long defaults, lacks the newer logical types and mistakes the null namespace.
// So it gets none of these, and each name in full and escaped. Whatever is
// malformed is passed on, for the library to refuse.
func (p *parser) skeleton(v any, namespace string) any {
	switch v := v.(type) {
	case nil:
		return "null without its quotes" // the library would take it for "null"
	case string:
		return p.reference(v, namespace)
	case []any:
		return mapped(v, func(branch any) any { return p.skeleton(branch, namespace) })
	case object:
		return p.skeletonOfObject(v, namespace)
	}
	return v
}

func (p *parser) skeletonOfObject(o object, namespace string) any {
	kind, ok := o["type"].(string)
	if _, has := o["type"]; has && !ok {
		return p.skeleton(o["type"], namespace)
	}
	bare := p.traced(o)
	bare["type"] = o["type"]
	keep := func(key string, strip func(any) any) {
		if v, ok := o[key]; ok {
			bare[key] = strip(v)
		}
	}
	inner := func(v any) any { return p.skeleton(v, namespace) }
	switch kind {
	case "record", "error":
		namespace = p.define(o, bare, namespace)
		keep("fields", func(v any) any { return mapped(v, func(f any) any { return p.skeletonOfField(f, namespace) }) })
	case "enum":
		p.define(o, bare, namespace)
		// One symbol more, since the library refuses an enum that has none.
		keep("symbols", func(v any) any {
			if symbols, ok := mapped(v, escaped).([]any); ok {
				return append(symbols, "spare")
			}
			return v
		})
	case "fixed":
		p.define(o, bare, namespace)
		if size := countOf(o["size"]); size >= 0 {
			bare["size"] = size
		}
	case "array":
		keep("items", inner)
	case "map":
		keep("values", inner)
	default:
		keep("type", inner)
	}
	return bare
}

func (p *parser) skeletonOfField(v any, namespace string) any {
	field, ok := v.(object)
	if !ok {
		return v
	}
	bare := p.traced(field)
	bare["name"] = escaped(field["name"])
	if t, ok := field["type"]; ok {
		bare["type"] = p.skeleton(t, namespace)
	}
	return bare
}

func (p *parser) traced(o object) object {
	p.origins = append(p.origins, o)
	return object{originKey: len(p.origins) - 1}
}

// define names bare after o, and returns the namespace of what is inside it.
func (p *parser) define(o, bare object, enclosing string) string {
	name, _ := o["name"].(string)
	if name == "" {
		return enclosing
	}
	if own, ok := o["namespace"].(string); ok {
		enclosing = own
	}
	full := qualify(name, enclosing)
	p.defined[full] = true
	bare["name"] = escaped(full)
	return full[:max(strings.LastIndexByte(full, '.'), 0)]
}

func (p *parser) reference(name, namespace string) any {
	switch name {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
		return name
	}
	// Like Java, look in the null namespace when the enclosing one lacks the name.
	if full := qualify(name, namespace); p.defined[full] || !p.defined[name] {
		return escaped(full)
	}
	return escaped(name)
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func mapped(v any, f func(any) any) any {
	list, ok := v.([]any)
	if !ok {
		return v
	}
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func escaped(v any) any {
	if name, ok := v.(string); ok && name != "" {
		return "hex_" + hex.EncodeToString([]byte(name))
	}
	return v
}

var escapedName = regexp.MustCompile(`hex_(?:[0-9a-f]{2})+`)

// unescape restores every escaped name in text.
func unescape(text string) string {
	return escapedName.ReplaceAllStringFunc(text, func(name string) string {
		plain, _ := hex.DecodeString(strings.TrimPrefix(name, "hex_")) // the pattern admits only hex
		return string(plain)
	})
}
