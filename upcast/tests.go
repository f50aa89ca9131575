package upcast

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// runTests runs the tests of a step, and of a repair's condition if there is one. A
// test whose event lacks the version's shape goes to loose, if that has a step.
func (c *compiler) runTests(at key, tests []Test, from *version, strict, loose repair) {
	for i, test := range tests {
		at := at.then(item("tests", i)...)
		x := &migrate.Executor{}
		when, step := strict.when, strict.step
		given, err := expr.Example(&x.Doc, step.From.Type, test.Given)
		if err != nil && loose.step != nil {
			text, _ := json.Marshal(test.Given) // what it cannot write does not scan
			if n, malformed := from.format.Scan(&x.Doc, loose.step.From.Type, text); malformed == nil && misshapen(from, text) {
				when, step, given, err = loose.when, loose.step, n, nil
			}
		}
		if err != nil {
			c.problems.add(at.then("given"), "%v", err)
			continue
		}
		got, err := runTest(x, from, when, step, given)
		if err != nil {
			c.problems.add(at, "the given event is rejected: %v", err)
			continue
		}
		for _, err := range differences(&x.Doc, step.To.Type, got, test.Want) {
			field, _ := codec.Locate(err)
			if top := strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' }); len(top) > 0 {
				c.problems.add(at.then("want", top[0]), "%v", err)
			} else {
				c.problems.add(at.then("want"), "%v", err)
			}
		}
	}
}

func misshapen(v *version, text []byte) bool {
	_, err := v.format.Scan(new(codec.Doc), v.root, text)
	return err != nil
}

func runTest(x *migrate.Executor, from *version, when *expr.Program, step *migrate.Step, given codec.Node) (codec.Node, error) {
	// A test has no Kafka record, so a repair applies unless the event alone rules it out.
	if when != nil {
		if holds, err := when.Holds(&x.Frame, given); err == nil && !holds {
			return given, nil
		}
	}
	x.Begin(expr.Origin{Record: &Record{Value: []byte{}}, Version: from.label, Type: from.root.Name, DeadLetter: &DeadLetter{}})
	return x.Run(step, given)
}

// differences compares got with want, as far as want goes.
func differences(d *codec.Doc, declared *schema.Type, whole codec.Node, want any) []error {
	t, got := d.Unwrap(declared, whole)
	var found []error
	fields, isObject := want.(map[string]any)
	items, isList := want.([]any)
	switch {
	case isObject && t.Kind == schema.Record:
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			i := t.FieldIndex(name)
			if i < 0 {
				found = append(found, errors.New(expr.NoField(t.String(), name, t.FieldNames())))
				continue
			}
			for _, err := range differences(d, t.Fields[i].Type, d.Child(got, i), fields[name]) {
				found = append(found, codec.InField(err, name))
			}
		}
	case isList && t.Kind == schema.Array && len(items) == got.Len():
		for i, item := range items {
			for _, err := range differences(d, t.Elem, d.Child(got, i), item) {
				found = append(found, codec.InItem(err, i))
			}
		}
	case isObject && t.Kind == schema.Map && hasKeys(d, got, fields):
		for i := 0; i < got.Len(); i += 2 {
			name := d.Text(d.Child(got, i))
			for _, err := range differences(d, t.Elem, d.Child(got, i+1), fields[string(name)]) {
				found = append(found, codec.InEntry(err, name))
			}
		}
	default:
		if err := difference(d, declared, whole, want); err != nil {
			found = append(found, err)
		}
	}
	return found
}

func hasKeys(d *codec.Doc, m codec.Node, want map[string]any) bool {
	for i := 0; i < m.Len(); i += 2 {
		if _, ok := want[string(d.Text(d.Child(m, i)))]; !ok {
			return false
		}
	}
	return m.Len() == 2*len(want)
}

func difference(d *codec.Doc, declared *schema.Type, whole codec.Node, want any) error {
	// Read want in the branch that was taken, if it can be: 5 may be a long or a timestamp.
	t, _ := d.Unwrap(declared, whole)
	wanted, err := expr.Example(d, t, want)
	if err != nil {
		t = declared
		if wanted, err = expr.Example(d, t, want); err != nil {
			return err
		}
	}
	if a, b := d.Show(nil, declared, whole), d.Show(nil, t, wanted); !bytes.Equal(a, b) && (!t.Numeral() || !sameNumber(a, b)) {
		return fmt.Errorf("got %s, want %s", a, b)
	}
	return nil
}

// sameNumber reports whether two JSON numbers differ only in how they are written.
func sameNumber(a, b []byte) bool {
	x, errX := codec.ParseDecimal(string(a))
	y, errY := codec.ParseDecimal(string(b))
	return errX == nil && errY == nil && x.Rat.Cmp(y.Rat) == 0
}
