package plan

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFingerprintFollowsWhatAContractChanges(t *testing.T) {
	const rules = "rules: [{name: r, check: event.n > 0, severity: warn}]\n"
	fingerprint := func(plan, contract string) string {
		path := filepath.Join(t.TempDir(), "c.yaml")
		if err := os.WriteFile(path, []byte(rules+contract), 0o600); err != nil {
			t.Fatal(err)
		}
		return mustLoad(t, minimal+plan+"contract: "+path).Fingerprint()
	}
	const released = "b555b12585e84837dc1007f0a7fd8552e0f3af0c9e86508f1be7154b409d529a"
	equal(t, fingerprint("", ""), released)
	for contract, same := range map[string]bool{
		"schema: {fields: [{name: n, type: int}]}":   true,
		"pii: {email: keep}":                         true,
		"time: {field: at, max_lateness: 1h}":        true,
		"sla: {availability: 99, rows_per_day: 1..}": true,
		"evolution: {deprecated: 1}":                 true,
		"pii: {email: hash}":                         false,
		"identity: {key: id}":                        false,
		"sla: {max_event_bytes: 1KiB}":               false,
	} {
		if (fingerprint("", contract) == released) != same {
			t.Errorf("%s: want the same fingerprint: %t", contract, same)
		}
	}
	equal(t, fingerprint("", "identity: {key: id}") == fingerprint("", "identity: {key: id, window: 5}"), false)
	equal(t, fingerprint("observe: true\n", "") == released, false)
	equal(t, mustLoad(t, minimal+"observe: true").Fingerprint(), mustLoad(t, minimal).Fingerprint())
}
