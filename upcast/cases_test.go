package upcast

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	// Not names the formats whose own rules give the case another outcome.
	Not []string
	// Unmixed keeps all versions in one format.
	Unmixed bool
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

func readCases[T any](t *testing.T, pattern string) (all []T) {
	files, err := filepath.Glob(pattern)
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
		var cases []T
		decodeJSON(t, text, &cases)
		all = append(all, cases...)
	}
	return all
}

// TestCases runs each case in every format that has its types. In Avro, all must be as it is
// written. Elsewhere null and absence count as one, and only what a message blames is compared.
// A case whose events all pass also runs with its first version in one format and the rest in another.
func TestCases(t *testing.T) {
	const atLeast = 20
	cases, formats := readCases[testCase](t, "testdata/*.yaml"), []string{"AVRO", "JSON", "PROTOBUF"}
	for _, first := range formats {
		for _, rest := range formats {
			ran := 0
			for _, c := range cases {
				if spec, ok := c.spec(first, rest); ok && (first == rest || c.crosses()) {
					t.Run(first+"-"+rest+"/"+c.Name, func(t *testing.T) { c.run(t, spec, first == "AVRO" && rest == "AVRO") })
					ran++
				}
			}
			if t.Logf("%s to %s: %d cases", first, rest, ran); ran < atLeast {
				t.Errorf("only %d cases lead from %s to %s", ran, first, rest)
			}
		}
	}
}

func (c testCase) crosses() bool {
	return !c.Unmixed && len(c.Versions) > 1 && len(c.Events) > 0 && len(c.Problems) == 0 && c.Blocked == ""
}

func (c testCase) spec(first, rest string) (_ Spec, ok bool) {
	spec := Spec{
		To: cmp.Or(c.To, strconv.Itoa(len(c.Versions))), Where: c.Where,
		Migrations: c.Migrations, Repairs: c.Repairs, Contract: &Contract{Rules: c.Rules},
	}
	for i, format := 0, first; i < len(c.Versions); i, format = i+1, rest {
		s, lacks := spell(format, parseShape(c.Versions[i]))
		if lacks != "" || slices.Contains(c.Not, format) {
			return spec, false
		}
		spec.Versions = append(spec.Versions, Version{strconv.Itoa(i + 1), s})
	}
	if len(c.Rename)+len(c.Set)+len(c.Drop)+len(c.Within)+len(c.Tests) > 0 {
		spec.Migrations = append([]Migration{{From: "1", To: "2", Changes: c.Changes, Tests: c.Tests}}, c.Migrations...)
	}
	return spec, true
}

func (c testCase) run(t *testing.T, spec Spec, exactly bool) {
	if len(c.Events)+len(c.Problems)+len(c.Warnings)+len(c.Blocked) == 0 {
		t.Fatal("the case expects nothing")
	}
	u, err := Compile(spec)
	problems, _ := errors.AsType[Problems](err)
	if exactly {
		wantLines(t, "problems", problems.Error(), c.Problems)
	} else if got, want := blamed(problems.Error()), blamed(strings.Join(c.Problems, "\n")); !slices.Equal(got, want) {
		t.Errorf("problems:\n%v\nwant them at %q", problems, want)
	}
	if err != nil {
		return
	}
	if exactly {
		wantLines(t, "warnings", u.Warnings().Error(), c.Warnings)
	}
	if blocked := u.Check(cmp.Or(c.Of, "1")); c.Blocked != "" && (exactly || blocked == nil) {
		wantLines(t, "Check", fmt.Sprint(blocked), []string{strings.TrimSpace(c.Blocked)})
	}
	w := u.NewWorker()
	for _, line := range c.Events {
		given, want, _ := strings.Cut(line, " => ")
		if got := outcome(t, u, w, spec.To, given); got != want && (exactly || gist(t, got) != gist(t, want)) {
			t.Errorf("%s\n got %s\nwant %s", given, got, want)
		}
	}
}

// blamed returns the paths of some problems.
func blamed(lines string) (paths []string) {
	for line := range strings.Lines(lines) {
		path, _, _ := strings.Cut(line, ": ")
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}

// gist is what of an outcome is the same in every format.
func gist(t *testing.T, outcome string) string {
	if outcome == "passed" || outcome == "filtered" || outcome[0] == '!' {
		reasonAndField, _, _ := strings.Cut(outcome, ": ")
		return reasonAndField
	}
	var event any
	notes := decodeJSON(t, []byte(outcome), &event)
	return fmt.Sprint(withoutNulls(event), notes)
}

func withoutNulls(value any) any {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			withoutNulls(item)
		}
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, field any) bool { return withoutNulls(field) == nil })
	}
	return value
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
