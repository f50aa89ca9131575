package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

// avroRecord returns an Avro schema. Each field is a name, a space, and the rest of its JSON.
func avroRecord(name string, fields ...string) string {
	for i, f := range fields {
		field, rest, _ := strings.Cut(f, " ")
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%s}`, field, rest)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

type object = map[string]any

// encoded registers a schema, and frames a value of it.
func (r *rig) encoded(subject, schema string, value object) []byte {
	parsed, err := avro.Parse(schema)
	r.must(err)
	body, err := parsed.AppendEncode(nil, value)
	r.must(err)
	return framed(r.registered(subject, sr.Schema{Schema: schema}), body...)
}

// draft checks that the plan has those lines and cannot be loaded while it has decisions.
// It returns the plan with every proposal accepted, which must pass its tests.
func (r *rig) draft(decisions int, lines ...string) string {
	r.Helper()
	text, open, err := engine.DraftPlan(r.Context(), r.over(set("target.topic", "out"), set("target.register", "true")), r.options, engine.DraftOptions{})
	r.must(err)
	for _, line := range lines {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), line) {
			r.Errorf("the draft lacks %q:\n%s", line, text)
		}
	}
	review, err := engine.CheckPlan(r.Context(), r.write("draft.yaml", text), r.options)
	if open != decisions || len(review.Mistakes) != decisions || errors.Is(err, fault.ErrRefused) != (decisions > 0) {
		r.Fatalf("%d decisions, want %d: %v\n%s", open, decisions, err, text)
	}
	accepted := strings.NewReplacer(": TODO ", ": ", "- TODO ", "- ", `: "TODO `, `: "`).Replace(text)
	if _, err := engine.CheckPlan(r.Context(), r.write("draft.yaml", accepted), r.options); err != nil {
		r.Fatalf("%v\n%s", err, accepted)
	}
	return accepted
}

func TestDraftReachesIntoListsUnionsAndSharedTypes(t *testing.T) {
	r := newRig(t)
	list := func(item string) string { return `{"type":"array","items":` + item + `}` }
	old := avroRecord("Order", `userId "string"`, `n ["null","int"]`,
		"items "+list(avroRecord("Item", `sku "string"`, `qty "string"`)),
		"ship "+avroRecord("Place", `zip "string"`), `bill "Place"`,
		"pay ["+avroRecord("Card", `pan "string"`)+","+avroRecord("Cash")+"]", `parent ["null","Order"]`)
	skipped := avroRecord("Order", `nothing_alike "long"`)
	latest := avroRecord("Order", `user_id "string"`, `n ["null","string"]`,
		"items "+list(avroRecord("Item", `sku_code "string"`, `qty "int"`)),
		"ship "+avroRecord("Place", `zipcode "string"`), `bill "Place"`,
		"pay ["+avroRecord("Card")+","+avroRecord("Cash")+"]", `parent ["null","Order"]`, `tier "boolean"`)
	r.produce(&kgo.Record{Value: r.encoded("in-value", old, object{
		"userId": "u", "n": 5, "items": []any{object{"sku": "a", "qty": "2"}},
		"ship": object{"zip": "1"}, "bill": object{"zip": "2"}, "pay": object{"Card": object{"pan": "4"}}, "parent": nil,
	})})
	r.registered("in-value", sr.Schema{Schema: skipped})
	r.registered("in-value", sr.Schema{Schema: latest})
	plan := r.draft(4, "- from: 1 to: 3", "userId: user_id # the same name", "Place: rename: zip: zipcode", "Card: drop: - TODO pan")
	r.wantCat(r.load(plan), "result", `{"outcome":"published","version":"3","value":{"user_id":"u","n":"5","items":[{"sku_code":"a","qty":2}],`+
		`"ship":{"zipcode":"1"},"bill":{"zipcode":"2"},"pay":{},"parent":null,"tier":false}}`+"\n")
}

func TestDraftTakesAnyValueForItsTest(t *testing.T) {
	r := newRig(t)
	schema := func(suffix string) string {
		item := `{"type":"array","items":` + avroRecord("Item", "sku"+suffix+` "string"`) + `}`
		return avroRecord("E", "text"+suffix+` "string"`, "raw"+suffix+` "bytes"`, "tiny"+suffix+` "double"`, "huge"+suffix+` "double"`, "zip"+suffix+` "string"`, "items "+item)
	}
	r.produce(&kgo.Record{Value: r.encoded("in-value", schema(""), object{
		"text": "TODO ${HOME} \"é\": #\n\t\u2028😀\\", "raw": []byte{0, 0x85, 0xa0, 0xff}, "tiny": 1e-9, "huge": -1.5e300, "zip": "01234", "items": []any{object{"sku": "null"}},
	})})
	r.registered("in-value", sr.Schema{Schema: schema("_new")})
	r.draft(0, "items[]: rename: sku: sku_new", `zip_new: "01234"`, `items: [{sku_new: "null"}]`, "raw_new: ", "tiny_new: ", "text_new: ")
}

func TestDraftLeavesAChangeOfUnitOpen(t *testing.T) {
	r := newRig(t)
	old := avroRecord("E", `total "long"`, `waitSeconds "int"`, `size_kb "int"`, `qty "int"`)
	r.produce(&kgo.Record{Value: r.encoded("in-value", old, object{"total": 1, "waitSeconds": 2, "size_kb": 3, "qty": 4})})
	r.registered("in-value", sr.Schema{Schema: avroRecord("E", `total_cents "long"`, `waitMillis "int"`, `file_size_kb "int"`, `qty_ordered "int"`)})
	r.draft(2, "total_cents: TODO event.total", "waitMillis: TODO event.waitSeconds", "size_kb: file_size_kb", "qty: qty_ordered")
}

func TestDraftOfAWideSchemaIsShort(t *testing.T) {
	r := newRig(t)
	old, latest, value := []string{`cust "int"`}, []string{`customer "int"`}, object{"cust": 1}
	for i := range 400 {
		field := fmt.Sprintf("field_%d", i)
		if i%10 == 0 {
			field = fmt.Sprintf("legacy_%d", i)
			latest = append(latest, fmt.Sprintf(`extra_%d "int","default":0`, i))
		} else {
			latest = append(latest, field+` "int"`)
		}
		old, value[field] = append(old, field+` "int"`), i
	}
	r.produce(&kgo.Record{Value: r.encoded("in-value", avroRecord("E", old...), value)})
	r.registered("in-value", sr.Schema{Schema: avroRecord("E", latest...)})
	if plan := r.draft(1, "- TODO legacy_*", "cust: customer", "and 32 more"); strings.Count(plan, "\n") > 45 {
		t.Errorf("the draft is long:\n%s", plan)
	}
}

func TestDraftOfSeveralTypesFormatsAndKeys(t *testing.T) {
	r := newRig(t)
	proto := func(text string) uint32 {
		return r.registered("p.Parcel", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; package p; ` + text})
	}
	json := func(members string) uint32 {
		return r.registered("View", sr.Schema{Type: sr.TypeJSON, Schema: `{"title":"View","type":"object","properties":{` + members + `}}`})
	}
	parcel := proto(`message Parcel { string id = 1; double kg = 2; string fax = 3; }`)
	proto(`message Label {} message Parcel { string parcel_id = 1; int64 grams = 2; }`)
	view := json(`"user-name":{"type":"string"},"seconds":{"type":"number"}`)
	json(`"userName":{"type":"string"},"seconds":{"type":"string"}`)
	key := r.encoded("in-key", avroRecord("K", `id "string"`), object{"id": "k"})
	r.registered("in-key", sr.Schema{Schema: avroRecord("K", `order_id "string"`)})
	r.produce(
		&kgo.Record{Key: key, Value: framed(parcel, 0, 0x0a, 1, 'x', 0x11, 0, 0, 0, 0, 0, 0, 0, 0x40)},
		&kgo.Record{Key: key, Value: framed(view, []byte(`{"user-name":"u","seconds":1.5}`)...)},
		&kgo.Record{Key: key, Value: r.encoded("Closed", avroRecord("Closed"), object{})},
	)
	plan := r.draft(4, "- subject: p.Parcel message: p.Parcel to: 2", "grams: TODO", "- TODO fax", `want: {parcel_id: "x"}`,
		"user-name: userName", "Closed is at its latest version", "part: key", "id: order_id", "partitioner: TODO murmur2")
	const upcastKey = `{"outcome":"published","version":"%s","key":{"order_id":"k"},"value":%s}` + "\n"
	r.wantCat(r.load(plan), "result", fmt.Sprintf(upcastKey+upcastKey+upcastKey,
		"2", `{"parcel_id":"x","grams":2}`, "2", `{"userName":"u","seconds":"1.5"}`, "Closed:1", "{}"))
	if report := r.run(plan); report.Published != 3 {
		t.Errorf("published %d", report.Published)
	}
}

func TestDraftOfATopicWithNoSchemasIsACopy(t *testing.T) {
	r := newRig(t)
	r.count(0, 4)
	r.run(r.draft(0, "version_from"))
	r.wantCounted(4)
}
