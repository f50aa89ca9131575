package upcast_test

import (
	"encoding/hex"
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
