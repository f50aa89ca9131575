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

// A job's fingerprint covers the rules that an ODCS file becomes, so their text is a stored format.
func TestTheFingerprintOfAnODCSFileNeverChanges(t *testing.T) {
	const file = `apiVersion: v3.1.0
kind: DataContract
id: x
version: 1.0.0
status: active
schema:
- name: e
  properties:
  - {name: a, required: true, logicalType: string, logicalTypeOptions: {minLength: 1, maxLength: 9, pattern: x, format: email}}
  - {name: b, logicalType: number, logicalTypeOptions: {minimum: 0, exclusiveMaximum: 9.5, multipleOf: 0.5}}
  - {name: c, logicalType: timestamp, logicalTypeOptions: {minimum: 2020-01-01}}
  - {name: d, logicalType: time, logicalTypeOptions: {maximum: '17:00:00'}}
  - {name: e, logicalType: array, logicalTypeOptions: {maxItems: 2, uniqueItems: true}, items: {logicalType: integer, logicalTypeOptions: {format: u8}}}
  - {name: f, logicalType: object, logicalTypeOptions: {required: [x]}, properties: [{name: x, logicalTypeOptions: {format: uuid}}]}
  - name: g
    quality:
    - {metric: nullValues, mustBe: 0}
    - {metric: missingValues, mustBe: 0, arguments: {missingValues: [null, n/a]}}
    - {metric: invalidValues, mustBe: 0, arguments: {validValues: [a, 1.5, 2020-01-01], pattern: x}}
`
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	equal(t, mustLoad(t, minimal+"contract: "+path).Fingerprint(), "500eed1d2bdb31f6f9f2697cbe3ebd9816c310548f439c0f8afa1b24efceebec")
}
