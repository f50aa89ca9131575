package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/codec/avro"
	"github.com/reprise-stream/reprise/upcast/internal/codec/json"
	"github.com/reprise-stream/reprise/upcast/internal/codec/protobuf"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// The events have the fields that the grammar reads, each in the ways of its format.
const (
	avroEvent = `{"type": "record", "name": "E", "fields": [
		{"name": "b", "type": "boolean"}, {"name": "i", "type": "long"}, {"name": "j", "type": "int"}, {"name": "n", "type": ["null", "long"]},
		{"name": "d", "type": "double"}, {"name": "f", "type": "float"}, {"name": "x", "type": ["double", "null"]},
		{"name": "s", "type": "string"}, {"name": "t", "type": ["null", "string"]}, {"name": "u", "type": ["null", "string", "long"]},
		{"name": "e", "type": {"type": "enum", "name": "S", "symbols": ["A", "b"]}},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "day", "type": {"type": "int", "logicalType": "date"}}, {"name": "us", "type": {"type": "long", "logicalType": "timestamp-micros"}},
		{"name": "nano", "type": ["null", {"type": "long", "logicalType": "timestamp-nanos"}]},
		{"name": "r", "type": ["null", {"type": "record", "name": "R", "fields": [{"name": "i", "type": "long"}, {"name": "s", "type": "string"}]}]},
		{"name": "l", "type": {"type": "array", "items": "R"}}, {"name": "ns", "type": {"type": "array", "items": ["null", "long"]}}]}`
	jsonEvent = `{"type": "object", "required": ["b", "i", "d", "f", "s", "e", "l", "ns"], "properties": {
		"b": {"type": "boolean"}, "i": {"type": "integer"}, "j": {"type": "integer"}, "n": {"type": "integer", "default": 7},
		"d": {"type": "number"}, "f": {"type": "number"}, "x": {"type": ["null", "number"]},
		"s": {"type": "string"}, "t": {"type": ["null", "string"]}, "u": {"type": ["string", "integer"]},
		"e": {"type": "string", "enum": ["A", "b"]}, "at": {"type": "string", "format": "date-time"}, "r": {"$ref": "#/definitions/R"},
		"day": {"type": "string", "format": "date"}, "us": {"type": "string", "format": "date-time"}, "nano": {"type": "string", "format": "date-time"},
		"l": {"type": "array", "items": {"$ref": "#/definitions/R"}}, "ns": {"type": "array", "items": {"type": "integer"}}},
		"definitions": {"R": {"type": "object", "required": ["i"], "properties": {"i": {"type": "integer"}, "s": {"type": "string"}}}}}`
	protobufEvent = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
		message E {
			bool b = 1; int64 i = 2; sint32 j = 3; optional int64 n = 4; double d = 5; float f = 6; google.protobuf.DoubleValue x = 7;
			string s = 8; google.protobuf.StringValue t = 9; optional int32 u = 10; S e = 11; google.protobuf.Timestamp at = 12;
			R r = 13; repeated R l = 14; repeated int64 ns = 15;
			google.protobuf.Timestamp day = 16; google.protobuf.Timestamp us = 17; google.protobuf.Timestamp nano = 18;
		}
		message R { int64 i = 1; string s = 2; }
		enum S { A = 0; b = 1; }`
)

func eventTypes(t *testing.T) map[string]*schema.Type {
	inAvro, errAvro := avro.Parse(avroEvent)
	inJSON, _, errJSON := json.Parse(jsonEvent, nil, nil)
	file, err := protobuf.Compile(protobufEvent, nil)
	if errAvro != nil || errJSON != nil || err != nil {
		t.Fatal(errAvro, errJSON, err)
	}
	inProtobuf, _, err := file.Type("E")
	if err != nil {
		t.Fatal(err)
	}
	return map[string]*schema.Type{"Avro": inAvro, "JSON": inJSON, "Protobuf": inProtobuf}
}

// fillable names the fields that a result of each type is made to fill.
var fillable = map[string][]string{
	"bool": {"b"}, "int": {"i", "j", "n", "d", "u", "e", "at", "day", "nano"},
	"double": {"d", "d", "f", "x"}, "string": {"s", "s", "t", "e", "u"}, "time": {"at", "day", "us", "nano"},
}

// A trial is one expression, as a condition if it has no field.
type trial struct {
	*Program
	field *schema.Field
}

func (g generator) trial(event *schema.Type, conditions, fillers *Env) (source string, _ trial, _ error) {
	if g.IntN(2) == 0 {
		source = strings.ReplaceAll(g.expression("bool", 3), "self.", "event.")
		p, err := conditions.Condition(source)
		return source, trial{Program: p}, err
	}
	kind := pick(g, "bool", "int", "int", "int", "double", "double", "string", "string", "time")
	source, field := g.expression(kind, 2), &event.Fields[event.FieldIndex(pick(g, fillable[kind]...))]
	p, err := fillers.Filler(source, field, nil)
	return source + " into " + field.Name, trial{p, field}, err
}

func (tr trial) run(f *Frame, event, self codec.Node) (string, error) {
	if tr.field == nil {
		holds, err := tr.Holds(f, event)
		return fmt.Sprint(holds), err
	}
	n, err := tr.Fill(f, event, self, tr.field, nil)
	if err != nil {
		return "", err
	}
	held, _ := f.Doc.Unwrap(tr.field.Type, n)
	return fmt.Sprintf("%s %s", held, f.Doc.Show(nil, tr.field.Type, n)), nil
}

// inCEL is the same trial with no fast path.
func (tr trial) inCEL() trial {
	p := *tr.Program
	p.holds, p.fills = giveUp[bool], giveUp[codec.Node]
	return trial{&p, tr.field}
}

func TestFastPathAgreesWithCEL(t *testing.T) {
	for format, event := range eventTypes(t) {
		t.Run(format, func(t *testing.T) {
			g, f := generator{rand.New(rand.NewPCG(1, 2))}, &Frame{}
			part := event.Fields[event.FieldIndex("r")].Type.Sole()
			conditions, fillers := NewEnv(event, nil), NewEnv(event, part)
			var failures, results, fastResults int
			for range 1000 {
				source, tr, err := g.trial(event, conditions, fillers)
				if err != nil {
					continue // such as a time in JSON, or a literal that does not fit
				}
				for range 20 {
					f.Doc.Reset(nil)
					f.Begin(Origin{})
					f.UnsetIsZero = g.IntN(4) == 0
					n, self := g.value(&f.Doc, event), g.value(&f.Doc, part)
					want, wantErr := tr.inCEL().run(f, n, self)
					steps := f.steps
					got, err := tr.run(f, n, self)
					if got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) || f.steps < steps {
						t.Fatalf("%s\nof %s\ngives %s (%v) in %d steps\nwant  %s (%v) in %d", source, f.Doc.Show(nil, event, n), got, err, f.steps, want, wantErr, steps)
					}
					if err != nil {
						failures++
					} else if results++; !f.gaveUp {
						fastResults++
					}
				}
			}
			t.Logf("%d errors; %d results, of which %d by the fast path", failures, results, fastResults)
			if failures < 1000 || results < 10_000 || fastResults < results*3/5 {
				t.Error("that is too few to show that the two agree")
			}
		})
	}
}

func TestFastPathKeepsToTheStepLimit(t *testing.T) {
	event := &schema.Type{Kind: schema.Array, Elem: &schema.Type{Kind: schema.Long}}
	p, err := NewEnv(event, nil).Condition("event.all(a, event.exists(b, b == 0)) || true")
	if err != nil {
		t.Fatal(err)
	}
	const most = 9999 // items: n + n*n steps
	var f Frame
	if holds, err := p.Holds(&f, f.Doc.Group(make([]codec.Node, most)...)); !holds || f.gaveUp {
		t.Errorf("at the limit: %v (%v); gave up: %v", holds, err, f.gaveUp)
	}
	if _, err := p.Holds(&f, f.Doc.Group(make([]codec.Node, most+1)...)); err == nil || !strings.Contains(err.Error(), tooManySteps) {
		t.Errorf("over the limit: %v", err)
	}
}
