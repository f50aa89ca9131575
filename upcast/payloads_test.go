package upcast

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// A payloadCase is one entry of a file in testdata/payloads. Its versions are
// real schemas, each after its format, or for Avro a shape.
type payloadCase struct {
	testCase
	References map[string]string
	Marker     string
}

func (c payloadCase) schema(text string) Schema {
	format, text, _ := strings.Cut(text, " ")
	s := Schema{Format: format, Text: text}
	switch {
	case format == "AVRO":
		s.Text = avroText(text)
	case format == "PROTOBUF" && !strings.HasPrefix(text, "syntax") && !strings.HasPrefix(text, "edition"):
		s.Text = `syntax = "proto3"; ` + text
	}
	for name, text := range c.References {
		s.References = append(s.References, Schema{Name: name, Text: text})
	}
	return s
}

// TestPayloads gives events as "[version] body => outcome". A body is JSON, which for Avro and Protobuf is
// their rendering, or 0x and its bytes. An outcome is a JSON target's very bytes, 0x and bytes, or as it is shown.
func TestPayloads(t *testing.T) {
	for _, c := range readCases[payloadCase](t, "testdata/payloads/*.yaml") {
		t.Run(c.Name, func(t *testing.T) {
			bare := c.testCase
			bare.Versions = nil
			spec, _ := bare.spec("", "")
			spec.To, spec.VersionField = strconv.Itoa(len(c.Versions)), c.Marker
			for i, text := range c.Versions {
				spec.Versions = append(spec.Versions, Version{strconv.Itoa(i + 1), c.schema(text)})
			}
			u, err := Compile(spec)
			problems, _ := errors.AsType[Problems](err)
			if wantLines(t, "problems", problems.Error(), c.Problems); err != nil {
				return
			}
			wantLines(t, "warnings", u.Warnings().Error(), c.Warnings)
			wantLines(t, "Check", fmt.Sprint(u.Check("1")), []string{cmp.Or(strings.TrimSpace(c.Blocked), "<nil>")})
			w := u.NewWorker()
			for _, line := range c.Events {
				given, want, _ := strings.Cut(line, " => ")
				if got := payloadOutcome(t, u, w, given, strings.HasPrefix(want, "0x")); got != want {
					t.Errorf("%s\n got %s\nwant %s", given, got, want)
				}
			}
		})
	}
}

func payloadOutcome(t *testing.T, u *Upcaster, w *Worker, given string, asBytes bool) string {
	e := &Event{Version: "1"}
	if given[0] == 'v' {
		e.Version, given, _ = strings.Cut(given[1:], " ")
	}
	e.Body, e.JSON = []byte(given), true
	if digits, ok := strings.CutPrefix(given, "0x"); ok {
		var err error
		if e.Body, err = hex.DecodeString(strings.ReplaceAll(digits, "_", "")); err != nil {
			t.Fatal(err)
		}
		e.JSON = false
	}
	if label, ok := u.VersionOf(e.Body); ok {
		e.Version = label
	}
	r, err := w.Apply(nil, e)
	rejection, rejected := errors.AsType[*Rejection](err)
	switch {
	case rejected:
		return "!" + rejection.Reason + " " + rejection.Error()
	case r.Filtered:
		return "filtered"
	case asBytes:
		return "0x" + hex.EncodeToString(r.Out)
	}
	shown, err := u.JSON(u.target.label, r.Out)
	if err != nil {
		t.Errorf("%s: the output %q cannot be read: %v", given, r.Out, err)
	}
	if u.target.check != nil {
		return string(r.Out)
	}
	return string(shown)
}

func TestValidateInEveryFormat(t *testing.T) {
	for _, c := range []struct{ schema, body, want string }{
		{`JSON {"type":"object","properties":{"n":{"minimum":1}}}`, `{"n":1}`, ""},
		{`JSON {"type":"object","properties":{"n":{"minimum":1}}}`, `{"n":0}`, "schema"},
		{`JSON {"type":"object"}`, `[]`, "decode"},
		{`JSON {}`, strings.Repeat("[", 1000) + strings.Repeat("]", 1000), ""},
		{`JSON {}`, strings.Repeat("[", 1001) + strings.Repeat("]", 1001), "decode"},
		{`JSON {"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`, `1`, "schema"},
		{`PROTOBUF message M { string s = 1; }`, "", ""},
		{`PROTOBUF message M { string s = 1; }`, "\x0a\x02a", "decode"},
		{`PROTOBUF message M { M m = 1; }`, nestedMessages(999), ""},
		{`PROTOBUF message M { M m = 1; }`, nestedMessages(1000), "decode"},
	} {
		validate, err := Validate(payloadCase{}.schema(c.schema))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if rejection, ok := errors.AsType[*Rejection](validate([]byte(c.body))); ok {
			got = rejection.Reason
		}
		if got != c.want {
			t.Errorf("%s: %.20q gave %q, want %q", c.schema, c.body, got, c.want)
		}
	}
}

func nestedMessages(depth int) (body string) {
	for range depth {
		body = string(protowire.AppendString([]byte{0x0a}, body))
	}
	return body
}
