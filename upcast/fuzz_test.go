package upcast

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/avro"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"
)

// wantRejection fails unless err would send a record to the rejects, with a reason and a line that a header can hold.
func wantRejection(t *testing.T, err error) {
	t.Helper()
	if r, ok := errors.AsType[*Rejection](err); !ok || r.Reason == "" || r.Error() == "" || len(r.Error()) > 4096 {
		t.Fatalf("this is no rejection to show: %#v", err)
	}
}

// wantSameAvroVerdict holds our verdict on a body to that of the other library.
func wantSameAvroVerdict(t failer, s *avro.Schema, body []byte, ours error) {
	_, theirs := decoded(s, body)
	if ours == nil && theirs != nil && !theirLimit.MatchString(theirs.Error()) ||
		ours != nil && theirs == nil && !stricter.MatchString(ours.Error()) {
		t.Fatalf("%s\n%x: we say %v, they say %v", s, body, ours, theirs)
	}
}

// FuzzAvro holds the scanner to another library's verdicts, and a migration to its resolution.
func FuzzAvro(f *testing.F) {
	const fields = "s: string, u: boolean|F#2|[null]?, m: map<N?>, e: S(A, B), f: float, l: [long], b: bytes, x: double"
	old, next := avroText("N{n: int, "+fields+"}"), avroText("N{"+fields+", n: long}")
	u, writer, reader := compile(f, Spec{}, old, next), avro.MustParse(old), avro.MustParse(next)
	validate, _ := Validate(Schema{Text: old}) // it has compiled
	resolved, err := avro.Resolve(writer, reader)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(unhex(f, "02 0261 0201 00 02 0000803f 04020400 02ff 000000000000f03f"))
	f.Add(unhex(f, "ffffffff0f 04c3a9 04abcd 00 00 0000c07f 01 14 ffffffffffffffffff01 00 00 0000000000000080"))
	f.Add(unhex(f, "00 00 06 0400 02 026b 02 00000000000000000000000000000000000000 00 00 00000000 00 00 0000000000000000"))
	w := u.NewWorker()
	f.Fuzz(func(t *testing.T, body []byte) {
		verdict := validate(body)
		wantSameAvroVerdict(t, writer, body, verdict)
		r, err := w.Apply(nil, &Event{Version: "1", Body: body})
		if (err == nil) != (verdict == nil) {
			t.Fatalf("%x scans with %v, and migrates with %v", body, verdict, err)
		}
		if err != nil {
			wantRejection(t, err)
			return
		}
		got, _ := decoded(reader, r.Out)
		if want, err := decoded(resolved, body); err == nil && got != want {
			t.Fatalf("%x became %x\n got %s\nwant %s", body, r.Out, got, want)
		}
	})
}

// FuzzAvroValues has expressions read logical types. Whatever is not rejected migrates to Avro, and shows as JSON.
func FuzzAvroValues(f *testing.F) {
	const fields = "s: string, u: boolean|F#2|[null]?, m: map<N?>, e: S(A, B), f: float, d: decimal(4,1), t: time-millis, b: bytes"
	old, next := avroText("N{n: int, "+fields+"}"), avroText("N{"+fields+", n: float, j: string}")
	changes := Changes{Within: map[string]Changes{"N": {Set: map[string]string{"j": "string(self.d) + json.encode([self.t, self.u, size(self.m)])"}}}}
	u := compile(f, Spec{Migrations: []Migration{{From: "1", To: "2", Changes: changes}}}, old, next)
	reader, w := avro.MustParse(next), u.NewWorker()
	f.Add(unhex(f, "02 0261 0201 00 02 0000803f 0205 02 00"))
	f.Add(unhex(f, "00 00 06 0400 01 1e 00 02 00000000000000000002010000 00 00 00000000 0201 00 00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if shown, err := u.JSON("1", body); err == nil && !json.Valid(shown) {
			t.Fatalf("%x shows as %s", body, shown)
		}
		r, err := w.Apply(nil, &Event{Version: "1", Body: body})
		if err != nil {
			wantRejection(t, err)
			return
		}
		if again, err := apply(u, "2", r.Out); err != nil || !bytes.Equal(again, r.Out) {
			t.Fatalf("%x became %x, which does not scan: %v", body, r.Out, err)
		}
		if _, err := decoded(reader, r.Out); err != nil && !theirLimit.MatchString(err.Error()) {
			t.Fatalf("%x became %x, which is not Avro: %v", body, r.Out, err)
		}
	})
}

var (
	pastALimit = regexp.MustCompile(`more than \d+ (deep|digits)`)
	placed     = regexp.MustCompile(`at byte \d+`)
)

// FuzzJSON holds the scanner to encoding/json. A value that is moved keeps its bytes, and one that is written anew its meaning.
func FuzzJSON(f *testing.F) {
	validate, _ := Validate(Schema{Format: "JSON", Text: "{}"})
	u := jsonUpcaster(f, Changes{Rename: map[string]string{"old": "moved"}, Set: map[string]string{"anew": "event.old"}},
		`{"type":"object","properties":{"old":{}}}`, `{"type":"object","properties":{"moved":{},"anew":{}}}`)
	for seed := range 20 {
		f.Add([]byte(rapid.Custom(func(t *rapid.T) string { return randomJSON(t, 4) }).Example(seed)))
	}
	for _, text := range []string{`{"a":1,"\u0061":2}`, `"\ud83d"`, "\"\xff\"", `[1,]`, `01`, `1e99999`, ` {"a" : [ ] } `} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		if err := validate(value); err != nil {
			wantRejection(t, err)
			limited := pastALimit.MatchString(err.Error())
			if !limited && (!placed.MatchString(err.Error()) || json.Valid(value) && !stricterThanEncodingJSON.MatchString(err.Error())) {
				t.Fatalf("%q: %v", value, err)
			}
			return
		}
		out, err := apply(u, "1", []byte(`{"old":`+string(value)+"}"))
		if err != nil && pastALimit.MatchString(err.Error()) {
			return
		}
		var got struct{ Moved, Anew json.RawMessage }
		if err != nil || json.Unmarshal(out, &got) != nil || !bytes.Equal(got.Moved, bytes.TrimSpace(value)) {
			t.Fatalf("%q became %q: %v", value, out, err)
		}
		if !reflect.DeepEqual(exactly(t, got.Anew), exactly(t, value)) {
			t.Fatalf("%q was written anew as %q", value, got.Anew)
		}
	})
}

// FuzzProtobuf holds the scanner, and a message that is written anew, to dynamicpb.
func FuzzProtobuf(f *testing.F) {
	type rig struct {
		u      *Upcaster
		reader protoreflect.MessageDescriptor
	}
	rigs := map[bool]rig{}
	for proto3, syntax := range map[bool]string{false: "proto2", true: "proto3"} {
		old, next := everyField(syntax, "", proto3), everyField(syntax, "optional int32 added = 300;", !proto3)
		u, err := Compile(Spec{To: "2", Versions: []Version{{"1", Schema{Format: "PROTOBUF", Text: old}}, {"2", Schema{Format: "PROTOBUF", Text: next}}}})
		if err != nil {
			f.Fatal(err)
		}
		rigs[proto3] = rig{u, compileProto(f, next).Messages().Get(0)}
		writer := compileProto(f, old).Messages().Get(0)
		for seed := range 20 {
			f.Add(proto3, marshal(f, rapid.Custom(func(t *rapid.T) *dynamicpb.Message { return randomMessage(t, writer, 2) }).Example(seed)))
		}
	}
	f.Fuzz(func(t *testing.T, proto3 bool, body []byte) {
		u, reader := rigs[proto3].u, rigs[proto3].reader
		out, err := apply(u, "1", body)
		want, wantErr := unmarshal(reader, body, proto.UnmarshalOptions{})
		if err != nil {
			wantRejection(t, err)
		}
		if errors.Is(wantErr, errLibrary) || err != nil && (wantErr != nil || stricterThanDynamicpb.MatchString(err.Error()) || pastALimit.MatchString(err.Error())) {
			return
		}
		got, gotErr := unmarshal(reader, out, proto.UnmarshalOptions{})
		if err != nil || gotErr != nil || wantErr != nil || !proto.Equal(got, want) {
			t.Fatalf("%x\n got %v (%v, %v)\nwant %v (%v)", body, got, err, gotErr, want, wantErr)
		}
		if shown, err := u.JSON("1", body); err != nil || !json.Valid(shown) {
			t.Fatalf("%x shows as %s: %v", body, shown, err)
		}
	})
}

// FuzzSchema takes the schema too. One that is accepted judges a body as another library does, leads to
// itself with no declaration, and changes no byte on the way.
func FuzzSchema(f *testing.F) {
	formats := []string{"AVRO", "JSON", "PROTOBUF"}
	for i, pattern := range []string{"*.avsc", "*.json", "*.proto"} {
		paths, _ := filepath.Glob("../plans/*/" + pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(uint8(i), string(text), []byte("{}"))
		}
	}
	for seed := range 10 {
		c := rapid.Custom(func(t *rapid.T) [4]string {
			g := newGenerator(t)
			s := g.record(3)
			return [4]string{avroOf(s), string(g.value(nil, s, 4)), randomJSONSchema(t, 2), randomJSON(t, 2)}
		}).Example(seed)
		f.Add(uint8(0), c[0], []byte(c[1]))
		f.Add(uint8(1), c[2], []byte(c[3]))
	}
	f.Add(uint8(2), `syntax="proto2"; message M { required int32 a=1 [default=2]; oneof o { M m=2; E e=3; } map<int32,M> k=4; enum E { Z=1; } extensions 9 to 20; }`, []byte("\x08\x01\x18\x01"))
	f.Add(uint8(2), `edition="2023"; import "google/protobuf/timestamp.proto"; message M { google.protobuf.Timestamp t=1 [features.message_encoding=DELIMITED]; }`, []byte("\x0b\x08\x01\x0c"))
	f.Fuzz(func(t *testing.T, format uint8, text string, body []byte) {
		s := Schema{Format: formats[int(format)%len(formats)], Text: text}
		validate, err := Validate(s)
		if err != nil {
			return
		}
		verdict := validate(body)
		switch s.Format {
		case "AVRO": // the libraries differ over logical types, and a schema that is only bytes
			if theirs, err := avro.Parse(text); err == nil && !strings.Contains(text, "logicalType") && strings.Contains(text, `"fields"`) {
				wantSameAvroVerdict(t, theirs, body, verdict)
			}
		case "JSON":
			wantSameJSONVerdict(t, text, body, verdict)
		}
		u, err := Compile(Spec{To: "2", Versions: []Version{{"1", s}, {"2", s}}})
		if err != nil {
			t.Fatalf("%s does not lead to itself: %v", text, err)
		}
		if out, err := apply(u, "1", body); (err == nil) != (verdict == nil) || err == nil && !bytes.Equal(out, body) {
			t.Fatalf("%s\n%q (%v) became %q (%v)", text, body, verdict, out, err)
		}
	})
}

func wantSameJSONVerdict(t *testing.T, text string, body []byte, ours error) {
	t.Helper()
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft7)
	c.UseLoader(jsonschema.SchemeURLLoader{}) // which opens nothing
	if c.AddResource("test:///s", document) != nil {
		return
	}
	library, err := c.Compile("test:///s")
	if err != nil || ours != nil && (stricterThanEncodingJSON.MatchString(ours.Error()) || pastALimit.MatchString(ours.Error())) {
		return
	}
	value, theirs := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if theirs == nil {
		theirs = library.Validate(value)
	}
	if (ours == nil) != (theirs == nil) {
		t.Fatalf("%s\n%s: we say %v, they say %v", text, body, ours, theirs)
	}
}
