package upcast

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"
)

// compileProtos gives a descriptor for dynamicpb, with none of the code under test.
func compileProtos(t failer, files map[string]string, path string) protoreflect.FileDescriptor {
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(files)}
	compiled, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(context.Background(), path)
	if err != nil {
		t.Fatalf("%v in %s", err, files[path])
	}
	return compiled[0]
}

// compileProto gives the runtime's own descriptor, which is faster to use than the compiler's.
func compileProto(t failer, text string) protoreflect.FileDescriptor {
	compiled := compileProtos(t, map[string]string{"test.proto": text}, "test.proto")
	file, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(compiled), protoregistry.GlobalFiles)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return file
}

func marshal(t failer, m proto.Message) []byte {
	body, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return body
}

// The library panics on a map entry whose key comes a second time with another wire type.
var errLibrary = errors.New("the library has panicked")

func unmarshal(d protoreflect.MessageDescriptor, body []byte, options proto.UnmarshalOptions) (m proto.Message, err error) {
	defer func() {
		if recover() != nil {
			err = errLibrary
		}
	}()
	m = dynamicpb.NewMessage(d)
	return m, options.Unmarshal(body, m)
}

// randomMessage fills about four fields at each level.
func randomMessage(t *rapid.T, d protoreflect.MessageDescriptor, depth int) *dynamicpb.Message {
	m := dynamicpb.NewMessage(d)
	for range min(4, 4*depth, 2*d.Fields().Len()) {
		switch f := d.Fields().Get(rapid.IntRange(0, d.Fields().Len()-1).Draw(t, "field")); {
		case f.IsMap():
			m.Mutable(f).Map().Set(randomValue(t, f.MapKey(), depth).MapKey(), randomValue(t, f.MapValue(), depth))
		case f.IsList():
			m.Mutable(f).List().Append(randomValue(t, f, depth))
		default:
			m.Set(f, randomValue(t, f, depth))
		}
	}
	return m
}

func randomValue(t *rapid.T, f protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	var v any
	switch kind := f.Kind().String(); strings.NewReplacer("sfixed", "int", "sint", "int", "fixed", "uint").Replace(kind) {
	case "bool":
		v = rapid.Bool().Draw(t, kind)
	case "int32":
		v = rapid.Int32().Draw(t, kind)
	case "int64":
		v = rapid.Int64().Draw(t, kind)
	case "uint32":
		v = rapid.Uint32().Draw(t, kind)
	case "uint64":
		v = rapid.Uint64().Draw(t, kind)
	case "float":
		v = rapid.Float32().Draw(t, kind)
	case "double":
		v = rapid.Float64().Draw(t, kind)
	case "string":
		v = rapid.String().Draw(t, kind)
	case "bytes":
		v = rapid.SliceOf(rapid.Byte()).Draw(t, kind)
	case "enum":
		v = protoreflect.EnumNumber(rapid.Int32Range(-1, 3).Draw(t, kind))
	default:
		v = randomMessage(t, f.Message(), depth-1)
	}
	return protoreflect.ValueOf(v)
}

// everyField gives a message that has each type as a single field, an optional one, a list, a oneof and a map.
func everyField(syntax, extra string, packed bool) string {
	var fields, oneof strings.Builder
	number := 0
	next := func() int { number++; return number }
	plain := map[string]string{"proto2": "optional"}[syntax]
	for i, kind := range strings.Fields("bool int32 sint32 sfixed32 uint32 fixed32 int64 sint64 sfixed64 uint64 fixed64 string float double E bytes M") {
		option := fmt.Sprintf("[packed = %t]", packed && kind != "string" && kind != "bytes" && kind != "M")
		fmt.Fprintf(&fields, "%s %s s%d = %d; optional %[2]s o%[3]d = %[5]d;", plain, kind, i, next(), next())
		fmt.Fprintf(&fields, "repeated %s l%d = %d %s; map<string, %[1]s> m%[2]d = %[5]d;", kind, i, next(), option, next())
		if fmt.Fprintf(&oneof, "%s c%d = %d;", kind, i, next()); i < 12 {
			fmt.Fprintf(&fields, "map<%s, M> k%d = %d;", kind, i, next())
		}
	}
	if syntax == "proto2" {
		fields.WriteString("optional group G = 200 { optional M m = 1; } repeated group H = 201 { optional int32 n = 1; }")
	}
	return fmt.Sprintf(`syntax = %q; message M { %s oneof choice { %s } %s } enum E { A = 0; B = 1; }`, syntax, &fields, &oneof, extra)
}

var stricterThanDynamicpb = regexp.MustCompile(`too wide|not valid UTF-8|the old version does not declare`)

// TestProtobufAgreesWithDynamicpb has every message written anew, from messages that are merged and sometimes damaged.
func TestProtobufAgreesWithDynamicpb(t *testing.T) {
	for _, syntax := range []string{"proto2", "proto3"} {
		old, next := everyField(syntax, "", true), everyField(syntax, "optional int32 added = 300;", false)
		if syntax == "proto2" {
			old, next = everyField(syntax, "", false), everyField(syntax, "optional int32 added = 300;", true)
		}
		u, err := Compile(Spec{To: "2", Versions: []Version{{"1", Schema{Format: "PROTOBUF", Text: old}}, {"2", Schema{Format: "PROTOBUF", Text: next}}}})
		if err != nil {
			t.Fatal(err)
		}
		writer, reader := compileProto(t, old).Messages().Get(0), compileProto(t, next).Messages().Get(0)
		rapid.Check(t, func(t *rapid.T) {
			body := append(marshal(t, randomMessage(t, writer, 2)), marshal(t, randomMessage(t, writer, 2))...)
			body = protowire.AppendString(protowire.AppendTag(body, 999, protowire.BytesType), "unknown")
			damaged := rapid.Bool().Draw(t, "damaged")
			if damaged {
				body[rapid.IntRange(0, len(body)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			}
			out, err := apply(u, "1", body)
			want, wantErr := unmarshal(reader, body, proto.UnmarshalOptions{})
			if damaged && (errors.Is(wantErr, errLibrary) || err != nil && (wantErr != nil || stricterThanDynamicpb.MatchString(err.Error()))) {
				return
			}
			got, gotErr := unmarshal(reader, out, proto.UnmarshalOptions{})
			if err != nil || gotErr != nil || wantErr != nil || !proto.Equal(got, want) {
				t.Fatalf("%x\n got %v (%v, %v)\nwant %v (%v)", body, got, err, gotErr, want, wantErr)
			}
			if same, err := apply(u, "2", body); err != nil || !bytes.Equal(same, body) {
				t.Fatalf("at the target, %x became %x: %v", body, same, err)
			}
		})
	}
}

func TestMessagesAreIndexedAsTheTextShowsThem(t *testing.T) {
	const file = `syntax = "proto3"; package p; enum E { Z = 0; } message A {}
		message B { enum F { Y = 0; } %s message C { message D {} } }`
	short := fmt.Sprintf(file, "map<string, int32> by_name = 1;")
	spelled := fmt.Sprintf(file, "repeated ByNameEntry by_name = 1; message ByNameEntry { option map_entry = true; string key = 1; int32 value = 2; }")
	described := protodesc.ToFileDescriptorProto(compileProto(t, short))
	for _, field := range described.MessageType[1].NestedType[0].Field {
		field.JsonName = nil // as in Python's descriptors
	}
	descriptor, err := proto.Marshal(described)
	if err != nil {
		t.Fatal(err)
	}
	for text, c := range map[string]int{short: 0, spelled: 1, base64.StdEncoding.EncodeToString(descriptor): 1} {
		s := Schema{Format: "PROTOBUF", Text: text, Message: "p.B"}
		got, err := Messages(s)
		want := []Message{{"p.A", []int{0}}, {"p.B", []int{1}}, {"p.B.C", []int{1, c}}, {"p.B.C.D", []int{1, c, 0}}}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngot %v (%v), want %v", text, got, err, want)
		}
		u, err := Compile(Spec{To: "1", Versions: []Version{{"1", s}}})
		if err != nil {
			t.Fatal(err)
		}
		if shown, err := u.JSON("1", []byte("\x0a\x05\x0a\x01k\x10\x07")); string(shown) != `{"by_name":{"k":7}}` {
			t.Errorf("%s\nthe map shows as %s (%v)", text, shown, err)
		}
	}
}
