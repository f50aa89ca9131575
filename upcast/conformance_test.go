//go:build conformance

package upcast

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"
)

// publicFiles returns the files with an extension under a folder of the public suites, by their path from there.
func publicFiles(t *testing.T, folder, extension string) map[string]string {
	files, root := map[string]string{}, os.DirFS(filepath.Join(os.Getenv("REPRISE_TEST_DATA"), folder))
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		text, err := fs.ReadFile(root, path)
		files[path] = string(text)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s files in %s (%v); run make conformance DATA=path", extension, folder, err)
	}
	return files
}

func references(prefix string, files map[string]string) (all []Schema) {
	for path, text := range files {
		all = append(all, Schema{Name: prefix + path, Text: text})
	}
	return all
}

// TestConformanceJSONSchema republishes each value of the required suite, which must pass exactly if it is valid.
// It does so at the target, and also from a version that differs in nothing but its label.
func TestConformanceJSONSchema(t *testing.T) {
	remotes := references("http://localhost:1234/", publicFiles(t, "json-schema-suite/remotes", ".json"))
	for draft, total := range map[string]int{"draft7": 927, "draft2020-12": 1299} {
		passed := 0
		for path, text := range publicFiles(t, "json-schema-suite/tests/"+draft, ".json") {
			var groups []suiteGroup
			if err := json.Unmarshal([]byte(text), &groups); err != nil {
				t.Fatal(path, err)
			}
			for _, g := range groups {
				if !strings.HasPrefix(path, "optional/") {
					passed += g.run(t, draft+"/"+path, remotes)
				}
			}
		}
		if t.Logf("%s: %d of %d", draft, passed, total); passed != total {
			t.Fail()
		}
	}
}

type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

func (g suiteGroup) run(t *testing.T, file string, remotes []Schema) (passed int) {
	s := Schema{Format: "JSON", Text: string(g.Schema), References: remotes}
	u, err := Compile(Spec{To: "2", Versions: []Version{{"1", s}, {"2", s}}})
	if err != nil {
		t.Errorf("%s: %s: %v", file, g.Description, err)
		return 0
	}
	for _, c := range g.Tests {
		same, errSame := apply(u, "2", c.Data)
		moved, errMoved := apply(u, "1", c.Data)
		if c.Valid && bytes.Equal(same, c.Data) && bytes.Equal(moved, c.Data) || !c.Valid && errSame != nil && errMoved != nil {
			passed++
		} else {
			t.Errorf("%s: %s: %s: valid is %t, and it gave %s (%v) and %s (%v)", file, g.Description, c.Description, c.Valid, same, errSame, moved, errMoved)
		}
	}
	return passed
}

// TestConformanceAvroInterop adds a field to every record of the schema that has every type.
func TestConformanceAvroInterop(t *testing.T) {
	old := publicFiles(t, "avro/schemas", ".avsc")["interop.avsc"]
	next := strings.ReplaceAll(old, `"fields": [`, `"fields": [{"name": "added", "type": "long", "default": 7},`)
	u, writer, reader := compile(t, Spec{}, old, next), avro.MustParse(old), avro.MustParse(next)
	resolved, err := avro.Resolve(writer, reader)
	if err != nil || old == next {
		t.Fatal("the schema is not the one expected:", err)
	}
	node := func(label string, children ...any) map[string]any {
		return map[string]any{"label": label, "children": children}
	}
	for _, union := range []any{true, 2.5, []any{[]byte{0, 0xff}}} {
		body, err := writer.Encode(map[string]any{
			"intField": int32(-1 << 31), "longField": int64(1<<63 - 1), "stringField": "é😀", "boolField": true,
			"floatField": float32(0.1), "doubleField": -1e300, "bytesField": []byte{0xff}, "nullField": nil,
			"arrayField": []any{5.0, 0.0}, "mapField": map[string]any{"k": map[string]any{"label": "v"}}, "unionField": union,
			"enumField": "C", "fixedField": []byte("0123456789abcdef"), "recordField": node("a", node("b", node("c")), node("d")),
		})
		if err != nil {
			t.Fatal(err)
		}
		out, err := apply(u, "1", body)
		got, gotErr := decoded(reader, out)
		want, wantErr := decoded(resolved, body)
		if err != nil || gotErr != nil || wantErr != nil || got != want {
			t.Errorf("got %s (%v, %v)\nwant %s (%v)", got, err, gotErr, want, wantErr)
		}
	}
}

func TestConformanceAvroDefaults(t *testing.T) {
	count := 0
	for line := range strings.Lines(publicFiles(t, "avro/derived", ".jsonl")["defaults.jsonl"]) {
		next := `{"type":"record","name":"E","fields":[{"name":"f",` + strings.TrimSpace(line)[1:] + "]}"
		u := compile(t, Spec{}, `{"type":"record","name":"E","fields":[]}`, next)
		out, err := apply(u, "1", nil)
		if err != nil {
			t.Fatal(line, err)
		}
		shown, err := u.JSON("2", out)
		var got struct{ F any }
		var want struct{ Default any }
		if json.Unmarshal(shown, &got) != nil || json.Unmarshal([]byte(line), &want) != nil || !reflect.DeepEqual(got.F, want.Default) {
			t.Errorf("%s gave %s (%v)", line, shown, err)
		}
		if _, err := decoded(avro.MustParse(next), out); err != nil {
			t.Errorf("%s gave %x: %v", line, out, err)
		}
		count++
	}
	if count != 14 {
		t.Errorf("%d defaults ran, and the set has 14", count)
	}
}

// TestConformanceOTLP holds generated v0.11.0 messages to what a v1.0.0 reader makes of them, less the removed fields.
func TestConformanceOTLP(t *testing.T) {
	old, next := publicFiles(t, "otlp-proto/v0.11.0", ".proto"), publicFiles(t, "otlp-proto/v1.0.0", ".proto")
	drop := func(fields ...string) Changes { return Changes{Drop: fields} }
	for _, c := range []struct {
		signal, message string
		removed         map[string]Changes
	}{
		{"logs", "LogsData", map[string]Changes{"LogRecord": drop("name")}},
		{"trace", "TracesData", map[string]Changes{"Status": drop("deprecated_code")}},
		{"metrics", "MetricsData", map[string]Changes{
			"Metric": drop("int_*"), "NumberDataPoint": drop("labels"), "HistogramDataPoint": drop("labels"),
			"SummaryDataPoint": drop("labels"), "Exemplar": drop("filtered_labels"),
		}},
	} {
		t.Run(c.signal, func(t *testing.T) {
			path := fmt.Sprintf("opentelemetry/proto/%s/v1/%[1]s.proto", c.signal)
			version := func(label string, files map[string]string) Version {
				name := fmt.Sprintf("opentelemetry.proto.%s.v1.%s", c.signal, c.message)
				return Version{label, Schema{Format: "PROTOBUF", Text: files[path], References: references("", files), Message: name}}
			}
			spec := Spec{To: "1.0.0", Versions: []Version{version("0.11.0", old), version("1.0.0", next)}}
			if u, err := Compile(spec); err != nil || u.Check("0.11.0") == nil {
				t.Errorf("the removed fields need no declaration (%v)", err)
			}
			spec.Migrations = []Migration{{From: "0.11.0", To: "1.0.0", Changes: Changes{Within: c.removed}}}
			u, err := Compile(spec)
			if err != nil {
				t.Fatal(err)
			}
			writer := compileProtos(t, old, path).Messages().ByName(protoreflect.Name(c.message))
			reader := compileProtos(t, next, path).Messages().ByName(protoreflect.Name(c.message))
			rapid.Check(t, func(t *rapid.T) {
				body := marshal(t, randomMessage(t, writer, 7))
				out, err := apply(u, "0.11.0", body)
				got, gotErr := unmarshal(reader, out, proto.UnmarshalOptions{})
				want, wantErr := unmarshal(reader, body, proto.UnmarshalOptions{DiscardUnknown: true})
				if err != nil || gotErr != nil || wantErr != nil || !proto.Equal(got, want) {
					t.Fatalf("got %v (%v, %v)\nwant %v (%v)", got, err, gotErr, want, wantErr)
				}
			})
		})
	}
}
