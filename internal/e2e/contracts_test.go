package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// A signup has its PII under other names in version 1.
const (
	signupV1 = `{"type":"record","name":"Signup","fields":[{"name":"id","type":"string"},{"name":"mail","type":"string"},
		{"name":"phone_text","type":"string"},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	signupV2 = `{"type":"record","name":"Signup","fields":[{"name":"id","type":"string"},{"name":"email","type":"string"},
		{"name":"phone","type":"long"},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}`
	signupPlan = `
name: $JOB
source: {topic: $SOURCE}
upcast:
  to: 2
  migrations: [{from: 1, to: 2, rename: {mail: email}, set: {phone: "int({'1': 1, '555': 555}[event.phone_text])"}}]
contract: contract.yaml
target: {topic: $TARGET, register: true}
`
	hashKey = "a key that is long enough"
)

func (w *world) signups(contract string) (v1, v2 schema) {
	w.write("plan.yaml", signupPlan)
	w.write("contract.yaml", contract)
	return w.registry.register(w.source+"-value", signupV1), w.registry.register(w.source+"-value", signupV2)
}

func hashed(value string) string {
	mac := hmac.New(sha256.New, []byte(hashKey))
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil))
}

// published returns the target's records without provenance, be it a replay's or a drain's.
func (w *world) published() (records []record) {
	for _, r := range w.kafka.read(w.target) {
		records = append(records, r.withoutProvenance())
	}
	return records
}

func TestPIIIsMaskedAndNeverShown(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	v1, v2 := w.signups(`
pii: {email: hash, phone: redact}
rules: [{name: known, check: "event.id != 'rule' || {'a': true}[event.email]"}]`)
	old := func(id, phone string) []byte {
		return v1.encode(fields{"id": id, "mail": "canary@example.com", "phone_text": phone, "at": epoch})
	}
	current := func(id string) []byte {
		return v2.encode(fields{"id": id, "email": "canary@example.com", "phone": 7654321, "at": epoch})
	}
	records := numbered(0, 7, 1)
	for i, value := range [][]byte{old("a", "555"), current("b"), old("set", "canary-phone"), current("rule"), append(current("long"), "canary"...), []byte(`{"mail":"canary"}`), nil} {
		records[i].Value = value
	}
	records[1].Key, records[6].Key = []byte("user/canary@example.com"), []byte("user/canary@example.com")
	records[0].Headers = append(records[0].Headers, textHeader("user", "canary@example.com"))
	w.kafka.produce(w.source, records...)
	const allowed = " --rejects $REJECTS --max-rejects 9 --allow pii-in-rejects"
	discreet := func(r result) result {
		t.Helper()
		if said := r.String(); strings.Contains(said, "canary") || strings.Contains(said, "7654321") || strings.Contains(said, "Y2FuYXJ5") {
			r.fatalf("PII is shown")
		}
		return r
	}

	w.wantNoWrites(func() {
		w.run("replay plan.yaml --json --rejects $REJECTS").wantFindings("pii-in-rejects", "hash-key")
		w.env["REPRISE_HASH_KEY"] = hashKey
		discreet(w.run("replay plan.yaml --dry-run"+allowed)).wantExit(3).wantMention(`"mail":"<pii>"`, hashed("canary@example.com"))
		discreet(w.run("replay plan.yaml --dry-run --json --observe" + allowed)).wantExit(3)
		discreet(w.run("cat --plan plan.yaml")).wantExit(0).wantMention(`"phone_text":"<pii>"`, "withheld")
	})
	discreet(w.run("replay plan.yaml --name "+w.job+"-stops --to $TARGET.other --create")).wantExit(1).wantMention("offset 2", "phone")
	discreet(w.run("replay plan.yaml --json"+allowed)).wantDone(summary{Published: 3, Rejected: 4, Reasons: map[string]int{"upcast": 1, "rule:known": 1, "decode": 2}}).
		wantMention("also in the key of 1 record", "also in a header of 1 record")

	masked := func(r record, id string) record {
		r.Value = w.registry.latest(w.target + "-value").encode(fields{"id": id, "email": hashed("canary@example.com"), "phone": 0, "at": epoch})
		return r
	}
	want := []record{masked(records[0], "a"), masked(records[1], "b"), records[6]}
	wantRecords(t, w.published(), want)
	for _, r := range w.kafka.read(w.rejects) {
		if message := r.header("reprise.error.message"); message == "" || strings.Contains(message, "canary") {
			t.Errorf("a reject says %q", message)
		}
	}
	discreet(w.run("dlq ls plan.yaml --json --topic $REJECTS")).wantExit(0).wantMention("rule:known", "withheld")

	w.write("contract.yaml", "pii: {email: hash, phone: redact}")
	w.env["REPRISE_HASH_KEY"] = hashKey + "!"
	w.wantNoWrites(func() {
		w.run("dlq drain plan.yaml --json --topic $REJECTS").wantFindings("hash-key").wantMention("job " + w.job + " has written to " + w.target)
		w.run("replay plan.yaml --json --name " + w.job + "-next").wantFindings("hash-key")
	})
	w.env["REPRISE_HASH_KEY"] = hashKey
	discreet(w.run("dlq drain plan.yaml --json --topic $REJECTS")).wantDone(summary{Published: 1, Rejected: 3, Reasons: map[string]int{"upcast": 1, "decode": 2}})
	wantRecords(t, w.published(), append(want, masked(records[3], "rule")))
}

func TestPIIOfOnePartIsNotQuotedFromTheOther(t *testing.T) {
	t.Parallel()
	const failing = `to: 1, repairs: [{name: r, version: 1, set: {id: "{'a': 'b'}[%s]"}}]`
	for name, entries := range map[string]string{
		"a key":           "[{to: 1, contract: pii.yaml}, {part: key, " + fmt.Sprintf(failing, "event.id") + "}]",
		"an observed key": "[{to: 1, contract: pii.yaml}, {part: key, to: 1, contract: rule.yaml}]",
		"a value":         "[{part: key, to: 1, contract: pii.yaml}, {" + fmt.Sprintf(failing, "record.key") + "}]",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			user := avroRecord("User", avroField("id", `"string"`))
			key, value := w.registry.register(w.source+"-key", user), w.registry.register(w.source+"-value", user)
			w.kafka.produce(w.source, record{Time: epoch, Key: key.encode(fields{"id": "canary"}), Value: value.encode(fields{"id": "a"})})
			w.write("pii.yaml", "pii: {id: keep}")
			w.write("rule.yaml", `rules: [{name: known, check: "{'a': true}[event.id]"}]`)
			w.write("plan.yaml", upcastPlan(entries))
			for _, command := range []string{planJob + " --dry-run --observe --partitioner crc32", "cat --plan plan.yaml"} {
				if r := w.run(command).wantMention("details are withheld"); strings.Contains(r.String(), "canary") {
					r.fatalf("PII is shown")
				}
			}
		})
	}
}

func TestValuesThatKeepTheirSchemaAreMaskedUnderOneKey(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("upcast:\n  to: 2"+paymentMigrations, "")
	w.write("contract.yaml", "pii: {id: hash}")
	records := w.kafka.produce(w.source, p.records(4, 1)...)
	w.env["REPRISE_HASH_KEY"] = hashKey
	w.run("replay plan.yaml --dry-run").wantExit(0).wantMention(`before  {"id":"<pii>"`, `after   {"id":"`+hashed(string(records[0].Key)))
	w.run("replay plan.yaml --json --limit 2").wantState("limited")

	w.env["REPRISE_HASH_KEY"] = hashKey + "!"
	w.run("replay plan.yaml --json").wantFindings("hash-key")
	w.env["REPRISE_HASH_KEY"] = hashKey
	w.run("replay plan.yaml --json").wantDone(summary{Published: 4})
	for i, r := range records {
		id := hashed(string(r.Key))
		if records[i].Value = p.v2.encode(fields{"id": id, "cents": 100}); i%2 == 0 {
			records[i].Value = p.v1.encode(fields{"id": id, "euros": 1})
		}
	}
	w.wantTarget(records)
}

// repeating returns payments of which some repeat the id of one a little or long before,
// and those that are left with a window of 40.
func (p payments) repeating(n int, partitions int32) (all, firsts []record) {
	all = numbered(0, n, partitions)
	ids, last := make([]string, n), map[string]int{}
	for i := range all {
		ids[i] = string(all[i].Key)
		if back := []int{0, 1, 0, 39, 40, 41, 0}[i%7] * int(partitions); back <= i {
			ids[i] = ids[i-back]
		}
		all[i].Key, all[i].Value = []byte(ids[i]), p.v2.encode(fields{"id": ids[i], "cents": 100})
		if i%2 == 0 {
			all[i].Value = p.v1.encode(fields{"id": ids[i], "euros": 1})
		}
		if earlier, seen := last[ids[i]]; !seen || i-earlier > 40*int(partitions) {
			firsts = append(firsts, all[i])
		}
		last[ids[i]] = i
	}
	return all, firsts
}

func TestDuplicatesAreTheSameHoweverOftenAJobIsKilled(t *testing.T) {
	for name, command := range map[string]string{"replay": "replay plan.yaml", "drain": "dlq drain plan.yaml --topic $REJECTS"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(2)
			p := w.payments()
			w.write("contract.yaml", "identity: {key: [id], window: 40}")
			all, firsts := p.repeating(1500, 2)
			if name == "drain" {
				letters := springLetters(w.source, all)
				for i := range letters {
					letters[i].Partition = all[i].Partition
				}
				w.kafka.produce(w.rejects, letters...)
				w.write("plan.yaml", strings.Replace(paymentPlan, "topic: $SOURCE", "dlq: $REJECTS", 1))
			} else {
				w.kafka.produce(w.source, all...)
			}
			whole := summary{DryRun: true, Published: len(firsts), Duplicates: len(all) - len(firsts)}
			w.run(command + " --dry-run --json").wantDone(whole)
			for range 3 {
				before := w.kafka.written(w.target)
				running := w.start(command + " --rate 100/s")
				running.await("it publishes", func() bool { return w.kafka.written(w.target) > before+90 })
				running.signal(os.Kill).wait()
			}
			last := w.run(command + " --json").wantExit(0)
			if whole.DryRun = false; name == "replay" {
				last.wantDone(whole)
			} else {
				last.wantPending(0)
			}
			wantRecords(t, w.published(), byPartition(p.upcast(firsts)))
		})
	}
}

func TestAJobThatFollowsRemembersWhatCameAfterItsRange(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	w.write("contract.yaml", "identity: {key: id}")
	records := p.records(3, 1)
	for i := range records {
		w.kafka.produce(w.source, records[:i+1]...)
		w.run("replay plan.yaml --json --follow --limit 1").wantState("limited")
	}
	wantRecords(t, w.published(), p.upcast(records))
}

func TestALetterThatComesBackIsNoDuplicate(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("topic: $SOURCE", "dlq: $REJECTS")
	w.write("contract.yaml", "identity: {key: id}")
	letter := springLetters(w.source, p.records(1, 1))[0]
	for range 2 {
		w.kafka.produce(w.rejects, letter, letter)
		w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 1, Duplicates: 1}).wantPending(0)
	}
	w.kafka.produce(w.rejects, letter, letter, springLetters(w.source, p.records(2, 1))[1])
	w.run("dlq drain plan.yaml --json --limit 1").wantDone(summary{Published: 1}).wantPending(1)
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 1}).wantPending(0)
}

func TestAWindowMustFitInMemoryAndStillBeThere(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	w.write("contract.yaml", "identity: {key: id}")
	w.kafka.produce(w.source, p.records(10, 1)...)
	w.run("replay plan.yaml --json --follow --memory 4MiB").wantFindings("window-memory")
	w.run("replay plan.yaml --json --limit 5").wantState("limited")
	w.kafka.expire(w.source, 3)
	w.run("replay plan.yaml --json").wantFindings("gap")
	w.run("replay plan.yaml --json --allow gap").wantDone(summary{Published: 10})
}

func TestAWholeContractIsEnforcedOrObserved(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	v1, v2 := w.signups(`
name: signup
schema: {type: record, fields: [{name: id, type: string}, {name: at, type: timestamp-millis}]}
rules:
  - {name: has_phone, check: event.phone > 1}
  - {name: short, check: size(event.id) < 2, severity: warn}
time: {field: at, max_lateness: 1h}
sla: {freshness_seconds: 5, availability: 99.95, max_event_bytes: 64, rows_per_day: 2..3}
evolution: {compatibility: backward_transitive, deprecated: [v1, 7]}`)
	noon := time.UnixMilli(epoch).UTC().Truncate(24 * time.Hour).Add(12 * time.Hour)
	signup := func(day int, id string, phone int, late time.Duration) record {
		at := noon.AddDate(0, 0, day)
		return record{Time: at.UnixMilli(), Value: v2.encode(fields{"id": id, "email": "e", "phone": phone, "at": at.Add(-late)})}
	}
	w.kafka.produce(w.source,
		record{Time: noon.AddDate(0, 0, -2).UnixMilli(), Value: v1.encode(fields{"id": "a", "mail": "e", "phone_text": "555", "at": noon})},
		signup(-1, "b", 2, time.Hour), signup(0, "c", 2, time.Hour+time.Millisecond), signup(0, "d", 1, 0), signup(0, strings.Repeat("e", 64), 2, 0), signup(0, "ff", 2, 0))
	var got struct {
		Warned     map[string]int `json:"warnings_by_rule"`
		Violations map[string]int `json:"violations_by_reason"`
		Contracts  []struct{ SLA map[string]any }
	}
	broken := map[string]int{"rule:has_phone": 1, "too_large": 1}

	w.run("replay plan.yaml --json --dry-run --rejects $REJECTS --max-rejects 2").wantDone(summary{DryRun: true, Published: 4, Rejected: 2, Reasons: broken}).
		wantMention("on 1 day: "+noon.AddDate(0, 0, -1).Format(time.DateOnly)+" has 1", "deprecates", `no version "7"`).decode(&got)
	if want := map[string]int{"short": 1, "time.max_lateness": 1, "evolution.deprecated": 1}; !maps.Equal(got.Warned, want) || got.Contracts[0].SLA["availability"] != 99.95 {
		t.Errorf("the report has %+v", got)
	}
	w.run("replay plan.yaml --json --observe --limit 1").wantState("limited")
	w.run("replay plan.yaml --json").wantFindings("plan-changed")
	w.run("replay plan.yaml --json --observe").wantDone(summary{Published: 6}).wantMention("on 2 days").decode(&got)
	if n := len(w.kafka.read(w.target)); !maps.Equal(got.Violations, broken) || n != 6 {
		t.Errorf("%d records were published, with %v", n, got.Violations)
	}

	w.write("contract.yaml", "schema:\n  fields:\n    - {name: at, type: timestamp-micros}")
	w.run("replay plan.yaml --name other").wantExit(2).wantMention("contract.yaml:3:", "at is timestamp-micros in the contract and timestamp-millis in version 2")
}

func TestAnObservedCopyKeepsWhatDoesNotDecode(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("upcast:\n  to: 2"+paymentMigrations, "")
	w.write("contract.yaml", "rules: [{name: never, check: event.id == ''}]")
	records := p.records(4, 1)
	records[1].Value, records[2].Value = []byte("junk"), append(records[2].Value, 0)
	records = w.kafka.produce(w.source, records...)
	w.run("replay plan.yaml --observe").wantExit(0).wantMention("2  published, in breach of decode", "2  published, in breach of rule:never")
	w.wantTarget(records)
}

func TestASampleIsRepeatableAndItsOwnJob(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	records := numbered(0, 2000, 2)
	for i := range records {
		records[i].Key = fmt.Append(nil, i%200)
	}
	w.kafka.produce(w.source, records...)
	take := func(name, share string) (values []string, perKey map[string]int) {
		w.run("replay --topic $SOURCE --create --to $TARGET."+name+" --sample", share).wantExit(0)
		perKey = map[string]int{}
		for _, r := range w.kafka.read(w.target + "." + name) {
			values, perKey[string(r.Key)] = append(values, string(r.Value)), perKey[string(r.Key)]+1
		}
		return values, perKey
	}
	tenth, _ := take("a", "10%")
	again, _ := take("b", "10%")
	half, _ := take("c", "50%")
	if n := len(tenth); n < 160 || n > 240 || !slices.Equal(tenth, again) || slices.ContainsFunc(tenth, func(v string) bool { return !slices.Contains(half, v) }) {
		t.Errorf("the samples have %d, %d and %d records", n, len(again), len(half))
	}
	if some, perKey := take("d", "25% of keys"); len(perKey) < 30 || len(perKey) > 70 || len(some) != 10*len(perKey) {
		t.Errorf("the sample has %d records of %d keys", len(some), len(perKey))
	}
	const named = "replay --topic $SOURCE --to $TARGET --name $JOB --json"
	w.run(named + " --sample 10%").wantDone(summary{Published: len(tenth), Filtered: len(records) - len(tenth)})
	w.run(named + " --allow plan-changed").wantFindings("plan-changed")
}
