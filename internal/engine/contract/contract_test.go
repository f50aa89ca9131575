package contract

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/upcast"
)

func load(t *testing.T, text, suffix string, topics ...string) (*Contract, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("c.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("c.yaml"+suffix, topics...)
}

func TestEveryKeyLoads(t *testing.T) {
	c, err := load(t, `
version: 1
name: order-created
owner: checkout-team
schema:
  type: record
  fields:
    - {name: order_id, type: string}
    - {name: email, type: [null, string]}
    - {name: note, type: string, nullable: true}
    - {name: price, type: {type: bytes, logicalType: decimal, precision: 9, scale: 2}}
    - name: items
      type: {type: array, items: {type: record, name: Item, fields: [{name: at, type: timestamp-millis}]}}
pii: {email: Redact, shipping.street: hash}
identity: {key: [order_id, status], window: 100k}
time: {field: created_at, max_lateness: 1d}
sla: {freshness_seconds: 5, availability: "99.95%", max_event_bytes: 10KiB, rows_per_day: 10000..500_000}
evolution: {compatibility: BACKWARD_TRANSITIVE, deprecated: [1, 1.10]}`, "")
	if err != nil {
		t.Fatal(err)
	}
	const fields = "[{order_id [string]} {email [null string]} {note [string null]} {price [decimal(9,2)]} {items [array]} {items[] [record]} {items[].at [timestamp-millis]}]"
	got := []any{fmt.Sprint(c.Schema.Fields), c.PII, c.Identity, c.Time, c.SLA, c.Evolution}
	want := []any{
		fields,
		map[string]string{"email": "redact", "shipping.street": "hash"},
		Identity{[]string{"order_id", "status"}, 100_000},
		Time{"created_at", new(Span(24 * time.Hour))},
		SLA{5, 99.95, 10 << 10, &Volume{10_000, 500_000}},
		Evolution{"backward_transitive", []string{"1", "1.10"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

const odcsHead = "apiVersion: v3.1.0\nkind: DataContract\nid: orders\nversion: 1.0.0\nstatus: active\n"

func TestMistakesHaveTheirPlaces(t *testing.T) {
	for text, want := range map[string]string{
		"pii: {email: hsah}":                    `1:7: pii.email cannot be "hsah"; did you mean "hash"?`,
		"evolution: {compatibility: backwards}": `did you mean "backward"?`,
		"identity: {window: 5}":                 "1:1: identity needs a key",
		"identity: {key: id, window: 0}":        `1:21: "0" is not a count`,
		"identity: {key: id, window: 9000M}":    "a window takes up to",
		"time: {max_lateness: 1h}":              "time needs a field",
		"time: {field: at, max_lateness: 24}":   `"24" is not a span of time`,
		"sla: {rows_per_day: 9..1}":             `"9..1" is not a range`,
		"identity: {key: id, window: 100.000}":  `"100.000" could be 100000 or 100;`,
		"sla: {rows_per_day: 10.000..500000}":   `"10.000" could be 10000 or 10;`,
		"sla: {max_event_bytes: 10.240}":        `"10.240" could be 10240 or 10.24;`,
		"sla: {freshness_seconds: 3.600}":       `"3.600" could be 3600 or 3.6;`,
		"sla: {availability: 101}":              "is not a percentage",
		"sla: {max_event_bytes: 10 parsecs}":    "is not a size",
		"schema: order.avsc":                    "schema needs fields",
		"schema: {fields: [{name: a}]}":         "a field needs a name and a type",

		"schema: {fields: [{name: a, type: int, minimum: 1}]}":                  `unknown key "minimum"`,
		"apiVersion: v2.2.2\nkind: DataContract":                                `reads ODCS v3, not "v2.2.2"`,
		odcsHead + "schema: [{properties: [{name: a, requird: true}]}]":         `6:34: unknown key "requird"; did you mean "required"?`,
		odcsHead + "schema: [{properties: [{name: a, logicalType: strng}]}]":    `did you mean "string"?`,
		odcsHead + "customProperties: [{property: reprise, value: {pii: [a]}}]": `"pii" must be a mapping`,

		odcsHead + "schema: [{properties: [{name: a, customProperties: [{property: reprise, value: {pii: hash}}]}]}]": "6:73: the custom property reprise is read only at the top",
	} {
		if _, err := load(t, text, ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

func TestODCSPassesOverNoSlip(t *testing.T) {
	for property, want := range map[string]string{
		"logicalTypeOptions: 5":                                                        "6:34: this must be a mapping",
		"logicalTypeOptions: [{minimum: 1}]":                                           "6:34: this must be a mapping",
		"logicalTypeOptions: {pattern: [a]}":                                           `"pattern" must be`,
		"logicalTypeOptions: {maxLength: true}":                                        `"maxLength" must be`,
		"logicalTypeOptions: {minimum: true}":                                          `minimum of a: "true"`,
		"logicalTypeOptions: {minimum: 1, exclusiveMinimum: true, maxmum: 2}":          "maxmum 2 of a is not checked",
		"quality: [nullValues]":                                                        "this must be a mapping",
		"quality: [{metric: nullValues, severty: warning}]":                            `unknown key "severty"; did you mean "severity"?`,
		"quality: [{metric: nullValues, severity: warnign}]":                           `did you mean "warning"?`,
		"quality: [{metric: nulValues}]":                                               `did you mean "nullValues"?`,
		"quality: [{type: librarry, metric: nullValues}]":                              `did you mean "library"?`,
		"quality: [{metric: nullValues, arguments: {missingValues: [a]}}]":             "nullValues takes no arguments",
		"quality: [{metric: missingValues, arguments: {missingValue: [a]}}]":           `did you mean "missingValues"?`,
		"quality: [{metric: missingValues, arguments: [a]}]":                           "this must be a mapping",
		"quality: [{metric: invalidValues, arguments: {validValues: [a], patern: b}}]": `did you mean "pattern"?`,
		"quality: [{metric: invalidValues, arguments: {validValues: {a: b}}}]":         `"validValues" must be a single value`,
		"logicalTypeOptions: {maxLength: null}":                                        "maxLength has no value",
	} {
		c, err := load(t, odcsHead+"schema: [{properties: [{name: a, "+property+"}]}]", "")
		said := fmt.Sprint(err)
		if err == nil {
			said = fmt.Sprint(c.Unjudged)
		}
		if !strings.Contains(said, want) {
			t.Errorf("%s\ngot %s, want %s", property, said, want)
		}
	}
}

func TestODCSChoosesAnObjectAndListsWhatItCannotJudge(t *testing.T) {
	const text = odcsHead + `team: [{username: ann, role: Owner}]
slaProperties: [{property: latency, value: 4, unit: d}]
customProperties: [{property: reprise, value: {pii: {card: hash}}}]
schema:
  - {name: table, properties: [{name: t}]}
  - {name: other, physicalName: payments, properties: [{name: p}]}
  - name: orders
    physicalType: topic
    quality: [{metric: rowCount, mustBeGreaterThan: 5}, {type: sql, query: 'select ${object}'}]
    properties:
      - {name: id, primaryKey: true, unique: true, logicalTypeOptions: {pattern: '(?=a)'}}
      - {name: email, tags: [PII]}
      - {name: card, classification: pii}`
	for want, choice := range map[string][2]string{"t": {"#table"}, "p": {"", "payments"}, "id": {"", "unheard-of"}} {
		if c, err := load(t, text, choice[0], choice[1]); err != nil || c.Schema.Fields[0].Path != want {
			t.Errorf("%q gave %v and %v", choice, c, err)
		}
	}
	if _, err := load(t, text, "#none"); err == nil {
		t.Error("an object that is not there was chosen")
	}
	c, _ := load(t, text, "")
	if got := fmt.Sprint(c.Name, " ", c.Owner, " ", c.PII); got != "orders ann map[card:hash email:keep]" {
		t.Error(got)
	}
	for _, want := range []string{"object table", "object other", "c.yaml:14:16: rowCount", "in SQL", "primary key (id)", "id is unique", "pattern of id", "latency of 4 d"} {
		if listed := strings.Join(c.Unjudged, "\n"); !strings.Contains(listed, want) || len(c.Unjudged) != 8 {
			t.Errorf("want %q among\n%s", want, listed)
		}
	}
}

// Each case has a property v, its type in Avro and in JSON Schema, and values that pass and fail.
func TestODCSRulesJudgeRecords(t *testing.T) {
	const (
		text, whole, stamp = `"string"`, `"long"`, `{"type":"long","logicalType":"timestamp-millis"}`
		money              = `{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}`
		object             = `{"type":"record","name":"O","fields":[{"name":"a-b","type":["null","long"],"default":null}]}`
	)
	inJSON := map[string]string{
		text: `{"type":"string"}`, whole: `{"type":"integer"}`, stamp: `{"type":"string","format":"date-time"}`, `"double"`: `{"type":"number"}`,
		object: `{"type":"object","properties":{"a-b":{"type":["null","integer"]}}}`, money: `{"type":"number"}`, `"float"`: `{"type":"number"}`,
		`"bytes"`: `{"type":"string"}`,
	}
	list := func(items string) string {
		inJSON[`{"type":"array","items":`+items+`}`] = `{"type":"array","items":` + inJSON[items] + `}`
		return `{"type":"array","items":` + items + `}`
	}
	for _, c := range []struct{ property, avro, pass, fail string }{
		{"required: true, logicalType: string", text, `""`, `null`},
		{"logicalTypeOptions: {minLength: 2, maxLength: 3, pattern: '^\\p{L}+$'}", text, `"éé";null`, `"a";"abcd";"a1"`},
		{"logicalTypeOptions: {format: email}", text, `"a@b.c"`, `"a"`},
		{"logicalTypeOptions: {format: uuid}", text, `"123e4567-e89b-12d3-a456-426614174000"`, `"123"`},
		{"logicalTypeOptions: {format: ipv4}", text, `"10.0.0.255"`, `"10.0.0.256"`},
		{"logicalType: integer, logicalTypeOptions: {minimum: 18, exclusiveMaximum: 100, format: i64}", whole, `18;99`, `17;100`},
		{"logicalTypeOptions: {minimum: 0, exclusiveMinimum: true, format: u8}", whole, `1;255`, `0;256`},
		{"logicalType: number, logicalTypeOptions: {multipleOf: 0.03, maximum: 1e2}", `"double"`, `19.98;0.0`, `19.99;102.0`},
		{"logicalType: timestamp, logicalTypeOptions: {minimum: '2020-01-01 00:00:00+10:00'}", stamp, `"2019-12-31T14:00:00Z"`, `"2019-12-31T13:59:59Z"`},
		{"logicalType: date, logicalTypeOptions: {exclusiveMinimum: 2020-01-01}", text, `"2020-01-02";"2020-01-01 00:00:01"`, `"2020-01-01";"soon"`},
		{"logicalType: time, logicalTypeOptions: {maximum: '17:00:00'}", text, `"17:00:00"`, `"17:00:01"`},
		{"logicalType: array, logicalTypeOptions: {maxItems: 2, uniqueItems: true}", list(whole), `[1,2];[]`, `[1,1];[1,2,3]`},
		{"items: {properties: [{name: x, physicalName: a-b, required: true, logicalTypeOptions: {minimum: 1}}]}", list(object), `[{"a-b":1}];null`, `[{"a-b":1},{}];[{"a-b":0}]`},
		{"logicalType: object, logicalTypeOptions: {required: [a-b]}", object, `{"a-b":1};null`, `{"a-b":null}`},
		{"quality: [{metric: invalidValues, arguments: {validValues: ['2020-01-01T00:00:00Z']}}]", stamp, `"2020-01-01T00:00:00Z"`, `"2020-01-01T00:00:01Z"`},
		{"quality: [{metric: invalidValues, arguments: {validValues: [ab]}}]", `"bytes"`, `"ab"`, `"a"`},
		{"quality: [{metric: missingValues, arguments: {missingValues: ['', N/A]}}]", `"bytes"`, `"\u00ff\u00fe"`, `"N/A"`},
		{"quality: [{metric: nullValues, mustBe: 0}]", whole, `0`, `null`},
		{"quality: [{metric: missingValues, mustBe: 0, arguments: {missingValues: [null, n/a]}}]", text, `""`, `null;"n/a"`},
		{"quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [1, 2.0]}}]", whole, `1;2`, `3`},
		{"quality: [{metric: invalidValues, arguments: {validValues: [1.5, 2, 12345678901234567890.25]}}]", money, `1.50;2.00;12345678901234567890.25`, `1.51;12345678901234567890.26`},
		{"quality: [{metric: invalidValues, arguments: {validValues: ['10', n/a]}}]", whole, `10`, `1`},
		{"quality: [{metric: invalidValues, arguments: {validValues: [10, 1.50, true]}}]", text, `"10";"1.50";"true"`, `"10.0";"1.5"`},
		{"quality: [{metric: invalidValues, arguments: {validValues: [0.1]}}]", `"float"`, `0.1`, `0.2`},
		{"quality: [{metric: missingValues, arguments: {missingValues: ['-1', 0]}}]", money, `1.00`, `-1.00;0.00`},
		{"logicalTypeOptions: {maximum: 0.1, multipleOf: 0.05}", `"float"`, `0.1;0.05`, `0.15;0.07`},
		{"logicalTypeOptions: {maximum: 0.1}", `"double"`, `0.1`, `0.10000000149011612`},
		{"items: {logicalTypeOptions: {exclusiveMinimum: 0.1, maximum: 0.3}}", list(`"float"`), `[0.3]`, `[0.1]`},
		{"quality: [{type: custom, engine: cel, implementation: 'event.v in [1.5] || dyn(event.v) in [2, 3] || 4.0 in [event.v]'}]", money, `1.50;2.00;4.00`, `1.00`},
		{"quality: [{metric: invalidValues, mustBeLessThan: 5, unit: percent, arguments: {validValues: [a]}}]", text, `"a";"b"`, ``},
		{"quality: [{metric: nullValues, mustBe: 0, severity: warning}]", text, `null`, ``},
		{"quality: [{type: custom, engine: CEL, implementation: event.v % 2 == 0}]", whole, `2`, `3`},
	} {
		loaded, err := load(t, odcsHead+"schema: [{name: e, properties: [{name: v, "+c.property+"}]}]", "")
		if err != nil {
			t.Fatal(err)
		}
		for format, schema := range map[string]string{
			"AVRO": `{"type":"record","name":"E","fields":[{"name":"v","type":["null",` + c.avro + `]}]}`,
			"JSON": `{"type":"object","properties":{"v":{"oneOf":[{"type":"null"},` + inJSON[c.avro] + `]}}}`,
		} {
			u, err := upcast.Compile(upcast.Spec{Versions: []upcast.Version{{Label: "1", Schema: upcast.Schema{Format: format, Text: schema}}}, To: "1", Contract: loaded.Spec()})
			if err != nil {
				t.Errorf("%s in %s: %v", c.property, format, err)
				continue
			}
			for values, want := range map[string]string{c.pass: "passed", c.fail: "rule:v"} {
				for value := range strings.FieldsFuncSeq(values, func(r rune) bool { return r == ';' }) {
					_, err := u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte(`{"v":` + value + `}`), JSON: true})
					r, _ := errors.AsType[*upcast.Rejection](err)
					if got := cmp.Or(r, &upcast.Rejection{Reason: "passed"}).Reason; !strings.HasPrefix(got, want) {
						t.Errorf("%s in %s: %s gave %s, %v", c.property, format, value, got, err)
					}
				}
			}
		}
	}
}
