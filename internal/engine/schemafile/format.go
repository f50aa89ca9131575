package schemafile

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/registry"
)

// either is the format of what is as good in Avro as in JSON Schema, such as {"type": "string"}.
const either = ""

// FitsEither reports whether the schema that Read took from path for Avro could be JSON Schema as well.
func FitsEither(path string, s *registry.Schema) bool {
	var doc any
	return s.Type == registry.Avro && json.Unmarshal([]byte(s.Text), &doc) == nil && formatOf(path, doc) == either
}

var (
	// An Avro type may carry any key, so only these outweigh a file's name.
	sureOfJSON = strings.Fields("$schema $id $ref properties allOf anyOf oneOf")
	ofJSON     = strings.Fields(`$defs definitions enum const not if format pattern minLength maxLength
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
		prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems contains
		required additionalProperties patternProperties unevaluatedProperties propertyNames minProperties maxProperties
		dependencies dependentRequired dependentSchemas`)
	ofAvro = strings.Fields("logicalType fields symbols values size avro.java.string connect.name")
)

func formatOf(path string, doc any) string {
	top, _ := doc.(map[string]any)
	switch {
	case top["type"] == "object", top["type"] != "record" && hasAny(top, sureOfJSON):
		return registry.JSON
	case top == nil, strings.EqualFold(filepath.Ext(path), ".avsc"):
		return registry.Avro
	}
	return formatOfType(top)
}

func formatOfType(t map[string]any) string {
	if hasAny(t, ofAvro) {
		return registry.Avro
	}
	names, isList := t["type"].([]any)
	if !isList && t["type"] != nil {
		names = []any{t["type"]}
	}
	isJSON := names == nil || hasAny(t, sureOfJSON) || hasAny(t, ofJSON)
	for _, name := range names {
		switch name {
		case "object", "integer", "number":
			isJSON = true
		case "null", "boolean", "string", "array":
		default:
			return registry.Avro
		}
	}
	if isJSON {
		return registry.JSON
	}
	if slices.Contains(names, "array") {
		return formatOfItems(t["items"])
	}
	return either
}

// formatOfItems takes a list for a union of Avro's, or a tuple of JSON Schema's.
func formatOfItems(items any) string {
	switch items := items.(type) {
	case string:
		return registry.Avro
	case map[string]any:
		return formatOfType(items)
	case []any:
		for _, item := range items {
			if format := formatOfItems(item); format != either {
				return format
			}
		}
		return either
	}
	return registry.JSON
}

func hasAny(object map[string]any, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { _, has := object[key]; return has })
}
