package upcast

import (
	"bytes"
	"encoding/json"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "") }

func several(t *rapid.T, open, closer string, part func() string) string {
	parts := make([]string, rapid.IntRange(0, 3).Draw(t, "parts"))
	for i := range parts {
		parts[i] = part()
	}
	return open + strings.Join(parts, pick(t, ",", " ,\n")) + closer
}

// members gives an object that has each of some names at most once.
func members(t *rapid.T, names []string, value func(name string) string) string {
	names = rapid.Permutation(names).Draw(t, "names")
	return several(t, "{", "}", func() string {
		name := names[0]
		names = names[1:]
		return `"` + name + `":` + value(name)
	})
}

var numerals = strings.Fields("0 -0 1 1.0 2 1.5 -3 1e2 1E-2 0.10000000000000001 9007199254740992 9007199254740993 1e400")

func randomJSON(t *rapid.T, depth int) string {
	switch rapid.IntRange(0, 2+min(depth, 3)).Draw(t, "kind") {
	case 0:
		return pick(t, "null", "true", "false")
	case 1:
		return pick(t, numerals...)
	case 2:
		return pick(t, `""`, `"a"`, `"\u0061"`, `"ab"`, `"é😀"`, `"\ud83d\ude00\n\"\\\/"`, `"2026-12-01"`)
	case 3:
		return several(t, "[", "]", func() string { return randomJSON(t, depth-1) })
	}
	return members(t, []string{"a", "b", `\u0063`, "d"}, func(string) string { return randomJSON(t, depth-1) })
}

func randomJSONSchema(t *rapid.T, depth int) string {
	inner := func() string { return randomJSONSchema(t, depth-1) }
	if depth == 0 {
		return pick(t, "true", "false", `{"type":"integer"}`, `{"type":["string","null"]}`, `{"type":"object"}`, `{"items":{"$ref":"#"}}`)
	}
	keywords := pick(t, "type properties required additionalProperties items allOf anyOf oneOf",
		"type properties enum const minimum exclusiveMaximum minLength maxItems minProperties pattern format not if then else uniqueItems default")
	return members(t, strings.Fields(keywords), func(keyword string) string {
		switch keyword {
		case "type":
			return pick(t, `"object"`, `"array"`, `"integer"`, `"number"`, `["object","null"]`, `["string","integer","boolean"]`)
		case "properties":
			return members(t, []string{"a", "b", "c"}, func(string) string { return inner() })
		case "required":
			return pick(t, `["a"]`, `["b","c"]`)
		case "additionalProperties", "items", "not", "if", "then", "else":
			return inner()
		case "allOf", "anyOf", "oneOf":
			return "[" + inner() + "," + inner() + "]"
		case "enum":
			return pick(t, `["a",null]`, `["ab",1]`, `[{},[],1.5]`)
		case "const", "default":
			return randomJSON(t, 1)
		case "minimum", "exclusiveMaximum":
			return pick(t, numerals...)
		case "minLength", "maxItems", "minProperties":
			return pick(t, "1", "2")
		case "uniqueItems":
			return "true"
		}
		return pick(t, `"date"`, `"^a"`)
	})
}

func jsonUpcaster(t failer, changes Changes, schemas ...string) *Upcaster {
	spec := Spec{To: "2", Migrations: []Migration{{From: "1", To: "2", Changes: changes}}}
	spec.Versions = []Version{{"1", Schema{Format: "JSON", Text: schemas[0]}}, {"2", Schema{Format: "JSON", Text: schemas[1]}}}
	u, err := Compile(spec)
	if err != nil {
		t.Fatalf("%v\nin %s", err, schemas)
	}
	return u
}

// TestJSONPassesExactlyIfTheLibraryValidatesIt also shows that the type of a schema holds all its valid values.
func TestJSONPassesExactlyIfTheLibraryValidatesIt(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		text := randomJSONSchema(t, 3)
		document, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
		c := jsonschema.NewCompiler()
		c.DefaultDraft(jsonschema.Draft7)
		if err := c.AddResource("test:///s", document); err != nil {
			t.Fatal(err)
		}
		library, u := c.MustCompile("test:///s"), jsonUpcaster(t, Changes{}, text, text)
		for range 10 {
			body := []byte(randomJSON(t, 3))
			value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(body))
			valid := library.Validate(value) == nil
			if out, err := apply(u, "1", body); valid != (err == nil) || valid && !bytes.Equal(out, body) {
				t.Fatalf("%s\n%s is valid: %t; it gave %s (%v)", text, body, valid, out, err)
			}
			verdicts[valid]++
		}
	})
	if verdicts[true] < 1000 || verdicts[false] < 1000 {
		t.Errorf("the verdicts are too one-sided: %v", verdicts)
	}
}

var stricterThanEncodingJSON = regexp.MustCompile(`a second time|not valid UTF-8|surrogate|in its exponent`)

// TestJSONAgreesWithEncodingJSON moves a value, which is sometimes damaged, and has an expression write it anew.
func TestJSONAgreesWithEncodingJSON(t *testing.T) {
	u := jsonUpcaster(t, Changes{Rename: map[string]string{"old": "moved"}, Set: map[string]string{"texts": "event.old"}},
		`{"type":"object","properties":{"old":{}}}`, `{"type":"object","properties":{"moved":{},"texts":{}}}`)
	rapid.Check(t, func(t *rapid.T) {
		value := []byte(randomJSON(t, 4))
		if rapid.Bool().Draw(t, "damaged") {
			value[rapid.IntRange(0, len(value)-1).Draw(t, "at")] = pick(t, []byte("\"\\,:[]{}0-.eua \x00\xff")...)
		}
		body := []byte(`{"old":` + string(value) + "}")
		out, err := apply(u, "1", body)
		if err != nil && (!json.Valid(body) || stricterThanEncodingJSON.MatchString(err.Error())) {
			return
		}
		var got, want struct{ Old, Moved, Texts json.RawMessage }
		if err != nil || json.Unmarshal(out, &got) != nil || json.Unmarshal(body, &want) != nil || !bytes.Equal(got.Moved, want.Old) {
			t.Fatalf("%s became %s: %v", body, out, err)
		}
		if a, b := exactly(t, got.Texts), exactly(t, want.Old); !reflect.DeepEqual(a, b) {
			t.Fatalf("%s was written anew as %s", want.Old, got.Texts)
		}
	})
}

// exactly decodes JSON with each number as a fraction in lowest terms.
func exactly(t failer, text []byte) any {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	var settle func(any) any
	settle = func(value any) any {
		switch v := value.(type) {
		case json.Number:
			r, _ := new(big.Rat).SetString(string(v))
			return json.Number(r.String())
		case []any:
			for i := range v {
				v[i] = settle(v[i])
			}
		case map[string]any:
			for name := range v {
				v[name] = settle(v[name])
			}
		}
		return value
	}
	return settle(value)
}

// TestNoStepLosesJSON leads from one schema to an unrelated one. A record may be rejected, and may gain defaults.
func TestNoStepLosesJSON(t *testing.T) {
	changed := 0
	rapid.Check(t, func(t *rapid.T) {
		open := func() string {
			return `{"type":"object","properties":{"a":` + randomJSONSchema(t, 2) + `,"` + pick(t, "b", "c") + `":` + randomJSONSchema(t, 2) + "}}"
		}
		old, next := open(), `{"allOf":[`+open()+`,{"properties":{"b":{},"c":{},"new":{"default":1}},"required":["new"]}]}`
		u, err := Compile(Spec{To: "2", Versions: []Version{{"1", Schema{Format: "JSON", Text: old}}, {"2", Schema{Format: "JSON", Text: next}}}})
		if err != nil {
			t.Fatal(err)
		}
		for range 10 {
			body := []byte(members(t, []string{"a", "b", "c", "d"}, func(string) string { return randomJSON(t, 2) }))
			if out, err := apply(u, "1", body); err == nil {
				if changed++; !holdsAll(exactly(t, out), exactly(t, body)) {
					t.Fatalf("%s\n%s\n%s became %s", old, next, body, out)
				}
			}
		}
	})
	if changed < 1000 {
		t.Errorf("only %d records got through", changed)
	}
}

func holdsAll(whole, part any) bool {
	switch part := part.(type) {
	case []any:
		items, ok := whole.([]any)
		return ok && slices.EqualFunc(items, part, holdsAll)
	case map[string]any:
		fields, ok := whole.(map[string]any)
		for name, value := range part {
			held, has := fields[name]
			ok = ok && has && holdsAll(held, value)
		}
		return ok
	}
	return whole == part
}
