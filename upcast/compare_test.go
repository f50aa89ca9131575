package upcast_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast"
)

// An evolution lists the fields in conflict, "." for the whole, with ~ before one that is tolerated.
type evolution struct{ name, old, next, backward, forward string }

func wantEvolutions(t *testing.T, schema func(string) upcast.Schema, cases []evolution) {
	t.Parallel()
	summary := func(conflicts []upcast.Conflict) string {
		var fields []string
		for _, c := range conflicts {
			fields = append(fields, map[bool]string{true: "~"}[c.Tolerated]+c.Field+map[bool]string{true: "."}[c.Field == ""])
		}
		return strings.Join(slices.Compact(fields), " ")
	}
	for _, c := range cases {
		d, err := upcast.Compare(schema(c.old), schema(c.next))
		if err != nil || summary(d.Backward) != c.backward || summary(d.Forward) != c.forward || d.Alike != strings.HasPrefix(c.name, "alike") {
			t.Errorf("%s: got %+v, want %q backward and %q forward: %v", c.name, d, c.backward, c.forward, err)
		}
		if d, err := upcast.Compare(schema(c.next), schema(c.next)); err != nil || !d.Alike {
			t.Errorf("%s: against itself, got %+v: %v", c.name, d, err)
		}
	}
}

func TestCompareAvro(t *testing.T) {
	record := func(name, fields string) string {
		return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
	}
	a := func(avroType string) string { return `{"name":"a","type":` + avroType + `}` }
	decimal := func(precision, scale int) string {
		return a(fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale))
	}
	long := func(logical string) string { return a(`{"type":"long","logicalType":"` + logical + `"}`) }
	enum := func(more string) string { return a(`{"type":"enum","name":"S","symbols":` + more + `}`) }
	twice := func(inner string) string { return a(record("In", a(inner))) + `,{"name":"b","type":["null","In"]}` }
	const next = `,{"name":"next","type":["null","E"]}`
	wantEvolutions(t, func(fields string) upcast.Schema { return upcast.Schema{Text: record("E", fields)} }, []evolution{
		{"alike but for a doc", a(`"int"`), a(`"int","doc":"x"`), "", ""},
		{"another default", a(`"int","default":1`), a(`"int","default":2`), "", ""},
		{"added with a default", ``, a(`"int","default":1`), "", ""},
		{"added with an unusable default", ``, a(`"int","default":"x"`), "~a", ""},
		{"nullable is no default", ``, a(`["null","int"]`), "a", ""},
		{"promoted", a(`"int"`), a(`"double"`), "", "a"},
		{"made nullable", a(`"int"`), a(`["null","int"]`), "", "a"},
		{"only the reader's alias counts", `{"name":"b","type":"int"}`, a(`"int","aliases":["b"]`), "", "b"},
		{"a type's alias", a(record("x.A", "")), a(`{"type":"record","name":"x.B","aliases":["A"],"fields":[]}`), "", "a"},
		{"an alias in another namespace", a(record("x.A", "")), a(`{"type":"record","name":"y.B","aliases":["A"],"fields":[]}`), "a", "a"},
		{"another namespace", a(record("x.A", "")), a(record("y.A", "")), "", ""},
		{"a new symbol", enum(`["A"]`), enum(`["A","B"]`), "", "a"},
		{"an enum's default", enum(`["A"],"default":"A"`), enum(`["A","B"]`), "", ""},
		{"a fixed's size", a(`{"type":"fixed","name":"F","size":1}`), a(`{"type":"fixed","name":"F","size":2}`), "a", "a"},
		{"items", a(`{"type":"array","items":"long"}`), a(`{"type":"array","items":"int"}`), "a[]", ""},
		{"each use of a type", twice(`"int"`), twice(`"string"`), "a.a b.a", "a.a b.a"},
		{"recursion", a(`"int"`) + next, a(`"long"`) + next, "", "a"},
		{"a unit", long("timestamp-millis"), long("timestamp-micros"), "~a", "~a"},
		{"an annotation", a(`"long"`), long("timestamp-micros"), "", ""},
		{"a scale", decimal(9, 2), decimal(9, 3), "~a", "~a"},
		{"a precision", decimal(9, 2), decimal(12, 2), "", "~a"},
	})
}

func TestCompareProtobuf(t *testing.T) {
	m := func(body string) string { return `syntax = "proto3"; message M {` + body + `}` }
	m2 := func(body string) string { return `syntax = "proto2"; message M {` + body + `}` }
	const nested = `message A {} message B {}`
	wantEvolutions(t, func(text string) upcast.Schema { // what follows a bar is an import's field
		text, imported, _ := strings.Cut(text, "|")
		return upcast.Schema{Format: "PROTOBUF", Text: text, References: []upcast.Schema{{Name: "i.proto", Text: `syntax = "proto3"; message I {` + imported + `}`}}}
	}, []evolution{
		{"alike but for a comment", m(`int32 a = 1;`), m(`/* x */ int32 a = 1;`), "", ""},
		{"added, removed and renamed", m(`int32 a = 1; int32 b = 2;`), m(`int32 c = 1; bool d = 3;`), "", ""},
		{"renumbered", m(`int32 a = 1;`), m(`int32 a = 2;`), "~M.a", "~M.a"},
		{"widened", m(`int32 a = 1;`), m(`int64 a = 1;`), "", "~M.a"},
		{"another encoding", m(`int32 a = 1;`), m(`sint32 a = 1;`), "M.a", "M.a"},
		{"repeated text", m(`optional string a = 1;`), m(`repeated string a = 1;`), "", "~M.a"},
		{"repeated numbers", m(`optional int32 a = 1;`), m(`repeated int32 a = 1;`), "M.a", "M.a"},
		{"required", m2(``), m2(`required int32 a = 1;`), "M.a", "M.a"},
		{"a map's values", m(`map<string, bool> a = 1;`), m(`map<string, float> a = 1;`), "M.a[]", "M.a[]"},
		{"another message", m(nested + `A a = 1;`), m(nested + `B a = 1;`), "M.a", "M.a"},
		{"a new message", m(``), m(`message A {}`), "", "M.A"},
		{"a package", m(``), m(``) + `package p;`, ".", "."},
		{"one field into a oneof", m(`int32 a = 1;`), m(`oneof o {int32 a = 1; int32 b = 2;}`), "", ""},
		{"two fields into a oneof", m(`int32 a = 1; int32 b = 2;`), m(`oneof o {int32 a = 1; int32 b = 2;}`), "M.a M.b", ""},
		{"into a oneof that was there", m(`int32 a = 1; oneof o {int32 b = 2;}`), m(`oneof o {int32 a = 1; int32 b = 2;}`), "M.a", "M.a"},
		{"a oneof grows", m(`oneof o {int32 a = 1;}`), m(`oneof o {int32 a = 1; int32 b = 2;}`), "", "M.b"},
		{"a symbol's number", m(`enum S {X = 0; Y = 1;} S a = 1;`), m(`enum S {X = 0; Z = 1; Y = 2;} S a = 1;`), "~M.a", "~M.a"},
		{"in an import", m(`I i = 1;`) + `import "i.proto";|int32 a = 1;`, m(`I i = 1;`) + `import "i.proto";|string a = 1;`, "M.i.a", "M.i.a"},
	})
}

func TestCompareJSON(t *testing.T) {
	open := func(properties string) string { return `{"type":"object","properties":{` + properties + `}}` }
	closed := func(properties, required string) string {
		return `{"type":"object","additionalProperties":false,"required":[` + required + `],"properties":{` + properties + `}}`
	}
	const a = `"a":{"type":"string"}`
	with := func(keywords string) string {
		return `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",` + keywords + `}`
	}
	patterned := func(pattern, jsonType string) string {
		return with(`"patternProperties":{"` + pattern + `":{"type":"` + jsonType + `"}}`)
	}
	conditional := func(given, needed string) string {
		return `"if":{"required":["` + given + `"]},"then":{"required":["` + needed + `"]}`
	}
	referring := func(keywords string) string {
		return `{"$schema":"https://json-schema.org/draft/2020-12/schema","$ref":"#/$defs/o","$defs":{"o":{"type":"object"}},` + keywords + `}`
	}
	wantEvolutions(t, func(text string) upcast.Schema { return upcast.Schema{Format: "JSON", Text: text} }, []evolution{
		{"alike but for a description", open(a), open(`"a":{"type":"string","description":"x"}`), "", ""},
		{"alike by reference", open(a), `{"type":"object","properties":{"a":{"$ref":"#/definitions/s"}},"definitions":{"s":{"type":"string"}}}`, "", ""},
		{"added to an open model", open(``), open(a), "a", ""},
		{"anything added to an open model", open(``), open(`"a":{}`), "", ""},
		{"added to a closed model", closed(``, ``), closed(a, ``), "", "a"},
		{"required", closed(a, ``), closed(a, `"a"`), "a", ""},
		{"required with a default", closed(``, ``), closed(`"a":{"type":"string","default":""}`, `"a"`), "", "a"},
		{"covered by additionalProperties", `{"type":"object","additionalProperties":{"type":"string"}}`, closed(a, ``), ".", ""},
		{"closed", open(a), closed(a, ``), ".", ""},
		{"widened", `{"type":"integer"}`, `{"type":"number"}`, "", "."},
		{"made nullable", `{"type":"string"}`, `{"type":["null","string"]}`, "", "."},
		{"a bound", `{"type":"number","maximum":1.5}`, `{"type":"number","maximum":2}`, "", "."},
		{"a step", `{"type":"number","multipleOf":4}`, `{"type":"number","multipleOf":2}`, "", "."},
		{"a pattern", `{"type":"string"}`, `{"type":"string","pattern":"x"}`, ".", ""},
		{"a format", `{"type":"string","format":"date"}`, `{"type":"string","format":"date-time"}`, "~.", "~."},
		{"a new value", `{"type":"string","enum":["A"]}`, `{"type":"string","enum":["A","B"]}`, "", "."},
		{"an enum dropped", `{"type":"string","enum":["A"]}`, `{"type":"string"}`, "", "."},
		{"items", `{"type":"array","items":{"type":"string"}}`, `{"type":"array","items":{"type":"string","minLength":1}}`, "[]", ""},
		{"a longer tuple", `{"type":"array","items":[{"type":"null"}]}`, `{"type":"array","items":[{"type":"null"},{"type":"null"}]}`, "[1]", ""},
		{"a dependency", `{"type":"object"}`, `{"type":"object","dependencies":{"a":["b"]}}`, "a", ""},
		{"not", `{"not":{"type":"number"}}`, `{"not":{"type":"integer"}}`, "", "."},
		{"inside a choice", `{"oneOf":[{"type":"null"},` + closed(a, ``) + `]}`, `{"oneOf":[` + closed(a, `"a"`) + `,{"type":"null"}]}`, "a", ""},
		{"choices that must swap", `{"anyOf":[{"type":"integer"},{"type":"number"}]}`, `{"anyOf":[{"type":"number"},{"type":"integer"},{"type":"null"}]}`, "", "."},
		{"oneOf to anyOf", `{"oneOf":[{"type":"null"},{"type":"string"}]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`, "", "."},
		{"a new format", `{"type":"string"}`, `{"type":"string","format":"date"}`, "~.", ""},
		{"under a pattern", patterned("^x", "number"), patterned("^x", "integer"), "/^x/", ""},
		{"another pattern", patterned("^x", "number"), patterned("^y", "number"), "~/^y/", "~/^x/"},
		{"added beside a pattern", patterned("^x", "null"), with(`"patternProperties":{"^x":{"type":"null"}},"properties":{` + a + `}`), "~a", ""},
		{"a new condition", with(`"title":""`), with(conditional("a", "b")), "~.", ""},
		{"another if", with(conditional("a", "b")), with(conditional("c", "b")), "~.", "~."},
		{"another then", with(conditional("a", "b")), with(conditional("a", "c")), "~.", "~."},
		{"a condition beside a reference", referring(conditional("a", "b")), referring(conditional("a", "c")), "~.", "~."},
		{"a condition alone", open(`"a":{` + conditional("a", "b") + `}`), open(`"a":{` + conditional("a", "c") + `}`), "~a", "~a"},
		{"alike but for a condition's title", with(`"if":{"title":"x"},"then":false`), with(`"if":{},"then":false`), "", ""},
		{"names", with(`"propertyNames":{"maxLength":9}`), with(`"propertyNames":{"maxLength":5}`), "~.", "~."},
		{"contains", `{"type":"array"}`, `{"type":"array","contains":{"type":"null"}}`, "~.", ""},
		{"removed where the rest is unevaluated", with(`"unevaluatedProperties":false,"properties":{` + a + `}`), with(`"unevaluatedProperties":false`), "~a", "a"},
		{"recursion", open(a + `,"n":{"$ref":"#"}`), open(`"a":{"type":"boolean"},"n":{"$ref":"#"}`), "a", "a"},
	})
}

func TestCompareEndsOnTypesThatDouble(t *testing.T) {
	t.Parallel()
	tower := func(text string) upcast.Schema {
		text = `{"type":"record","name":"T0","fields":[{"name":"a","type":` + text + `}]}`
		for i := 1; i < 60; i++ {
			text = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":["null",%s]},{"name":"b","type":["null","T%d"]}]}`, i, text, i-1)
		}
		return upcast.Schema{Text: text}
	}
	if d, err := upcast.Compare(tower(`"int"`), tower(`"long"`)); err != nil || len(d.Backward) != 0 || len(d.Forward) == 0 {
		t.Errorf("got %d conflicts backward and %d forward: %v", len(d.Backward), len(d.Forward), err)
	}
}
