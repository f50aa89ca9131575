package upcast_test

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast"
)

func TestAMaskReachesIntoABranchThatDoesNotDeclareItsField(t *testing.T) {
	const declaring = `{"type":"object","required":["a"],"properties":{"a":{},"email":{"type":"string"},
		"home":{"type":"object","properties":{"street":{"type":"string"}}},"notes":{"type":"object","additionalProperties":{"type":"string"}},
		"others":{"type":"array","items":{"type":"object","properties":{"street":{"type":"string"}}}}}}`
	const event = `{"b":1.50,"email":"canary","home":{"street":"canary","n":1},"notes":{"k":"canary","l":"canary"},"others":[{"street":"canary"},7]}`
	for _, properties := range []string{
		``,
		`,"home":{},"notes":{},"others":{}`,
		`,"home":{"type":"object"},"notes":{"type":"object","properties":{"k":{"type":"string"}}}`,
	} {
		for _, choice := range []string{"anyOf", "oneOf"} {
			schema := `{"` + choice + `":[` + declaring + `,{"type":"object","required":["b"],"properties":{"b":{}` + properties + `}}]}`
			for mask, gives := range map[string]string{"redact": "REDACTED", "hash": hex.EncodeToString(digest("canary")), "clear": ""} {
				u := compiled(t, under("JSON", schema, upcast.Contract{PII: map[string]string{"email": mask, "home.street": mask, "notes[]": mask, "others[].street": mask}}))
				got, err := u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: []byte(event), Record: &upcast.Record{Key: []byte("canary"), Value: []byte(event)}})
				if err != nil || strings.Contains(string(got.Out), "canary") || !got.PIIInKey || (gives != "" && string(got.Out) != strings.ReplaceAll(event, "canary", gives)) {
					t.Errorf("%s with %s and %s gave %s, in key %t, %v", mask, choice, properties, got.Out, got.PIIInKey, err)
				}
			}
		}
	}
}

// showAll returns all that is shown of an event of version 1: its body, its result and its rejection.
func showAll(t *testing.T, spec upcast.Spec, event string) string {
	t.Helper()
	written, err := applyJSON(compiled(t, upcast.Spec{Versions: spec.Versions[:1], To: "1"}), event)
	if err != nil {
		t.Fatal(err)
	}
	u := compiled(t, spec)
	before, _ := u.JSON("1", written.Out)
	r := &upcast.Record{Key: []byte("canary"), Value: written.Out, Headers: []upcast.Header{{Key: "user", Value: []byte("canary")}}}
	result, err := u.NewWorker().Apply(nil, &upcast.Event{Version: "1", Body: written.Out, Record: r})
	after, _ := u.OutputJSON(result.Out)
	return fmt.Sprintf("%s %s %v", before, after, err)
}

func TestPIIIsFollowedWhereNoDeclarationNamesIt(t *testing.T) {
	const (
		email   = `{"type":"object","properties":{"email":{"type":"string"},"n":{"type":"integer"}}}`
		open    = `{"type":"object","properties":{"n":{"type":"integer"}}}`
		keyed   = `{"type":"object","properties":{"n":{"type":"integer"},"seen":{"type":"object","additionalProperties":{"type":"integer"}}}}`
		loose   = `{"type":"object","properties":{"seen":{}}}`
		either  = `{"oneOf":[{"type":"object","required":["mail"],"properties":{"mail":{"type":"string"}}},{"type":"object","required":["n"],"properties":{"n":{}}}]}`
		wrapped = `import "google/protobuf/wrappers.proto"; message E { google.protobuf.StringValue email = 1; }`
		mailed  = `{"mail":"canary"}`
	)
	type m = map[string]string
	for name, c := range map[string]struct {
		v1, v2, pii, event string
		set                m
	}{
		"renamed by number": {v1: "message E { string mail = 1; }", v2: "message E { string email = 1; }", pii: "email", event: mailed},
		"renamed deep inside": {
			v1: "message E { map<string, C> old = 1; } message C { C next = 1; repeated string mail = 2; }", pii: "all[].next.email",
			v2: "message E { map<string, C> all = 1; } message C { C next = 1; repeated string email = 2; }", event: `{"old":{"k":{"next":{"mail":["canary"]}}}}`,
		},
		"inside a wrapper":  {v1: wrapped, v2: wrapped, pii: "email.value", event: `{"email":"canary"}`},
		"undeclared":        {v1: open, set: m{"email": "dyn(event).mail"}, event: mailed},
		"member of a map":   {v1: `{"type":"object"}`, set: m{"email": "event.mail"}, event: mailed},
		"index of a map":    {v1: `{"type":"object"}`, set: m{"email": "event['ma' + 'il']"}, event: mailed},
		"in a union":        {v1: either, set: m{".": "{'email': dyn(event).mail}"}, event: mailed},
		"key":               {v1: keyed, set: m{"email": "event.seen.map(k, k)[0]"}, event: `{"seen":{"canary":1}}`},
		"key of any value":  {v1: loose, set: m{"email": "event.seen.map(k, k)[0]"}, event: `{"seen":{"canary":1}}`},
		"key in an error":   {v1: keyed, v2: keyed, pii: "seen", set: m{"n": "{'x': 1}[event.seen.map(k, k)[0]]"}, event: `{"seen":{"canary":1}}`},
		"the record's key":  {v1: email, set: m{"n": "{'x': 1}[record.key]"}, event: `{}`},
		"a record's header": {v1: email, set: m{"n": "{'x': 1}[record.headers['user']]"}, event: `{}`},
		"beside a masked one": {
			v1: "message E { string email = 1; C boss = 2; } message C { string email = 1; }", pii: "email", event: `{"boss":{"email":"canary"}}`,
			v2: "message E { string email = 1; C boss = 2; } message C { string email = 1; }",
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := upcast.Spec{To: "2", Migrations: []upcast.Migration{{From: "1", To: "2", Changes: upcast.Changes{Set: c.set}}}}
			for i, text := range []string{c.v1, cmp.Or(c.v2, email)} {
				schema := upcast.Schema{Format: "JSON", Text: text}
				if text[0] != '{' {
					schema = upcast.Schema{Format: "PROTOBUF", Text: `syntax = "proto3"; ` + text}
				}
				spec.Versions = append(spec.Versions, upcast.Version{Label: fmt.Sprint(i + 1), Schema: schema})
			}
			if shown := showAll(t, spec, c.event); !strings.Contains(shown, "canary") {
				t.Fatalf("without pii: %s", shown)
			}
			for _, mask := range []string{"redact", "keep"} {
				spec.Contract = &upcast.Contract{PII: m{cmp.Or(c.pii, "email"): mask}}
				if shown := showAll(t, spec, c.event); strings.Contains(shown, "canary") {
					t.Errorf("with %s: %s", mask, shown)
				}
			}
		})
	}
}

func TestAResultShowsOnlyWhatItsMasksGave(t *testing.T) {
	const want = `"home":{"street":"REDACTED","floor":1},"others":[{"street":"<pii>","floor":2},{"street":"<pii>","floor":3}],"notes":{"k":"REDACTED"}`
	for format, schema := range customers {
		shown := showAll(t, under(format, schema, upcast.Contract{PII: map[string]string{"home.street": "redact", "notes[]": "redact"}}), customer)
		if !strings.Contains(shown, want) {
			t.Errorf("%s: %s", format, shown)
		}
	}
}

func TestAnUnknownProtobufFieldIsHiddenByItsNumber(t *testing.T) {
	spec := under("PROTOBUF", `syntax = "proto3"; message E { string id = 1; string email = 2; }`, upcast.Contract{PII: map[string]string{"email": "keep"}})
	spec.Versions = append([]upcast.Version{{Label: "0", Schema: upcast.Schema{Format: "PROTOBUF", Text: `syntax = "proto3"; message E { string id = 1; }`}}}, spec.Versions...)
	if shown, err := compiled(t, spec).JSON("0", []byte("\x0a\x01a\x12\x06canary")); string(shown) != `{"id":"a","2":"<pii>"}` {
		t.Errorf("got %s and %v", shown, err)
	}
}
