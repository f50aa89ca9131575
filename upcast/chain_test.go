package upcast

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A chain is versions, and the changes that lead from each to the next.
type chain struct {
	schemas []Schema
	changes []Changes
	steps   []*Upcaster // each by itself
}

func compileChain(schemas []Schema, changes []Changes) (*Upcaster, error) {
	// JSON Schema's keywords are checked against the target alone, so no step may reject by them.
	spec := Spec{To: fmt.Sprint(len(changes)), Observe: true}
	for i, s := range schemas {
		spec.Versions = append(spec.Versions, Version{fmt.Sprint(i), s})
	}
	for i, c := range changes {
		spec.Migrations = append(spec.Migrations, Migration{From: fmt.Sprint(i), To: fmt.Sprint(i + 1), Changes: c})
	}
	return Compile(spec)
}

// extend adds a step, unless it is refused.
func (c *chain) extend(next Schema, changes Changes) error {
	step, err := compileChain([]Schema{c.schemas[len(c.steps)], next}, []Changes{changes})
	if err == nil {
		c.schemas, c.changes, c.steps = append(c.schemas, next), append(c.changes, changes), append(c.steps, step)
	}
	return err
}

func (c *chain) String() string {
	lines := []string{c.schemas[0].Text}
	for i, changes := range c.changes {
		lines = append(lines, fmt.Sprintf("%+v", changes), c.schemas[i+1].Text)
	}
	return strings.Join(lines, "\n")
}

// compare takes each body through the steps one by one, and through the whole chain from every
// version on the way. Both must give the same.
func (c *chain) compare(t failer, bodies ...[]byte) (written int) {
	whole, err := compileChain(c.schemas, c.changes)
	if err != nil {
		t.Fatalf("%s\nis refused, and none of its steps is: %v", c, err)
	}
	for _, want := range bodies {
		var stages [][]byte
		var wantErr error
		for i := 0; i < len(c.steps) && wantErr == nil; i++ {
			stages = append(stages, want)
			want, wantErr = apply(c.steps[i], "0", want)
		}
		for i, body := range stages {
			if got, err := apply(whole, fmt.Sprint(i), body); (err == nil) != (wantErr == nil) || !bytes.Equal(got, want) {
				t.Fatalf("%s\n%q of version %d became %q (%v), and step by step %q (%v)", c, body, i, got, err, want, wantErr)
			}
		}
		if wantErr == nil {
			written++
		}
	}
	return written
}

func TestAChainAgreesWithItsStepsOneByOne(t *testing.T) {
	var written, rejected, declared int
	rapid.Check(t, func(t *rapid.T) {
		g := newGenerator(t)
		first := g.record(3)
		c, old := &chain{schemas: []Schema{{Text: avroOf(first)}}}, first
		for range 2 {
			g.dropped = map[string]Changes{}
			next := g.evolve(old)
			schema := Schema{Text: avroOf(next)}
			if changes := g.changes(old, next, "event"); c.extend(schema, changes) == nil {
				declared += min(1, len(changes.Set)+len(changes.Rename))
			} else if err := c.extend(schema, Changes{Within: g.dropped}); err != nil {
				t.Fatalf("the generator is wrong: %v", err)
			}
			old = next
		}
		n := c.compare(t, g.value(nil, first, 5))
		written, rejected = written+n, rejected+1-n
	})
	t.Logf("%d values were written and %d rejected; %d steps set or renamed", written, rejected, declared)
	if min(written, rejected, declared) < 50 {
		t.Error("that is too few of one to tell")
	}
}

// A family is types that hold one sort of value more or less exactly, expressions that
// make such a value of x, and values to start from.
type family struct{ types, expressions, values string }

var families = map[string]family{
	"whole numbers": {
		`int; long; float; double; int?; long?; int|long; int|double; float|long; decimal(9,2); string`,
		`x + 1; x * 1000; x / 3; -x; int(x); double(x); string(x); x > 0 ? x : null`,
		`0; 1; -7; 16777217; 2147483647; -2147483648; 2147483648; 9007199254740993; 9223372036854775807`,
	},
	"fractions": {
		`float; double; float?; double?; float|double; long|double; decimal(9,2); decimal(20,6); string`,
		`x / 3.0; x * 0.1; x + 0.1; x * 1e30; -x; double(x); double(x) / 3.0; string(x); int(x); x == 0.1 ? 1.0 : 2.0`,
		`0.0; -0.0; 0.1; 0.5; 19.99; 0.005; 16777217.0; 1e-50; 3.5e38; 1e308; 0.0 / 0.0`,
	},
	"symbols": {
		`string; string?; bytes; E(A, B); E(B, A, C); E(C, B = B); E(A, B)?; E(A, B)|string; long|string`,
		`string(x); bytes(x); x.upperAscii(); x + ''; x == 'A' ? 'B' : 'C'; x == 'A' ? null : x; x == null ? 'A' : x`,
		`''; 'A'; 'B'; 'C'; 'a'; 'é'`,
	},
	"times": {
		`timestamp-millis; timestamp-micros; timestamp-nanos; timestamp-nanos?; local-timestamp-micros; date; date?; long; string`,
		`x + duration('1ns'); x + duration('1500us'); x - duration('24h'); x + duration('1h'); x.unixMicros(); timestampMicros(x); string(x); timestamp(x)`,
		`timestamp(0); timestamp(86400); timestamp(-86400); timestamp(1700000000); timestamp('1969-12-31T23:59:59.999999Z'); timestamp('2024-02-29T12:00:00.123456789Z')`,
	},
	"containers": {
		`[int]; [long]; [float]; [double]; [double?]; [long]?; P{a: float}; P{a: double}; P{a: long?}; P{a: double}?; map<float>; map<double>`,
		`x.map(i, i * 1000); x.map(i, double(i) / 3.0); x + x; x.filter(i, false); {'a': x[0]}; {'a': x.a / 3.0}; [x.a]; has(x.a) ? [1] : []`,
		`[]; [0]; [1, 16777217]; [2147483648]; [0.1, -0.0]; {'a': 0}; {'a': 0.1}; {'a': null}; null`,
	},
}

func anyOf(dice *rand.Rand, choices string) string {
	all := strings.Split(choices, "; ")
	return all[dice.IntN(len(all))]
}

// chain draws one whose first step picks a value by its index, and whose others compute, rename or convert it.
func (f family) chain(dice *rand.Rand, formats string) *chain {
	c := &chain{schemas: []Schema{{Text: avroOf(parseShape("R{i: int}"))}}}
	name := "i"
	for tries := 0; len(c.steps) < 3; tries++ {
		if tries == 50 {
			return nil
		}
		next := anyOf(dice, "v; w")
		changes := Changes{Drop: []string{name}}
		switch how := dice.IntN(4); {
		case len(c.steps) == 0:
			changes.Set = map[string]string{next: "[dyn(" + strings.ReplaceAll(f.values, "; ", "), dyn(") + ")][event.i]"}
		case how > 0:
			read := anyOf(dice, "event.%s; event.%s; dyn(event.%s)")
			changes.Set = map[string]string{next: variableX.ReplaceAllString(anyOf(dice, "x; "+f.expressions), fmt.Sprintf(read, name))}
		case next != name:
			changes = Changes{Rename: map[string]string{name: next}}
		default:
			changes = Changes{}
		}
		if next == name {
			changes.Drop = nil
		}
		schema, lacks := spell(anyOf(dice, formats), parseShape(fmt.Sprintf("R{%s: %s}", next, anyOf(dice, f.types))))
		if lacks == "" && c.extend(schema, changes) == nil {
			name = next
		}
	}
	return c
}

var variableX = regexp.MustCompile(`\bx\b`)

func TestAChainReadsAWholeJSONNumberAsAnInteger(t *testing.T) {
	object := func(v string) Schema {
		return Schema{Format: "JSON", Text: `{"type": "object", "required": ["v"], "properties": {"v": ` + v + `}}`}
	}
	u, err := compileChain(
		[]Schema{object(`{"type": "number"}`), object(`{"anyOf": [{"type": "integer"}, {"type": "number"}]}`), object(`{"type": "boolean"}`)},
		[]Changes{{}, {Set: map[string]string{"v": "type(event.v) == int"}}},
	)
	if err != nil {
		t.Fatal(err)
	}
	for body, want := range map[string]string{`{"v":7,"w":1.0}`: `{"v":true,"w":1.0}`, `{"v":7.5}`: `{"v":false}`} {
		if got, err := apply(u, "0", []byte(body)); string(got) != want {
			t.Errorf("%s became %s (%v), want %s", body, got, err, want)
		}
	}
}

// The next step must read a computed value as its field holds it: rounded, in range, in its unit and in its branch.
func TestAChainNarrowsWhatItComputesAsItsStepsDo(t *testing.T) {
	const chains = 80
	formats := []string{"AVRO", "JSON", "PROTOBUF", "AVRO; JSON; PROTOBUF"}
	for name, f := range families {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var bodies [][]byte
			for i := range strings.Split(f.values, "; ") {
				bodies = append(bodies, binary.AppendVarint(nil, int64(i)))
			}
			dice, written := rand.New(rand.NewPCG(1, 2)), map[string]int{}
			for i := range chains {
				if c := f.chain(dice, formats[i%len(formats)]); c != nil {
					written[c.schemas[2].Format] += c.compare(t, bodies...)
				}
			}
			t.Logf("values written, by the format of the middle version: %v", written)
			if min(written["AVRO"], written["JSON"], written["PROTOBUF"]) < 20 {
				t.Error("that is too few of one to tell")
			}
		})
	}
}
