package e2e

import "strings"

// Payments are the smallest topic that needs a migration.
const (
	paymentV1 = `{"type":"record","name":"Payment","fields":[{"name":"id","type":"string"},{"name":"euros","type":"long"}]}`
	paymentV2 = `{"type":"record","name":"Payment","fields":[{"name":"id","type":"string"},{"name":"cents","type":"long"}]}`

	paymentMigrations = `
  migrations:
    - {from: 1, to: 2, set: {cents: event.euros * 100}}`

	paymentPlan = `
name: $JOB
source:
  topic: $SOURCE
upcast:
  to: 2` + paymentMigrations + `
contract: contract.yaml
target:
  topic: $TARGET
  register: true
`
	paymentContract = `
version: 1
name: payment
owner: billing
rules:
  - {name: not_negative, check: event.cents >= 0}
`
)

type payments struct {
	w      *world
	v1, v2 schema
}

// payments registers both versions and writes plan.yaml, with the given edits:
// pairs of old and new text.
func (w *world) payments(edits ...string) payments {
	w.write("contract.yaml", paymentContract)
	w.write("plan.yaml", strings.NewReplacer(edits...).Replace(paymentPlan))
	return payments{w: w, v1: w.registry.register(w.source+"-value", paymentV1), v2: w.registry.register(w.source+"-value", paymentV2)}
}

// withRejects is an edit to the plan.
func withRejects(budget string) []string {
	return []string{"target:\n", "rejects:\n  topic: $REJECTS\n  max: " + budget + "\ntarget:\n"}
}

// records returns n payments of one euro, the even ones in version 1.
func (p payments) records(n int, partitions int32) []record {
	records := numbered(0, n, partitions)
	for i, r := range records {
		if i%2 == 0 {
			records[i].Value = p.v1.encode(fields{"id": string(r.Key), "euros": 1})
		} else {
			records[i].Value = p.v2.encode(fields{"id": string(r.Key), "cents": 100})
		}
	}
	return records
}

// negative is a value that breaks the contract.
func (p payments) negative() []byte { return p.v1.encode(fields{"id": "refund", "euros": -1}) }

// upcast returns what good payments look like in the target.
func (p payments) upcast(records []record) []record {
	out := p.w.registry.latest(p.w.target + "-value")
	var upcast []record
	for _, r := range records {
		if r.Value != nil {
			r.Value = out.encode(fields{"id": string(r.Key), "cents": 100})
		}
		upcast = append(upcast, r)
	}
	return upcast
}
