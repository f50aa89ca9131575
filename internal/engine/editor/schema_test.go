package editor

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

const root = "../../.."

var update = flag.Bool("update", false, "rewrite docs/schemas")

func TestPublishedSchemasAreCurrent(t *testing.T) {
	for name, want := range map[string][]byte{"plan": Plan(), "contract": Contract()} {
		path := filepath.Join(root, "docs", "schemas", name+".schema.json")
		if *update {
			must(t, os.WriteFile(path, want, 0o644))
		}
		if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run: go test ./internal/engine/editor -update", path, err)
		}
	}
}

func TestGlossaryIsOfKeysThatExist(t *testing.T) {
	keys, seen := map[string]bool{}, map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(at reflect.Type) {
		switch kind := at.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			walk(at.Elem())
		case kind == reflect.Struct && !seen[at]:
			seen[at] = true
			for key, f := range yamldoc.Keys(at) {
				keys[ownerOf(at, f)+"."+key] = true
				walk(f.Type)
			}
		}
	}
	walk(reflect.TypeFor[plan.Plan]())
	walk(reflect.TypeFor[contract.Contract]())
	for key := range glossary {
		if !keys[key] {
			t.Errorf("no file has the key %s", key)
		}
	}
}

func TestSchemasJudgeFiles(t *testing.T) {
	plans, contracts := validator(t, Plan()), validator(t, Contract())
	examples, _ := filepath.Glob(filepath.Join(root, "plans", "*", "*.yaml"))
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range examples {
		text, err := os.ReadFile(path)
		must(t, err)
		validate := plans
		if strings.Contains(path, ".contract.") {
			validate = contracts
		}
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for text, valid := range map[string]bool{
		"source: {topic: [a, b], offsets: {0: 1..2}}":                        true,
		"target: {rate: [5000, 1MB/s], create: '${CREATE}'}":                 true,
		"upcast: {migrations: [{within: {Item: {set: {note: null}}}}]}":      true,
		"target: {partitioner: murmur}":                                      false,
		"target: {create: maybe}":                                            false,
		"upcast: {migrations: [{within: {Item: {renam: {a: b}}}}]}":          false,
		"upcast: [{versions: {1: {file: a.avsc}, 2: {path: another.avsc}}}]": false,
	} {
		if err := plans(text); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
	if contracts("pii: {email: hash}\nsla: {rows_per_day: 1..2}") != nil || contracts("pii: {email: encrypt}") == nil {
		t.Error("masks are misjudged")
	}
}

func validator(t *testing.T, schema []byte) func(text string) error {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("schema.json", doc))
	compiled, err := compiler.Compile("schema.json")
	must(t, err)
	return func(text string) error {
		var value any
		must(t, yaml.Unmarshal([]byte(text), &value))
		return compiled.Validate(value)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
