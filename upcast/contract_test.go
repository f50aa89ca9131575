package upcast_test

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast"
)

var customers = map[string]string{
	"AVRO": `{"type":"record","name":"C","fields":[{"name":"id","type":"string"},{"name":"email","type":["null","string"],"default":null},
		{"name":"phone","type":"long"},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"home","type":["null",{"type":"record","name":"A","fields":[{"name":"street","type":"string"},{"name":"floor","type":"int"}]}],"default":null},
		{"name":"others","type":{"type":"array","items":"A"}},{"name":"notes","type":{"type":"map","values":"string"}}]}`,
	"JSON": `{"type":"object","required":["id"],"properties":{"id":{"type":"string"},"email":{"type":"string"},"phone":{"type":"integer"},
		"at":{"type":"string","format":"date-time"},"home":{"$ref":"#/$defs/A"},"others":{"type":"array","items":{"$ref":"#/$defs/A"}},
		"notes":{"type":"object","additionalProperties":{"type":"string"}}},
		"$defs":{"A":{"type":"object","properties":{"street":{"type":"string"},"floor":{"type":"integer"}}}}}`,
	"PROTOBUF": `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message C { string id = 1; optional string email = 2; int64 phone = 3; google.protobuf.Timestamp at = 4; A home = 5; repeated A others = 6; map<string, string> notes = 7; }
		message A { string street = 1; int32 floor = 2; }`,
}

const (
	noon     = `"at":"2026-12-01T12:00:00Z"`
	customer = `{"id":"c1","email":"e","phone":7,` + noon + `,"home":{"street":"s","floor":1},"others":[{"street":"t","floor":2},{"street":"s","floor":3}],"notes":{"k":"v"}}`
)

func digest(value string) []byte {
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(value))
	return mac.Sum(nil)
}

func under(format, schema string, c upcast.Contract) upcast.Spec {
	c.HashKey = []byte("key")
	return upcast.Spec{Versions: []upcast.Version{{Label: "1", Schema: upcast.Schema{Format: format, Text: schema}}}, To: "1", Contract: &c}
}

func compiled(t *testing.T, spec upcast.Spec) *upcast.Upcaster {
	t.Helper()
	u, err := upcast.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func applyJSON(u *upcast.Upcaster, text string) (upcast.Result, error) {
	return u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte(text), JSON: true})
}

func TestMasksInEveryFormat(t *testing.T) {
	hash := func(value string) string { return `"` + hex.EncodeToString(digest(value)) + `"` }
	for format, schema := range customers {
		cleared := map[bool]string{true: `"email":null,`}[format == "AVRO"]
		for _, c := range []struct {
			pii   map[string]string
			edits []string
		}{
			{map[string]string{"email": "keep"}, nil},
			{map[string]string{"email": "redact", "phone": "redact"}, []string{`"e"`, `"REDACTED"`, `:7`, `:0`}},
			{map[string]string{"email": "clear"}, []string{`"email":"e",`, cleared}},
			{map[string]string{"phone": "hash"}, []string{`:7`, fmt.Sprint(":", binary.BigEndian.Uint64(digest("7"))>>1)}},
			{map[string]string{"home.street": "hash", "others[].street": "hash", "notes[]": "hash"}, []string{`"s"`, hash("s"), `"t"`, hash("t"), `"v"`, hash("v")}},
			{map[string]string{"home": "redact", "notes": "redact"}, []string{`"s","floor":1`, `"REDACTED","floor":0`, `{"k":"v"}`, `{}`}},
		} {
			result, err := applyJSON(compiled(t, under(format, schema, upcast.Contract{PII: c.pii})), customer)
			if err != nil {
				t.Fatal(format, c.pii, err)
			}
			got, err := compiled(t, under(format, schema, upcast.Contract{})).JSON("1", result.Out)
			if want := strings.NewReplacer(c.edits...).Replace(customer); string(got) != want {
				t.Errorf("%s with %v:\n got %s %v\nwant %s", format, c.pii, got, err, want)
			}
		}
	}
}

func TestAMaskLeavesTheRestOfJSONAsItIs(t *testing.T) {
	u := compiled(t, under("JSON", customers["JSON"], upcast.Contract{PII: map[string]string{"email": "redact", "home.street": "hash"}}))
	for given, want := range map[string]string{
		`{"x":1.50,"email":"e","id":"\u0061"}`: `{"x":1.50,"email":"REDACTED","id":"\u0061"}`,
		`{"id":"a","home":{"y":[]}}`:           `{"id":"a","home":{"y":[]}}`,
	} {
		if got, err := applyJSON(u, given); string(got.Out) != want {
			t.Errorf("got %s %v, want %s", got.Out, err, want)
		}
	}
}

func TestAMaskThatCannotBeAppliedRejects(t *testing.T) {
	const schema = `{"type":"object","properties":{"zip":{"type":"string","pattern":"^[0-9]+$"},"any":{}}}`
	keyless := under("JSON", schema, upcast.Contract{PII: map[string]string{"any": "hash"}})
	keyless.Contract.HashKey = nil
	for _, c := range []struct {
		spec  upcast.Spec
		event string
	}{
		{under("JSON", schema, upcast.Contract{PII: map[string]string{"zip": "redact"}}), `{"zip":"123"}`},
		{under("JSON", schema, upcast.Contract{PII: map[string]string{"any": "hash"}}), `{"any":["123"]}`},
		{keyless, `{"any":"123"}`},
	} {
		c.spec.Observe = true
		result, err := applyJSON(compiled(t, c.spec), c.event)
		if r, ok := errors.AsType[*upcast.Rejection](err); !ok || r.Reason != "mask" || result.Out != nil {
			t.Errorf("%s gave %s and %v", c.event, result.Out, err)
		}
	}
}

func TestAContractIsCheckedAgainstTheSchema(t *testing.T) {
	field := func(path string, types ...string) []upcast.Field { return []upcast.Field{{Path: path, Types: types}} }
	for want, c := range map[string]upcast.Contract{
		`contract.pii.emial: version 1 has no field "emial"; did you mean "email"?`: {PII: map[string]string{"emial": "hash"}},
		`did you mean "others[].street"?`:                                           {PII: map[string]string{"others.street": "clear"}},
		"home.floor is int, which cannot hold a hash":                               {PII: map[string]string{"home.floor": "hash"}},
		`there is no mask "drop"`:                                                   {PII: map[string]string{"email": "drop"}},
		"contract.identity.key.1: others[].street stands for many":                  {Identity: []string{"id", "others[].street"}},
		"contract.time.field: notes is map<string>":                                 {Time: "notes"},
		"email is string in the contract and [null, string] in version 1":           {Fields: field("email", "string")},
		`contract.schema.0: version 1 has no field "fax"`:                           {Fields: field("fax")},
	} {
		if _, err := upcast.Compile(under("AVRO", customers["AVRO"], c)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for format, schema := range customers {
		fields := []upcast.Field{{"id", []string{"string"}}, {"at", []string{"timestamp-millis"}}, {"phone", []string{"long"}}, {"others[].floor", []string{"integer"}}}
		compiled(t, under(format, schema, upcast.Contract{Fields: fields}))
	}
}

func TestIdentityAndTimeAreReadBeforeMasks(t *testing.T) {
	for format, schema := range customers {
		u := compiled(t, under(format, schema, upcast.Contract{Identity: []string{"id", "home.street"}, Time: "at", PII: map[string]string{"id": "redact", "at": "clear"}}))
		identity := func(edits ...string) [16]byte {
			result, err := applyJSON(u, strings.NewReplacer(edits...).Replace(customer))
			if err != nil || !result.Time.Equal(time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)) {
				t.Fatal(format, result.Time, err)
			}
			return result.Identity
		}
		var none [16]byte
		if id := identity(); id == none || id != identity(`"e"`, `"f"`) || id == identity("c1", "c2") || id == identity(`"c1"`, `"c"`, `"s"`, `"1s"`) {
			t.Errorf("%s: identities are confused", format)
		}
		if identity("c1", "") != none || identity(`"home":{"street":"s","floor":1},`, "") != none {
			t.Errorf("%s: an event that lacks its key has an identity", format)
		}
	}
}

// Version 1 has the canary in a field that reaches contact.email of version 3 in one way or another.
func TestPIIIsFollowedBackThroughMigrations(t *testing.T) {
	const (
		contact = `{"name":"contact","type":{"type":"record","name":"Contact","fields":[{"name":"email","type":"string"}]}}`
		uuid    = `{"type":"string","logicalType":"uuid"}`
	)
	text := func(name string) string { return `{"name":"` + name + `","type":"string"}` }
	type changes = upcast.Changes
	type m = map[string]string
	for name, c := range map[string]struct {
		pii, v1, v2, event string
		first, second      changes
		repair             upcast.Repair
		where, rule        string
		rejected           bool
	}{
		"renamed twice": {v1: text("a"), v2: text("b"), first: changes{Rename: m{"a": "b"}}, second: changes{Rename: m{"b": "contact.email"}}},
		"alias":         {v1: text("a"), v2: `{"name":"b","aliases":["a"],"type":"string"}`, second: changes{Set: m{"contact.email": "event.b.trim()"}}},
		"record set":    {v1: text("a"), v2: contact, first: changes{Set: m{"contact": "{'email': event.a}"}}},
		"whole event":   {v1: text("a"), v2: contact, first: changes{Set: m{".": "cel.bind(e, [event], {'n': e[0].n, 'contact': {'email': e[0].a}})"}}},
		"into a secret": {pii: "contact", v1: text("email"), v2: contact, first: changes{Rename: m{"email": "contact.email"}}, event: `"email":"canary"`},
		"list item": {
			v1: `{"name":"a","type":{"type":"array","items":"string"}}`, v2: contact, first: changes{Set: m{"contact.email": "event.a[0]"}}, event: `"a":["canary"]`,
		},
		"conversion":  {v1: text("a"), v2: `{"name":"b","type":` + uuid + `}`, first: changes{Set: m{"b": "event.a"}}, second: changes{Rename: m{"b": "contact.email"}}, rejected: true},
		"another set": {v1: text("a"), v2: contact, first: changes{Rename: m{"a": "contact.email"}, Set: m{"n": "{'x': 1}[event.a]"}}, rejected: true},
		"repair":      {v1: text("a"), v2: contact, first: changes{Rename: m{"a": "contact.email"}}, repair: upcast.Repair{Changes: changes{Set: m{"n": "{'x': 1}[event.a]"}}}, rejected: true},
		"repair's when": {
			v1: text("a"), v2: contact, first: changes{Rename: m{"a": "contact.email"}}, rejected: true,
			repair: upcast.Repair{When: "{'x': true}[event.a]", Changes: changes{Set: m{"n": "1"}}},
		},
		"where": {v1: text("a"), v2: contact, first: changes{Rename: m{"a": "contact.email"}}, where: "{'x': true}[event.contact.email]", rejected: true},
		"rule":  {v1: text("a"), v2: contact, first: changes{Rename: m{"a": "contact.email"}}, rule: "[event.contact].all(c, {'x': true}[c.email])", rejected: true},
	} {
		spec := upcast.Spec{To: "3", Where: c.where, Migrations: []upcast.Migration{{From: "1", To: "2", Changes: c.first}, {From: "2", To: "3", Changes: c.second}}}
		for i, field := range []string{c.v1, c.v2, contact} {
			spec.Versions = append(spec.Versions, upcast.Version{Label: fmt.Sprint(i + 1), Schema: upcast.Schema{Text: `{"type":"record","name":"E","fields":[{"name":"n","type":"int"},` + field + `]}`}})
		}
		if c.repair.Set != nil {
			c.repair.Name, c.repair.Version = "r", "1"
			spec.Repairs = []upcast.Repair{c.repair}
		}
		event := `{"n":5,` + cmp.Or(c.event, `"a":"canary"`) + `}`
		written, err := applyJSON(compiled(t, upcast.Spec{Versions: spec.Versions[:1], To: "1"}), event)
		if err != nil {
			t.Fatal(name, err)
		}
		for _, private := range []bool{false, true} {
			spec.Contract = &upcast.Contract{Rules: []upcast.Rule{{Name: "r", Check: cmp.Or(c.rule, "true")}}}
			if private {
				spec.Contract.PII = m{cmp.Or(c.pii, "contact.email"): "keep"}
			}
			u := compiled(t, spec)
			before, _ := u.JSON("1", written.Out)
			result, err := applyJSON(u, event)
			after, _ := u.OutputJSON(result.Out)
			if (err != nil) != c.rejected || (!strings.Contains(string(before), `"n":5`) && name != "whole event") {
				t.Errorf("%s: %s gave %v", name, before, err)
			}
			for _, shown := range []string{string(before), string(after) + fmt.Sprint(err)} {
				if strings.Contains(shown, "canary") == private {
					t.Errorf("%s, private %t: %s", name, private, shown)
				}
			}
		}
	}
}

func TestMessagesAboutPIIInJSONQuoteNothing(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{"type":"integer","maximum":5},"email":{"enum":["x"]},"card":{"type":"string","pattern":"^[0-9]+$"},
		"seen":{"type":"object","additionalProperties":{"type":"integer"}}}}`
	u := compiled(t, under("JSON", schema, upcast.Contract{PII: map[string]string{"email": "keep", "card": "keep", "seen": "keep"}}))
	for _, event := range []string{`{"email":"canary"}`, `{"card":"canary"}`, `{"seen":{"canary":"x"}}`, `{"card":canary}`, `{"seen":{"canary":1,"canary":tru}}`} {
		if _, err := applyJSON(u, event); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s gave %v", event, err)
		}
	}
	if _, err := applyJSON(u, `{"n":77,"card":"1"}`); !strings.Contains(fmt.Sprint(err), "77") {
		t.Errorf("a message about another field is %v", err)
	}
}

func TestAFunctionsErrorIsWithheldEvenIfItWritesNothing(t *testing.T) {
	spec := under("JSON", customers["JSON"], upcast.Contract{PII: map[string]string{"email": "keep"}})
	spec.Repairs = []upcast.Repair{{Name: "r", Version: "1", Changes: upcast.Changes{Func: "screen"}}}
	spec.Funcs = map[string]upcast.Func{"screen": {Reads: []string{"email"}, Apply: func(_ *upcast.Record, in map[string]any) ([]map[string]any, error) {
		return nil, fmt.Errorf("%s is no address", in["email"])
	}}}
	if _, err := applyJSON(compiled(t, spec), `{"id":"a","email":"canary"}`); err == nil || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v", err)
	}
}

func TestMaskedTextIsNoticedInKeysAndHeaders(t *testing.T) {
	event := []byte(strings.NewReplacer(`"e"`, `"an email"`, `"t"`, `"a street"`, `"v"`, `"a note"`).Replace(customer))
	for format, schema := range customers {
		for path, text := range map[string]string{"email": "an email", "others[].street": "a street", "others": "a street", "notes[]": "a note", "home.street": ""} {
			for _, mask := range []string{"redact", "keep"} {
				w := compiled(t, under(format, schema, upcast.Contract{PII: map[string]string{path: mask}})).NewWorker()
				for _, held := range []string{"an email", "a street", "a note", "s"} {
					keyed, headed := upcast.Record{Value: event, Key: []byte("k/" + held)}, upcast.Record{Value: event, Headers: []record.Header{{Value: []byte(held)}}}
					first, err := w.Apply(nil, &upcast.Event{Version: "1", Body: event, JSON: true, Record: &keyed})
					second, _ := w.Apply(nil, &upcast.Event{Version: "1", Body: event, JSON: true, Record: &headed})
					if want := held == text && mask != "keep"; err != nil || first.PIIInKey != want || second.PIIInHeader != want || first.PIIInHeader || second.PIIInKey {
						t.Errorf("%s with %s: %s, and %q beside it, gave %+v, %+v and %v", format, path, mask, held, first, second, err)
					}
				}
			}
		}
	}
}

func TestAnUnsetProtobufKeyIsNoIdentity(t *testing.T) {
	const schema = `syntax = "proto3"; import "google/protobuf/wrappers.proto";
		message E { bytes raw = 1; int64 n = 2; google.protobuf.StringValue text = 3; google.protobuf.Int64Value boxed = 4; Id id = 5; optional int64 given = 6; }
		message Id { int64 high = 1; string low = 2; }`
	for _, c := range []struct{ key, unset, set string }{
		{"raw", `{}`, `{"raw":"AA=="}`},
		{"n", `{}`, `{"n":1}`},
		{"text", `{"text":""}`, `{"text":"a"}`},
		{"boxed", `{"boxed":0}`, `{"boxed":1}`},
		{"id", `{"id":{}}`, `{"id":{"low":"a"}}`},
		{"id.high", `{"id":{"low":"a"}}`, `{"id":{"high":1}}`},
		{"given", `{}`, `{"given":0}`},
		{"raw n", `{"n":1}`, `{"raw":"AA=="}`},
		{"id.high n", `{"id":{}}`, `{"id":{"high":1}}`},
	} {
		u := compiled(t, under("PROTOBUF", schema, upcast.Contract{Identity: strings.Fields(c.key)}))
		for event, want := range map[string]bool{c.unset: false, c.set: true} {
			if result, err := applyJSON(u, event); err != nil || (result.Identity != [16]byte{}) != want {
				t.Errorf("%s of %s gave %x and %v", c.key, event, result.Identity, err)
			}
		}
	}
}
