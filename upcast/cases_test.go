package upcast

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
)

// A testCase is one entry of a file in testdata.
type testCase struct {
	Name     string
	Versions []string // shapes, labelled from 1
	To       string   // the last version if empty
	// Changes and Tests make a migration from 1 to 2.
	Changes
	Tests      []Test
	Migrations []Migration
	Repairs    []Repair
	Where      string
	Rules      []Rule

	// Events are "[version] JSON [repaired:NAME] => outcome", of version 1 unless they say.
	Events   []string
	Problems []string
	Warnings []string
	Blocked  string // what Check says of Of
	Of       string
}

func decodeJSON(tb testing.TB, text []byte, into any) (rest string) {
	tb.Helper()
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	dec.DisallowUnknownFields()
	if err := dec.Decode(into); err != nil {
		tb.Fatalf("%v in %.80s", err, text)
	}
	return strings.TrimSpace(string(text[dec.InputOffset():]))
}

func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			text, err = yaml.YAMLToJSON(text)
		}
		if err != nil {
			t.Fatal(file, err)
		}
		var cases []testCase
		decodeJSON(t, text, &cases)
		for format := range formats {
			for _, c := range cases {
				t.Run(format+"/"+c.Name, func(t *testing.T) { c.run(t, format) })
			}
		}
	}
}

func (c testCase) spec(format string) Spec {
	spec := Spec{
		To: cmp.Or(c.To, strconv.Itoa(len(c.Versions))), Where: c.Where,
		Migrations: c.Migrations, Repairs: c.Repairs, Contract: &Contract{Rules: c.Rules},
	}
	for i, text := range c.Versions {
		spec.Versions = append(spec.Versions, Version{strconv.Itoa(i + 1), Schema{Format: format, Text: formats[format](parseShape(text))}})
	}
	if len(c.Rename)+len(c.Set)+len(c.Drop)+len(c.Within)+len(c.Tests) > 0 {
		spec.Migrations = append([]Migration{{From: "1", To: "2", Changes: c.Changes, Tests: c.Tests}}, c.Migrations...)
	}
	return spec
}

func (c testCase) run(t *testing.T, format string) {
	if len(c.Events)+len(c.Problems)+len(c.Warnings)+len(c.Blocked) == 0 {
		t.Fatal("the case expects nothing")
	}
	spec := c.spec(format)
	u, err := Compile(spec)
	problems, _ := errors.AsType[Problems](err)
	wantLines(t, "problems", problems.Error(), c.Problems)
	if err != nil {
		return
	}
	wantLines(t, "warnings", u.Warnings().Error(), c.Warnings)
	if c.Blocked != "" {
		wantLines(t, "Check", fmt.Sprint(u.Check(cmp.Or(c.Of, "1"))), []string{strings.TrimSpace(c.Blocked)})
	}
	w := u.NewWorker()
	for _, line := range c.Events {
		given, want, _ := strings.Cut(line, " => ")
		if got := outcome(t, u, w, spec.To, given); got != want {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

func wantLines(t *testing.T, what, got string, want []string) {
	t.Helper()
	if want := strings.Join(want, "\n"); got != want {
		t.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// event makes the record that every case shares, around the given value.
func event(t *testing.T, u *Upcaster, given string) *Event {
	e := &Event{Topic: "orders", Version: "1", Record: &Record{
		Key: []byte("k1"), Value: []byte("framed"), Partition: 1, Offset: 42, Timestamp: 1796133900000,
		Headers: []record.Header{{Key: "h", Value: []byte("first")}, {Key: "none"}, {Key: "h", Value: []byte("last")}},
	}}
	if given == "tombstone" {
		e.Record.Value, e.Version = nil, ""
		return e
	}
	if given[0] == 'v' {
		e.Version, given, _ = strings.Cut(given[1:], " ")
	}
	var data any
	if repaired, ok := strings.CutPrefix(decodeJSON(t, []byte(given), &data), "repaired:"); ok {
		e.Repaired = []string{repaired}
	}
	if v := u.versions[e.Version]; v != nil {
		var d codec.Doc
		n, err := expr.Example(&d, v.root, data)
		if err != nil {
			t.Fatalf("%s: %v", given, err)
		}
		e.Body = v.format.Append(nil, &d, v.root, n)
	}
	return e
}

func outcome(t *testing.T, u *Upcaster, w *Worker, to, given string) string {
	const prefix = "prefix"
	e := event(t, u, given)
	r, err := w.Apply([]byte(prefix), e)
	body, kept := bytes.CutPrefix(r.Out, []byte(prefix))
	if !kept || len(body) > 0 && (err != nil || r.Filtered) {
		t.Errorf("%s: dst became %q", given, r.Out)
	}
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		return "!" + rejection.Reason + " " + rejection.Error()
	}
	if r.Filtered {
		return "filtered"
	}
	if (e.Record.Value == nil || u.target == nil) && len(body) == 0 {
		return "passed"
	}
	shown, err := u.JSON(to, body)
	if err != nil || !json.Valid(shown) {
		t.Errorf("%s: the output %x shows as %s: %v", given, body, shown, err)
	}
	return strings.Join(slices.Concat([]string{string(shown)}, r.Repairs, r.Warnings), " +")
}
