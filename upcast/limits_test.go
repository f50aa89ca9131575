package upcast

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/reprise-stream/reprise/internal/alloctest"
)

func nested(open, inner, closer string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(closer, depth)
}

func joined(n int, separator, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(parts, separator)
}

func avroSchema(text string) Schema { return Schema{Text: text} }
func jsonSchema(text string) Schema { return Schema{Format: "JSON", Text: text} }
func protoSchema(text string) Schema {
	return Schema{Format: "PROTOBUF", Text: `syntax = "proto3"; ` + text}
}

func TestLargeSchemasAreRead(t *testing.T) {
	for name, s := range map[string]Schema{
		"wide Avro":  avroSchema(`{"type":"record","name":"R","fields":[` + joined(2000, ",", `{"name":"f%d","type":["null","string"],"default":null,"doc":"%d"}`) + "]}"),
		"deep Avro":  avroSchema(joined(50, "", `{"type":"record","name":"R%d","fields":[{"name":"f%d","type":["null",`) + `"int"` + strings.Repeat("]}]}", 50)),
		"wide JSON":  jsonSchema(`{"type":"object","properties":{` + joined(2000, ",", `"f%d":{"type":"integer","maximum":%d}`) + "}}"),
		"deep JSON":  jsonSchema(nested(`{"type":"object","properties":{"f":`, "{}", "}}", 50)),
		"wide proto": protoSchema("message M {" + joined(2000, "", "string f%d = %d;") + "}"),
		"deep proto": protoSchema(nested("message M {", "", "}", 30)),
	} {
		if _, err := Compile(Spec{To: "2", Versions: []Version{{"1", s}, {"2", s}}}); err != nil {
			t.Errorf("%s: %.300v", name, err)
		}
	}
}

func TestExcessiveSchemasAreRefusedInLittleMemory(t *testing.T) {
	descriptor := &descriptorpb.DescriptorProto{}
	for range 5000 {
		descriptor = &descriptorpb.DescriptorProto{Name: new("LongName"), NestedType: []*descriptorpb.DescriptorProto{descriptor}}
	}
	described := base64.StdEncoding.EncodeToString(marshal(t, &descriptorpb.FileDescriptorProto{MessageType: descriptor.NestedType}))
	half := strings.Repeat(" ", maxSchema/2)
	for _, c := range []struct {
		Schema
		want string
	}{
		{Schema{Text: half + `"int"`, References: []Schema{{Text: half + `"long"`}}}, "larger than 16 MiB, with its references"},
		{avroSchema(nested(`{"type":"array","items":`, `"int"`, "}", 20_000)), "exceeded max depth"},
		{jsonSchema(nested(`{"items":`, "{}", "}", 900)), "nests more than 200 deep"},
		{jsonSchema(`{"$ref":"#/$defs/d0","$defs":{` + joined(40, "", `"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`) + `"d40":false}}`), "more than 100000 subschemas"},
		{jsonSchema(nested(`{"items":`, "{}", "}", 20_000)), "nested more than 1000 deep"},
		{protoSchema(nested("message M {", "", "}", 20_000)), "declarations nest more than 100 deep"},
		{Schema{Format: "PROTOBUF", Text: described}, "declarations nest more than 100 deep"},
	} {
		alloctest.Within(t, 32<<20, func() {
			if _, err := Validate(c.Schema); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%.60s: got %.300v, want %s", c.Text, err, c.want)
			}
		})
	}
}

func TestExcessivePayloadsAreRejectedInLittleMemory(t *testing.T) {
	wide := protoSchema("message M { repeated M m = 9999;" + joined(1000, "", "string f%d = %d;") + "}")
	for _, c := range []struct {
		Schema
		body, want string
	}{
		{avroSchema(avroText("E{l: [null]}")), strings.Repeat("\x80\xf1\x04", 1000), "claims more values than"},
		{avroSchema(avroText("N{n: N?}")), strings.Repeat("\x02", 1<<20), "nested more than 5000 deep"},
		{jsonSchema("{}"), strings.Repeat("[", 1<<20), "nested more than 1000 deep"},
		{jsonSchema(`{"minimum":1}`), "1e999999999", "or 4 in its exponent"},
		{jsonSchema(`{"minimum":1}`), strings.Repeat("9", 1<<20), "more than 10000 digits"},
		{protoSchema("message M { M m = 1; }"), nestedMessages(2000), "nested more than 1000 deep"},
		{wide, strings.Repeat("\xfa\xf0\x04\x00", 10_000), "more fields, absent ones included, than its size allows"},
	} {
		validate, err := Validate(c.Schema)
		if err != nil {
			t.Fatal(err)
		}
		alloctest.Within(t, 512<<20, func() { // all that growing to 80 MiB of values takes
			if err := validate([]byte(c.body)); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%.60s: got %.300v, want %s", c.Text, err, c.want)
			}
		})
	}
}

func TestExpressionsAreBoundedInLengthAndDepth(t *testing.T) {
	for where, want := range map[string]string{
		"event in [" + joined(500, ",", "%d,-%d") + "]": "<nil>",
		joined(100, " || ", "event == %d * %d"):         "<nil>",
		nested("(", "true", ")", 100):                   "<nil>",
		nested("(", "true", ")", 1000):                  "recursion",
		"event" + strings.Repeat(" + 1", 1000) + "> 0":  "recursion",
		strings.Repeat("true && ", 200_000) + "true":    "size exceeds limit",
	} {
		alloctest.Within(t, 64<<20, func() {
			_, err := Compile(Spec{To: "1", Versions: []Version{{"1", avroSchema(`"long"`)}}, Where: where})
			if got := fmt.Sprint(err); !strings.Contains(got, want) || len(got) > 1000 {
				t.Errorf("%.40s: got %.300s (%d bytes), want %s", where, got, len(got), want)
			}
		})
	}
}
