package e2e

import (
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func TestNestedProtobufMessageIsFoundByNameAndIndexedAnew(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	const outer = `message Outer { message A {} map<string, string> m = 1; message B { string id = 1; } }`
	v1 := w.registry.registerAs(sr.TypeProtobuf, w.source+"-value", `syntax = "proto3"; `+outer)
	v2 := w.registry.registerAs(sr.TypeProtobuf, w.source+"-value", `syntax = "proto3"; message First {} `+outer)
	body := protoField(1, "x")
	records := withValues(slices.Concat(frame(v1), []byte{4, 0, 2}, body), body, slices.Concat(frame(v1), []byte{2, 18}, body), frame(v1))
	records[1].Headers = []header{{Key: "__value_schema_id", Value: frame(v1, 4, 0, 2)}}
	sent := w.kafka.produce(w.source, records...)
	w.write("plan.yaml", upcastPlan("{to: 2}"))
	w.run(planJob + " --rejects $REJECTS --max-rejects 2").wantDone(summary{Published: 2, Rejected: 2, Reasons: map[string]int{"decode": 2}})

	sent[0].Value, sent[1].Headers[0].Value = slices.Concat(frame(v2), []byte{4, 2, 2}, body), frame(v2, 4, 2, 2)
	w.wantTarget(sent[:2])
}

func TestJSONSchemaWithAReferenceIsValidatedAsItsNewVersion(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.registry.registerAs(sr.TypeJSON, "count", `{"type":"integer","maximum":9}`)
	v1 := w.registry.registerAs(sr.TypeJSON, w.source+"-value", `{"type":"object","properties":{"a":{"type":"integer"}},"additionalProperties":false}`)
	v2 := w.registry.registerAs(sr.TypeJSON, w.source+"-value", `{"type":"object","required":["a","b"],"properties":{"a":{"$ref":"count.json"},"b":{"type":"integer"}}}`,
		sr.SchemaReference{Name: "count.json", Subject: "count", Version: 1})
	sent := w.kafka.produce(w.source, withValues(frame(v1, []byte(`{"a":1}`)...), frame(v1, []byte(`{"a":10}`)...), frame(v2, []byte(`{"x":1}`)...))...)
	w.write("plan.yaml", upcastPlan("{to: 2, migrations: [{from: 1, to: 2, set: {b: '0'}}]}"))
	w.run(planJob + " --rejects $REJECTS --max-rejects 2").wantDone(summary{Published: 1, Rejected: 2, Reasons: map[string]int{"schema": 1, "decode": 1}})
	w.wantRejects(rejection{sent[1], "schema"}, rejection{sent[2], "decode"})
	w.wantTarget(changedTo(sent, frame(v2, []byte(`{"a":1,"b":0}`)...)))
}

func TestRepairMendsJSONOfTheWrongShape(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	id := w.registry.registerAs(sr.TypeJSON, w.source+"-value", `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`)
	sent := w.kafka.produce(w.source, withValues(frame(id, []byte(`{"n":"7"}`)...), frame(id, []byte(`{}`)...))...)
	w.write("plan.yaml", upcastPlan("{to: 1, repairs: [{name: text, version: 1, when: type(event.n) == string, set: {n: int(event.n)}}]}"))
	const budget = " --rejects $REJECTS --max-rejects 1"
	w.run("replay plan.yaml --dry-run"+budget).wantMention(`{"n":"7"}`, `{"n":7}`)
	w.run("cat --plan plan.yaml").wantExit(0).wantMention(`"value":{"n":7},"repairs":["text"]`)
	w.run(planJob + budget).wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"decode": 1}})
	compare(t, w.kafka.read(w.target), changedTo(sent, frame(id, []byte(`{"n":7}`)...)), func(got, want record) bool { return got.withoutProvenance().same(want) })
}

func TestRepairDoesNotClaimALetterOfAnotherVersion(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.registry.registerAs(sr.TypeJSON, w.source+"-value", `{"type":"object","required":["euros"],"properties":{"euros":{"type":"integer"}}}`)
	v2 := w.registry.registerAs(sr.TypeJSON, w.source+"-value", `{"type":"object","required":["cents"],"properties":{"cents":{"type":"integer"}}}`)
	letters := withTexts(`{"euros":5}`, `{}`)
	for i := range letters {
		letters[i].Headers = []header{textHeader("__rule.name", "paid"), textHeader("__rule.topic", w.source)}
	}
	w.kafka.produce(w.rejects, letters...)
	w.write("plan.yaml", `{name: $JOB, source: {dlq: $REJECTS}, upcast: {to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}],
		repairs: [{name: free, version: 2, when: "!has(event.cents)", set: {cents: "0"}}]}}`)
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 2})
	for i, r := range w.drained(w.source) {
		if want := frame(v2, []byte([]string{`{"cents":500}`, `{"cents":0}`}[i])...); !slices.Equal(r.Value, want) {
			t.Errorf("letter %d became %q, want %q", i, r.Value, want)
		}
	}
}

func TestRawJSONGoesIntoAnAvroTopic(t *testing.T) {
	t.Parallel()
	for name, upcast := range map[string]string{
		"by its JSON Schema": "{version_from: {fixed: raw}, to: avro, versions: {raw: {file: raw.json}, avro: {file: payment.avsc}}}",
		"as Avro's JSON":     "{version_from: {fixed: avro, json: true}, to: avro, versions: {avro: {file: payment.avsc}}}",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			w.write("raw.json", `{"type":"object","required":["id","cents"],"properties":{"id":{"$ref":"id.json"},"cents":{"type":"integer"}}}`)
			w.write("id.json", `{"type":"string"}`)
			w.write("payment.avsc", paymentV2)
			w.write("plan.yaml", upcastPlan(upcast))
			sent := w.kafka.produce(w.source, withTexts(`{"cents": 9007199254740993, "id": "a"}`, `{"id": "b", "cents": 1, "lost": true}`)...)
			w.run(planJob + " --rejects $REJECTS --max-rejects 1").wantExit(3)
			w.wantTarget(changedTo(sent, w.registry.latest(w.target+"-value").encode(fields{"id": "a", "cents": 9007199254740993})))
		})
	}
}

func TestVersionInAHeaderIsRewritten(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	delete(w.env, "REPRISE_REGISTRY")
	must(t, os.Mkdir(filepath.Join(w.dir, "shared"), 0o700))
	w.write("shared/id.proto", `syntax = "proto3"; message Id { string text = 1; }`)
	w.write("a.proto", `syntax = "proto3"; import "id.proto"; /* import "a.proto"; */ message Paid { Id id = 1; int64 euros = 2; }`)
	w.write("b.proto", `syntax = "proto3"; import "id.proto"; message Paid { Id id = 1; int64 cents = 3; }`)
	w.write("plan.yaml", upcastPlan(`{version_from: {header: v}, to: b, versions: {a: {file: a.proto, include: shared}, b: {file: b.proto, include: shared}},
		migrations: [{from: a, to: b, set: {cents: event.euros * 100}}]}`))
	id := protoField(1, protoField(1, "x"))
	records := withValues(slices.Concat(id, protoNumber(2, 3)), id)
	records[0].Headers = []header{textHeader("v", "a"), textHeader("trace", "1")}
	sent := w.kafka.produce(w.source, records...)
	w.run(planJob + " --rejects $REJECTS --max-rejects 1").wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"unknown_schema": 1}})
	sent[0].Value, sent[0].Headers[0] = slices.Concat(id, protoNumber(3, 300)), textHeader("v", "b")
	w.wantTarget(sent[:1])
}

func TestASchemaIDWinsOverAVersionHeaderAndMendsIt(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	v1 := w.registry.register(w.source+"-value", paymentV1)
	v2 := w.registry.register(w.source+"-value", paymentV2)
	w.write("plan.yaml", upcastPlan("{version_from: {header: v}, to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}"))
	old, current := v1.encode(fields{"id": "a", "euros": 1}), v2.encode(fields{"id": "a", "cents": 100})
	const prefix = 5
	records := withValues(old, current, old[prefix:], old, old)
	for i, label := range []string{"1", "1", "1", "2"} {
		records[i].Headers = []header{textHeader("v", label)}
	}
	sent := w.kafka.produce(w.source, records...)
	w.run(planJob).wantDone(summary{Published: 5})
	for i := range sent {
		if sent[i].Value = w.registry.latest(w.target + "-value").encode(fields{"id": "a", "cents": 100}); i < 4 {
			sent[i].Headers = []header{textHeader("v", "2")}
		}
	}
	w.wantTarget(sent)
}

func TestAVersionHeaderWinsOverWhatOnlyLooksLikeAnID(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	blob := avroField("blob", `{"type":"fixed","name":"Blob","size":5}`)
	v1 := w.registry.register(w.source+"-value", avroRecord("E", blob))
	v2 := w.registry.register(w.source+"-value", avroRecord("E", blob+`,{"name":"n","type":"int","default":0}`))
	w.write("plan.yaml", upcastPlan("{version_from: {header: v}, to: 2}"))
	framed := v2.encode(fields{"blob": [5]byte{}, "n": 0})
	records := withValues(framed, framed[:5], v1.encode(fields{"blob": [5]byte{}}))
	records[1].Headers = []header{textHeader("v", "1")}
	w.kafka.produce(w.source, records...)
	w.run(planJob).wantDone(summary{Published: 3})
	if got := w.kafka.read(w.target)[1].Value; !slices.Equal(got[5:10], framed[:5]) {
		t.Errorf("the event became %x", got)
	}
}

func TestKeysAreUpcastAlsoOnTombstones(t *testing.T) {
	w := newWorld(t)
	w.createTopics(4)
	p := w.payments()
	old := w.registry.register(w.source+"-key", avroRecord("Key", avroField("id", `"int"`)))
	current := w.registry.register(w.source+"-key", avroRecord("Key", avroField("id", `"string"`)))
	w.write("plan.yaml", upcastPlan(`[{part: key, to: 2, migrations: [{from: 1, to: 2, set: {id: "'k' + string(event.id)"}}]}]`))
	newKey := current.encode(fields{"id": "k7"})
	sent := w.kafka.produce(w.source,
		record{Time: epoch, Key: old.encode(fields{"id": 7}), Value: p.negative()},
		record{Time: epoch + 1, Key: newKey, Value: []byte("values pass")},
		record{Time: epoch + 2, Key: old.encode(fields{"id": 7})})
	w.wantRefusal(planJob, "keys-change")

	w.run(planJob + " --partitioner crc32").wantDone(summary{Published: 3})
	for i := range sent {
		sent[i].Key, sent[i].Partition = newKey, int32(crc32.ChecksumIEEE(newKey)%4)
	}
	compare(t, w.kafka.read(w.target), sent, func(got, want record) bool { return got.withoutProvenance().same(want) })
}

func TestUnknownVersionOfAListedTypeDoesNotPassThrough(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.payments()
	stray := w.registry.register("elsewhere", avroRecord("Payment", avroField("yen", `"long"`)))
	w.kafka.produce(w.source, withValues(stray.encode(fields{"yen": 1}))...)
	w.write("plan.yaml", upcastPlan("[{to: 1}]"))
	w.wantRefusal(planJob, "no-path")
}

// registerRules registers a version of payments with a rule set.
func (w *world) registerRules(text, ruleSet string) {
	s := sr.Schema{Schema: text}
	must(w.t, json.Unmarshal([]byte(ruleSet), &s.SchemaRuleSet))
	_, _, err := w.registry.RegisterSchema(w.source+"-value", s)
	must(w.t, err)
}

func TestConditionsInTheRegistryAreEnforced(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	v1 := w.registry.register(w.source+"-value", paymentV1)
	w.registerRules(paymentV2, `{"domainRules": [
		{"name": "positive", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "message.id != 'refund' ; message.cents > 0"},
		{"name": "small", "kind": "CONDITION", "mode": "WRITEREAD", "type": "CEL", "expr": "message.cents < 200", "onFailure": "NONE,ERROR"},
		{"name": "off", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "false", "disabled": true},
		{"name": "readers", "kind": "CONDITION", "mode": "READ", "type": "CEL", "expr": "false"}]}`)
	pay := func(id string, euros int) []byte { return v1.encode(fields{"id": id, "euros": euros}) }
	w.kafka.produce(w.source, withValues(pay("a", 5), pay("refund", -1), pay("b", -1))...)
	w.write("plan.yaml", upcastPlan("{to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}"))
	w.run(planJob + " --rejects $REJECTS --max-rejects 1").
		wantDone(summary{Published: 2, Rejected: 1, Reasons: map[string]int{"rule:positive": 1}}).wantMention(`"small": 1`)
}

func TestConditionsReadProtobufAsItsProducersDo(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	s := sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message User { optional string email = 1; }`}
	must(t, json.Unmarshal([]byte(`{"domainRules": [{"name": "email", "kind": "CONDITION", "mode": "WRITE", "type": "CEL",
		"expr": "message.email != '' ; message.email.isEmail()"}]}`), &s.SchemaRuleSet))
	id, _, err := w.registry.RegisterSchema(w.source+"-value", s)
	must(t, err)
	user := func(body []byte) []byte { return slices.Concat(frame(id, 0), body) }
	sent := w.kafka.produce(w.source, withValues(user(nil), user(protoField(1, "a@example.com")), user(protoField(1, "a")))...)
	w.write("plan.yaml", upcastPlan("{to: 1}"))
	w.run(planJob + " --rejects $REJECTS --max-rejects 1").
		wantDone(summary{Published: 2, Rejected: 1, Reasons: map[string]int{"rule:email": 1}}).wantMention("not true: message.email")
	w.wantTarget(sent[:2])
}

func TestRulesThatCannotBeAppliedAreNamed(t *testing.T) {
	t.Parallel()
	for name, ruleSet := range map[string]string{
		"toCents": `{"migrationRules": [{"name": "toCents", "kind": "TRANSFORM", "mode": "UPGRADE", "type": "JSONATA", "expr": "$"}]}`,
		"secret":  `{"domainRules": [{"name": "secret", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]}]}`,
		"recent":  `{"domainRules": [{"name": "recent", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "message.at > now"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			v1 := w.registry.register(w.source+"-value", paymentV1)
			w.registerRules(paymentV2, ruleSet)
			w.kafka.produce(w.source, withValues(v1.encode(fields{"id": "a", "euros": 1}))...)
			w.write("plan.yaml", upcastPlan("{to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}"))
			w.wantNoWrites(func() { w.run(planJob).wantFindings("registry-rules").wantMention(name) })
			w.run(planJob + " --allow registry-rules").wantDone(summary{Published: 1})
		})
	}
}

func TestRegistryRulesAreNotSkippedWithoutAnUpcast(t *testing.T) {
	t.Parallel()
	const (
		positive = `{"domainRules": [{"name": "positive", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "message.cents > 0"}]}`
		secret   = `{"domainRules": [{"name": "secret", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"]}]}`
		contract = `{name: $JOB, source: {topic: $SOURCE}, contract: contract.yaml, target: {topic: $TARGET, register: true}}`
		where    = `{name: $JOB, source: {topic: $SOURCE, where: "event.id == 'a'"}, target: {topic: $TARGET, register: true}}`
	)
	for name, c := range map[string]struct {
		ruleSet, plan string
		want          func(result)
	}{
		"a condition and a contract": {positive, contract, func(r result) {
			r.wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"rule:positive": 1}})
		}},
		"a condition and where":     {positive, where, func(r result) { r.wantDone(summary{Published: 2}).wantMention("has conditions in the registry") }},
		"encryption and a contract": {secret, contract, func(r result) { r.wantDone(summary{Published: 2}).wantMention("rule secret (ENCRYPT)") }},
		"encryption and where":      {secret, where, func(r result) { r.wantDone(summary{Published: 2}).wantMention("rule secret (ENCRYPT)") }},
		"encryption and a mask":     {secret, strings.Replace(contract, "contract.yaml", "masks.yaml", 1), func(r result) { r.wantFindings("registry-rules") }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			w.registerRules(paymentV2, c.ruleSet)
			v := w.registry.latest(w.source + "-value")
			w.kafka.produce(w.source, withValues(v.encode(fields{"id": "a", "cents": 1}), v.encode(fields{"id": "a", "cents": -1}))...)
			w.write("contract.yaml", "rules: [{name: any, check: 'true'}]")
			w.write("masks.yaml", "pii: {id: redact}")
			w.write("plan.yaml", c.plan)
			c.want(w.run(planJob + " --rejects $REJECTS --max-rejects 1 --allow pii-in-rejects"))
		})
	}
}
