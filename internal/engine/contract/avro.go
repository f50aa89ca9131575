package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/upcast"
)

// ForCompare returns the schema as upcast.Compare takes a contract's.
func (s *Schema) ForCompare() upcast.Schema {
	return upcast.Schema{Format: "CONTRACT", Text: (&speller{loose: true}).schema(s)}
}

// Avro returns an Avro schema that agrees with s, for when there is no real one. The
// mistakes are the types that mean nothing without a real one.
func (s *Schema) Avro() (string, yamldoc.Mistakes) {
	sp := &speller{}
	text := sp.schema(s)
	return text, sp.Mistakes
}

// A speller writes a contract's schema as Avro's JSON, of which any is a part.
type speller struct {
	yamldoc.Mistakes
	loose   bool
	defined map[string]bool
	unnamed int
}

type object = map[string]any

func (sp *speller) schema(s *Schema) string {
	sp.defined = map[string]bool{}
	var root any
	if s.object != nil {
		root = sp.odcsRecord(s.object)
	} else {
		root = sp.record(s.own, cmp.Or(text(s.own, "name"), "Event"))
	}
	encoded, _ := json.Marshal(root) // it holds only what JSON can
	return string(encoded)
}

// define returns the given name if it is free, and otherwise a new one.
func (sp *speller) define(name string) string {
	if name == "" || sp.defined[name] {
		sp.unnamed++
		name = fmt.Sprint("Type", sp.unnamed)
	}
	sp.defined[name] = true
	return name
}

func (sp *speller) record(n *yamldoc.Node, name string) object {
	record, fields := object{"type": "record", "name": sp.define(name)}, []any{}
	for _, f := range items(n, "fields") {
		if text(f, "name") == "" {
			continue
		}
		field := object{"name": text(f, "name"), "type": union(sp.branches(f, "")), "aliases": texts(f, "aliases")}
		if given := f.Child("default"); given != nil {
			field["default"] = literal(given)
		} else if mayLack(f) {
			field["default"] = nil
		}
		fields = append(fields, field)
	}
	record["fields"] = fields
	return record
}

func mayLack(n *yamldoc.Node) bool {
	return flagOr(n, "nullable", false) || !flagOr(n, "required", true)
}

// flagOr leaves a flag that cannot be read to Load, which reports it.
func flagOr(n *yamldoc.Node, key string, otherwise bool) bool {
	if given := n.Child(key); given != nil {
		_ = yamldoc.Decode(given, &otherwise)
	}
	return otherwise
}

func union(branches []any) any {
	if len(branches) == 1 {
		return branches[0]
	}
	return branches
}

// branches returns the types that n allows. The name is for a type that n defines.
func (sp *speller) branches(n *yamldoc.Node, name string) (all []any) {
	switch kind := n.Child("type"); {
	case n.Kind == yamldoc.Null:
		return []any{"null"}
	case n.Kind == yamldoc.List:
		for _, branch := range n.Children {
			all = append(all, sp.branches(branch, text(branch, "name"))...)
		}
	case n.Kind != yamldoc.Map:
		return []any{sp.word(n, n.Text, name)}
	case kind != nil && kind.Kind != yamldoc.String && n.Child("logicalType") == nil:
		all = sp.branches(kind, text(kind, "name"))
	default:
		all = []any{sp.word(n, cmp.Or(text(n, "logicalType"), text(n, "type"), "any"), name)}
	}
	if mayLack(n) && !slices.Contains(all, any("null")) {
		all = append(all, "null")
	}
	return all
}

// spellings has the Avro type of each word that stands for just one.
var spellings = map[string]string{
	"null": "null", "boolean": "boolean", "bool": "boolean", "int": "int", "int32": "int", "long": "long", "int64": "long",
	"float": "float", "double": "double", "string": "string", "bytes": "bytes",
}

// underlying has the Avro type that holds each logical type.
var underlying = map[string]string{
	"uuid": "string", "big-decimal": "bytes", "date": "int", "time-millis": "int", "time-micros": "long",
	"timestamp-millis": "long", "timestamp-micros": "long", "timestamp-nanos": "long",
	"local-timestamp-millis": "long", "local-timestamp-micros": "long", "local-timestamp-nanos": "long",
}

// standIns has an Avro type for each word that stands for many.
var standIns = map[string]string{
	"integer": `"long"`, "uint32": `"long"`, "uint64": `"long"`, "number": `"double"`,
	"string": `"string"`, "enum": `"string"`, "any": `"string"`, "fixed": `"bytes"`, "duration": `"bytes"`,
	"decimal": `{"type": "bytes", "logicalType": "big-decimal"}`, "date": `{"type": "int", "logicalType": "date"}`,
	"timestamp": `{"type": "long", "logicalType": "timestamp-micros"}`, "time": `{"type": "long", "logicalType": "time-micros"}`,
	"array": `{"type": "array", "items": "string"}`, "map": `{"type": "map", "values": "string"}`,
	"object": `{"type": "map", "values": "string"}`, "record": `{"type": "map", "values": "string"}`,
}

// word returns the type that a word names, with the details that n gives beside it.
func (sp *speller) word(n *yamldoc.Node, given, name string) any {
	word := strings.ToLower(strings.ReplaceAll(given, " ", ""))
	var precision, scale, size int
	if word == "decimal" && text(n, "precision") != "" {
		word = fmt.Sprintf("decimal(%s,%s)", text(n, "precision"), cmp.Or(text(n, "scale"), "0"))
	} else if word == "fixed" && text(n, "size") != "" {
		word = "fixed(" + text(n, "size") + ")"
	}
	scans := func(format string, into ...any) bool { _, err := fmt.Sscanf(word, format, into...); return err == nil }
	switch {
	case sp.defined[given]:
		return given
	case spellings[word] != "":
		return spellings[word]
	case underlying[word] != "":
		return object{"type": underlying[word], "logicalType": word}
	case scans("decimal(%d,%d)", &precision, &scale) && text(n, "size") == "":
		return object{"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
	case precision > 0:
		return object{"type": "fixed", "name": sp.define(name), "size": literal(n.Child("size")), "logicalType": "decimal", "precision": precision, "scale": scale}
	case scans("fixed(%d)", &size):
		return object{"type": "fixed", "name": sp.define(name), "size": size}
	case n.Child("fields") != nil:
		return sp.record(n, name)
	case n.Child("symbols") != nil:
		return object{"type": "enum", "name": sp.define(name), "symbols": texts(n, "symbols"), "default": text(n, "default")}
	case n.Child("items") != nil:
		return object{"type": "array", "items": union(sp.branches(n.Child("items"), text(n, "items", "name")))}
	case n.Child("values") != nil:
		return object{"type": "map", "values": union(sp.branches(n.Child("values"), text(n, "values", "name")))}
	case standIns[word] != "":
		return sp.anyOf(word)
	}
	words := slices.Concat(slices.Sorted(maps.Keys(spellings)), slices.Sorted(maps.Keys(underlying)), slices.Sorted(maps.Keys(standIns)))
	sp.Addf(n.Locate("type"), "there is no type %q; %s", given, spell.Suggest(word, words))
	return sp.anyOf(given)
}

// anyOf returns a type for several, of which the first is the contract's own word.
func (sp *speller) anyOf(names ...string) any {
	if sp.loose {
		return object{"type": "fixed", "name": sp.define(""), "size": 1, "logicalType": "named:" + strings.Join(names, "|")}
	}
	return json.RawMessage(cmp.Or(standIns[names[0]], `"string"`))
}

func (sp *speller) odcsRecord(n *yamldoc.Node) object {
	record, fields := object{"type": "record", "name": sp.define("")}, []any{}
	for _, property := range items(n, "properties") {
		field := object{"name": cmp.Or(text(property, "physicalName"), text(property, "name")), "type": sp.odcsType(property)}
		if !flagOr(property, "required", false) {
			field["type"], field["default"] = []any{"null", field["type"]}, nil
		}
		if field["name"] != "" {
			fields = append(fields, field)
		}
	}
	record["fields"] = fields
	return record
}

func (sp *speller) odcsType(n *yamldoc.Node) any {
	switch logical := strings.ToLower(text(n, "logicalType")); {
	case n.Child("properties") != nil:
		return sp.odcsRecord(n)
	case n.Child("items") != nil:
		return object{"type": "array", "items": sp.odcsType(n.Child("items"))}
	case logical == "boolean":
		return logical
	default:
		return sp.anyOf(append([]string{cmp.Or(logical, "any")}, logicalTypes[logical]...)...)
	}
}

func texts(n *yamldoc.Node, key string) []string {
	all := []string{}
	for _, item := range items(n, key) {
		all = append(all, item.Text)
	}
	return all
}

func literal(n *yamldoc.Node) any {
	switch n.Kind {
	case yamldoc.Null:
		return nil
	case yamldoc.List:
		list := make([]any, len(n.Children))
		for i, item := range n.Children {
			list[i] = literal(item)
		}
		return list
	case yamldoc.Map:
		members := object{}
		for _, member := range n.Children {
			members[member.Key] = literal(member)
		}
		return members
	default:
		if n.Kind != yamldoc.String && json.Valid([]byte(n.Text)) {
			return json.RawMessage(n.Text)
		}
		return n.Text
	}
}
