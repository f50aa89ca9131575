package contract

import (
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/upcast"
)

func TestUntagged(t *testing.T) {
	c := &Contract{PII: map[string]string{"billing": Keep, "mail": Keep}}
	for paths, want := range map[string]bool{
		"email contactEmail EMAIL_ADDRESS emails[] customer.name shipping.street address.line1 clientIPAddress billing_phone dateOfBirth": true,
		"name items[].name email_sent_at description membership ship tooltip address.country billing.street billing[].email":              false,
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := c.Untagged(upcast.Field{Path: path, Types: []string{"string"}}); got != want {
				t.Errorf("%s: got %v", path, got)
			}
		}
	}
	if c.Untagged(upcast.Field{Path: "has_email", Types: []string{"boolean"}}) {
		t.Error("a flag is taken for personal data")
	}
}
