package upcast

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

func unhex(tb testing.TB, text string) []byte {
	tb.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		tb.Fatal(err)
	}
	return b
}

func avroText(shape string) string { return avroOf(parseShape(shape)) }

func TestMalformedPayloadsAreRejected(t *testing.T) {
	const twoBillion = "80d0acf30e"
	for _, c := range []struct{ name, shape, body, want string }{
		{"field missing", "E{a: string, b: long}", "02 61", "b: the payload ends before this value does"},
		{"cut in a number", "E{b: long}", "80", "b: the payload ends before this value does"},
		{"cut in a double", "E{b: double}", "00", "b: the payload ends before this value does: it takes 8 bytes and 1 are left"},
		{"extra byte", "E{a: string, b: long}", "02 61 02 ff", "the value ends at byte 3 of 4; the payload may have another schema"},
		{"huge array", "E{l: [int]}", twoBillion, "l: a block claims 2000000000 items, with 0 bytes left"},
		{"huge array of nulls", "E{l: [null]}", twoBillion + "00", "l: a block claims 2000000000 items, with 1 bytes left"},
		{"many blocks of nulls", "E{l: [null]}", strings.Repeat("80f104", 1000) + "00", "l: the payload claims more values than its 3001 bytes allow"},
		{"huge map", "E{m: map<null>}", twoBillion, "m: a block claims 2000000000 items, with 0 bytes left"},
		{"least count", "E{l: [null]}", "ffffffffffffffffff01 00", "l: a block claims 9223372036854775808 items, with 0 bytes left"},
		{"wrong block size", "E{l: [int]}", "01 04 02 00", "l: a block ends at byte 3, but its size says 4"},
		{"huge string", "E{s: string}", "80a8d6b907", "s: the payload ends before this value does: it takes 1000000000 bytes and 0 are left"},
		{"negative length", "E{s: bytes}", "01", "s: the length is negative: -1"},
		{"enum index", "E{e: S(A)}", "02", "e: enum S has no choice 1"},
		{"union index", "E{u: int?}", "01", "u: [null, int] has no choice -1"},
		{"invalid UTF-8", "E{l: [I{s: string}]}", "04 00 02ff 00", "l[1].s: the string is not valid UTF-8"},
		{"invalid UTF-8 in a key", "E{m: map<int>}", "02 02ff 00 00", "m: the string is not valid UTF-8"},
		{"boolean 2", "E{m: map<boolean>}", "02 026b 02 00", `m["k"]: a boolean is 0 or 1, not 2`},
		{"int of 33 bits", "E{n: int}", "8080808010", "n: a number is encoded in more bytes than its type has"},
		{"int of 6 bytes", "E{n: int}", "808080808000", "n: a number is encoded in more bytes than its type has"},
		{"long of 65 bits", "E{n: long}", "80808080808080808002", "n: a number is encoded in more bytes than its type has"},
		{"a million deep", "N{n: N?}", strings.Repeat("02", 1e6) + "00", "n.n.n.n.n.n.n.n.(4984 more).n.n.n.n.n.n.n.n: values are nested more than 5000 deep"},
		{"endless record", "N{n: N}", "", "n.n.n.n.n.n.n.n.(4984 more).n.n.n.n.n.n.n.n: values are nested more than 5000 deep"},
	} {
		t.Run(c.name, func(t *testing.T) {
			text, body := avroText(c.shape), unhex(t, c.body)
			u := compile(t, Spec{}, text)
			validate, err := Validate(Schema{Text: text})
			if err != nil {
				t.Fatal(err)
			}
			_, applied := apply(u, "1", body)
			_, shown := u.JSON("1", body)
			for _, err := range []error{applied, shown, validate(body)} {
				if r, ok := errors.AsType[*Rejection](err); !ok || r.Reason != "decode" || r.Error() != c.want {
					t.Fatalf("got %v\nwant %s", err, c.want)
				}
			}
		})
	}
}

func TestLargePayloadsPass(t *testing.T) {
	for shape, body := range map[string][]byte{
		"E{s: string}":             appendText(nil, strings.Repeat("é", 4<<20)),
		"N{n: N?}":                 append(bytes.Repeat([]byte{2}, 4000), 0),
		"E{l: [null]}":             append(binary.AppendVarint(nil, 500_000), 0),
		"E{l: [I{a: J{n: int?}}]}": append(bytes.Repeat([]byte{2, 0}, 500_000), 0),
	} {
		if out, err := apply(compile(t, Spec{}, avroText(shape)), "1", body); err != nil || !bytes.Equal(out, body) {
			t.Errorf("%s: %v", shape, err)
		}
	}
}

func TestALoopOverAMapBuildsItOnce(t *testing.T) {
	const entries = 500
	body := binary.AppendVarint(nil, entries)
	for i := range entries {
		body = append(appendText(body, fmt.Sprint(i)), 0)
	}
	u := compile(t, Spec{Where: "event.m.all(k, event.m[k] == 0)"}, avroText("E{m: map<int>}"))
	allocations := testing.AllocsPerRun(1, func() {
		if out, err := apply(u, "1", append(body, 0)); len(out) == 0 {
			t.Errorf("the event did not pass: %v", err)
		}
	})
	if allocations > 20*entries {
		t.Errorf("%v allocations for %d entries", allocations, entries)
	}
}

func TestASchemaThatDoublesAtEachLevelEnds(t *testing.T) {
	shape := "T0{n: int}"
	for i := range 60 {
		shape = fmt.Sprintf("T%d{a: %s, b: T%d}", i+1, shape, i)
	}
	changes := Changes{Within: map[string]Changes{"T0": {Set: map[string]string{"n": "self.n + 1"}}}}
	_, err := Compile(Spec{
		To: "1", Versions: []Version{{"1", Schema{Text: avroText(shape)}}},
		Repairs: []Repair{{Name: "r", Version: "1", Changes: changes, Tests: []Test{{}}}},
	})
	if want := "more than 1048576 values"; !strings.HasSuffix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestBytesWritten(t *testing.T) {
	const (
		// A signalling NaN, a padded number, a sized block with keys out of order and
		// repeated, and a decimal above the largest long.
		odd       = "0100807f 8200 05 12 027a02 026104 027a06 00 12 008000000000000000"
		oddFields = "f: float, n: int, m: map<int>, d: decimal(20,0)"
	)
	for _, c := range []struct {
		name, old, next string
		set             map[string]string
		body, want      string
	}{
		{"untouched beside changed", "E{a: int, " + oddFields + "}", "E{" + oddFields + ", a: long?}", nil, "02" + odd, odd + "0202"},
		{
			"untouched though read", "E{l: [R{" + oddFields + "}]}", "E{l: [R{" + oddFields + "}], s: string}",
			map[string]string{"s": "event.l.map(r, string(r.m.z) + string(r.d)).join('')"},
			"02" + odd + "00", "02" + odd + "00 28" + hex.EncodeToString([]byte("39223372036854775808")),
		},
		{"changed items keep their order", "map<int>", "map<int?>", nil, "01 06 027a02 02 026104 00", "04 027a0202 02610204 00"},
		{"exact branch", "E{n: int}", "E{n: long|int}", nil, "02", "02 02"},
		{"first promotion", "E{n: int}", "E{n: string|double|long}", nil, "02", "02 000000000000f03f"},
		{"sign of a decimal", "[decimal(3,0)]", "[decimal(4,0)]", nil, "04 040080 0280 00", "04 040080 0280 00"},
		{"sign extended", "decimal(3,0)", "F#4:decimal(5,0)", nil, "80", "ffffff80"},
		{"big-decimal", "E{d: decimal(4,2)}", "E{d: big-decimal}", nil, "04 04d2", "08 04 04d2 04"},
		{"negative scale", "E{d: big-decimal}", "E{d: decimal(4,0)}", nil, "06 02 01 03", "02 64"},
		{"bytes at the top have no length", "bytes", "string", nil, "6869", "04 6869"},
		{"nor when written", "string", "bytes", nil, "04 6869", "6869"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := compile(t, Spec{Migrations: []Migration{{From: "1", To: "2", Changes: Changes{Set: c.set}}}}, avroText(c.old), avroText(c.next))
			if out, err := apply(u, "1", unhex(t, c.body)); err != nil || !bytes.Equal(out, unhex(t, c.want)) {
				t.Errorf("got %x (%v), want %s", out, err, c.want)
			}
		})
	}
}

func TestDecimalsAreValidated(t *testing.T) {
	for _, c := range []struct{ shape, body, want string }{
		{"F#2:decimal(4,2)", "270f", "<nil>"},
		{"F#2:decimal(4,2)", "d8f0", "-100.00 does not fit decimal(4,2)"},
		{"big-decimal", "04 01", "the bytes are not a big-decimal"},
		{"big-decimal", "02 01 feffffff0f", "the decimal has more than 10000 digits"},
		{"decimal(9,0)", strings.Repeat("7f", 1<<20), "the decimal has more than 10000 digits"},
	} {
		if _, err := apply(compile(t, Spec{}, avroText(c.shape)), "1", unhex(t, c.body)); fmt.Sprint(err) != c.want {
			t.Errorf("%s: got %v, want %s", c.shape, err, c.want)
		}
	}
}

func TestForeignMeaningsMustAgree(t *testing.T) {
	const (
		millis = `{"type":"long","connect.name":"io.debezium.time.Timestamp"}`
		micros = `{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`
		scaled = `{"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"%d"}}`
		vague  = `{"type":"bytes","logicalType":"decimal","scale":%d}`
	)
	for _, c := range []struct{ old, next, want string }{
		{millis, micros, "is long (io.debezium.time.Timestamp) in version 1 and long (io.debezium.time.MicroTimestamp) in version 2"},
		{`{"type":"int","connect.name":"io.debezium.time.Time"}`, `["null",` + micros + `]`, "does not follow by itself"},
		{fmt.Sprintf(scaled, 2), fmt.Sprintf(scaled, 4), "Decimal, scale 2) in version 1"},
		{fmt.Sprintf(vague, 2), fmt.Sprintf(vague, 4), "bytes (decimal, scale 4) in version 2"},
		{millis, millis, "<nil>"},
		{`"long"`, micros, "<nil>"},
		{`{"type":"long","connect.name":{},"scale":[]}`, micros, "<nil>"},
	} {
		if got := fmt.Sprint(compile(t, Spec{}, c.old, c.next).Check("1")); !strings.Contains(got, c.want) {
			t.Errorf("%s to %s: got %s, want %s", c.old, c.next, got, c.want)
		}
	}
}

func TestEachVersionHasItsOwnReferences(t *testing.T) {
	order := func(customer string) Schema {
		id := Schema{Name: "Id", Text: avroText("Id#1")}
		return Schema{Text: avroText("Order{c: Customer, id: Id}"), References: []Schema{
			{Name: "Customer", Text: avroText(customer), References: []Schema{id}}, id,
		}}
	}
	u, err := Compile(Spec{To: "2", Versions: []Version{
		{"1", order("Customer{id: Id}")}, {"2", order("Customer{id: Id, age: int = 0}")},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{{"1", "aa bb", "aa 00 bb"}, {"2", "aa 54 bb", "aa 54 bb"}, {"1", "cc dd", "cc 00 dd"}} {
		if out, err := apply(u, c[0], unhex(t, c[1])); err != nil || !bytes.Equal(out, unhex(t, c[2])) {
			t.Errorf("version %s: got %x (%v), want %s", c[0], out, err, c[2])
		}
	}
}

func TestUnusualSchemasAreRead(t *testing.T) {
	for _, c := range []struct{ name, text, body, want string }{
		{"loose names", `{"type":"record","name":"é","namespace":"my-db.1","aliases":["any thing"],"fields":[{"name":"a-b","aliases":["$"],"type":"int"}]}`, "02", `{"a-b":1}`},
		{"null namespace", `{"type":"record","name":"a.R","fields":[{"name":"x","type":{"type":"fixed","name":"R","namespace":"","size":1}},{"name":"y","type":["null","R"]}]}`, "41 02 42 00", `{"x":"A","y":{"x":"B","y":null}}`},
		{"inherited namespace", `{"type":"error","name":"a.R","namespace":"ignored","fields":[{"name":"x","type":{"type":"fixed","name":"F","size":1}},{"name":"y","type":{"type":"a.F"}}]}`, "41 42", `{"x":"A","y":"B"}`},
		{"empty union, enum and fixed", `[{"type":"array","items":[]},{"type":"enum","name":"E","symbols":[]},{"type":"fixed","name":"F","size":0}]`, "04", `""`},
		{"unknown logical type", `{"type":"long","logicalType":"parsecs"}`, "02", `1`},
		{"logical type on the wrong kind", `{"type":"int","logicalType":"timestamp-millis"}`, "02", `1`},
		{"decimal too wide for its fixed", `{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":3}`, "41", `"A"`},
		{"scale above precision", `{"type":"bytes","logicalType":"decimal","precision":1,"scale":2}`, "41", `"A"`},
		{"nanoseconds", `{"type":"long","logicalType":"local-timestamp-nanos"}`, "01", `"1969-12-31T23:59:59.999999999"`},
		{"default that holds itself", `{"type":"record","name":"R","fields":[{"name":"r","type":["R","null"],"default":{}}]}`, "02", `{"r":null}`},
		{"byte-order mark and controls", "\ufeff" + `{"type":"string","avro.java.string":"String"}`, "06 1b0a22", `"\u001b\n\""`},
	} {
		if got, err := compile(t, Spec{}, c.text).JSON("1", unhex(t, c.body)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.name, got, err, c.want)
		}
	}
}

func TestBadSchemasAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                                      "not valid JSON",
		`"int" "int"`:                           "text follows the schema",
		`7`:                                     "unknown type",
		`null`:                                  "unknown type",
		`{}`:                                    "unknown type",
		`["int","int"]`:                         "unique",
		`[["int"]]`:                             "union",
		`{"type":"array"}`:                      "items",
		`{"type":"fixed","name":"F","size":-1}`: "size",
		`{"type":"record","fields":[]}`:         "name",
		`{"type":"record","name":"R","fields":[1]}`:                              "record",
		`{"type":"enum","name":"E","symbols":["A","A"]}`:                         `"A"`,
		`{"type":"map","values":"a.Missing"}`:                                    "unknown type: a.Missing",
		`{"type":"record","name":"a.R","fields":[{"name":"f","type":"STRING"}]}`: `unknown type: a.STRING; Avro's own types are in lower case, so write "string"`,
		`{"type":"Record","name":"R","fields":[]}`:                               `write "record"`,
		`["null","integer"]`:                                                     `unknown type: integer; did you mean "int"?`,
		strings.Repeat("[", 1e5):                                                 "max depth",
	} {
		if _, err := Validate(Schema{Text: text}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.50s: got %v, want %s", text, err, want)
		}
	}
	_, err := Compile(Spec{To: "1", Versions: []Version{{"1", Schema{Format: "XML"}}, {"1", Schema{}}}})
	wantLines(t, "problems", fmt.Sprint(err), []string{
		`versions.1: two versions are labelled "1"; give each its own label`,
		"versions.1: version 1 cannot be read: its format is XML, and only AVRO, JSON and PROTOBUF can be upcast",
	})
}

func TestWorkersShareAnUpcaster(t *testing.T) {
	u, events := orderUpcaster(t), orderEvents(t, 300, 0)
	outs := make([][]byte, 4)
	var wg sync.WaitGroup
	for i := range outs {
		wg.Go(func() {
			w := u.NewWorker()
			for j := range events {
				r, _ := w.Apply(outs[i], &events[j])
				outs[i] = r.Out
			}
		})
	}
	wg.Wait()
	want, baseline := []byte{}, newGenericBaseline(t)
	for _, e := range events {
		out, _ := baseline.apply(&e)
		want = append(want, out...)
	}
	if len(want) == 0 || slices.ContainsFunc(outs, func(out []byte) bool { return !bytes.Equal(out, want) }) {
		t.Error("a worker's output differs from that of generic maps")
	}
}

func TestOrdersAllocateNothing(t *testing.T) {
	events, w := orderEvents(t, 300, 0), orderUpcaster(t).NewWorker()
	out := make([]byte, 0, 1024)
	// One run of all the events, since an average would round a rare allocation away.
	allocations := testing.AllocsPerRun(1, func() {
		for i := range events {
			if breaksRule(i) {
				continue
			}
			if _, err := w.Apply(out, &events[i]); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%d orders took %v allocations", len(events), allocations)
	}
}
