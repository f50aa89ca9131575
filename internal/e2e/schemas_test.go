package e2e

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/testenv"
)

func upcastPlan(upcast string) string {
	return "name: $JOB\nsource: {topic: $SOURCE}\nupcast: " + upcast + "\ntarget: {topic: $TARGET, register: true}\n"
}

func avroRecord(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func avroField(name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s}`, name, avroType)
}

func withValues(values ...[]byte) []record {
	records := numbered(0, len(values), 1)
	for i, value := range values {
		records[i].Value = value
	}
	return records
}

func TestArchiveOutlivesItsClusterAndRegistry(t *testing.T) {
	t.Parallel()
	old := worldOn(t, testenv.FakeKafka(t))
	old.kafka.create(old.source, 2)
	key := old.registry.register(old.source+"-key", `"string"`)
	old.registry.register("money", avroRecord("Money", avroField("cents", `"long"`)))
	invoice := old.registry.register(old.source+"-value", avroRecord("Invoice", avroField("due", `"Money"`)),
		sr.SchemaReference{Name: "Money", Subject: "money", Version: 1})
	due := fields{"due": fields{"cents": 1999}}
	sent := old.kafka.produce(old.source,
		record{Time: epoch, Key: key.encode("a"), Value: invoice.encode(due)},
		record{Time: epoch, Key: key.encode("a"), Partition: 1})
	old.archiveSource()
	old.kafka.Fake.Close()
	old.registry.Close()

	w := worldOn(t, servers.Kafka(t))
	w.source, w.archive, w.env["AWS_ENDPOINT_URL"] = old.source, old.archive, old.s3.Endpoint
	for _, name := range []string{"A", "B", "C"} { // the same ids mean something else here
		w.registry.register("unrelated-"+name, avroRecord(name))
	}
	w.forgetSource()
	w.wantRefusal(copyJob+" --archive $ARCHIVE --create", "missing-schema")
	w.run(copyJob + " --archive $ARCHIVE --create --register").wantDone(summary{Published: 2})

	newKey := w.registry.latest(w.target + "-key").encode("a")
	sent[0].Key, sent[1].Key, sent[0].Value = newKey, newKey, w.registry.latest(w.target+"-value").encode(due)
	w.wantTarget(sent)
}

func TestUpcastIntoASecondClusterUnderTheSameName(t *testing.T) {
	w := newFakeWorld(t)
	w.kafka.create(w.source, 2)
	w.target = w.source
	p := w.payments()
	sent := w.kafka.produce(w.source, p.records(10, 2)...)

	there, registry := connect(t, servers.Kafka(t)), newRegistry(t)
	there.create(w.target, 2)
	registry.SeedSchema("unrelated", 1, 70, sr.Schema{Schema: avroRecord("Other")})
	w.wantNoWrites(func() {
		w.run("replay plan.yaml --json --target-brokers", there.Broker, "--target-registry", registry.URL()).wantDone(summary{Published: 10})
	})
	w.kafka, w.registry = there, registry
	w.wantTarget(p.upcast(sent))
}

func TestEachRecordUsesItsOwnVersionOfAReference(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	name, age := avroField("name", `"string"`), `{"name":"age","type":"int","default":-1}`
	var versions []schema
	for i, customer := range []string{avroRecord("Customer", name), avroRecord("Customer", name, age)} {
		w.registry.register("customer", customer)
		versions = append(versions, w.registry.register(w.source+"-value", avroRecord("Order", avroField("c", `"Customer"`)),
			sr.SchemaReference{Name: "Customer", Subject: "customer", Version: i + 1}))
	}
	order := func(version int, name string, age int) []byte {
		return versions[version-1].encode(fields{"c": fields{"name": name, "age": age}})
	}
	w.kafka.produce(w.source, withValues(order(1, "a", 0), order(2, "b", 41), order(1, "c", 0))...)
	w.archiveSource()
	w.forgetSource()
	w.write("plan.yaml", strings.Replace(upcastPlan("{to: latest}"), "$SOURCE", "$SOURCE, archive: '$ARCHIVE'", 1))

	w.run("replay plan.yaml --json").wantDone(summary{Published: 3, Versions: map[string]int{"1": 2, "2": 1}})
	want := withValues(order(2, "a", -1), order(2, "b", 41), order(2, "c", -1))
	for i := range want {
		want[i].Offset = int64(i)
	}
	w.wantTarget(want)
}

func TestUndeclaredSafeStepsKeepValues(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	amount := avroField("amount", `{"type":"bytes","logicalType":"decimal","precision":20}`)
	v1 := w.registry.register(w.source+"-value", avroRecord("R", amount, avroField("n", `"int"`),
		avroField("status", `{"type":"enum","name":"S","symbols":["NEW","PAID","VOID"]}`)))
	v2 := w.registry.register(w.source+"-value", avroRecord("R",
		avroField("status", `{"type":"enum","name":"S","symbols":["UNKNOWN","PAID","NEW"],"default":"UNKNOWN"}`),
		avroField("n", `["null","long"]`), amount, `{"name":"note","type":"string","default":"none"}`))
	large := new(big.Rat).SetUint64(1 << 63)
	value := func(s schema, status string) []byte {
		return s.encode(fields{"amount": large, "n": -5, "status": status, "note": "none"})
	}
	sent := w.kafka.produce(w.source, withValues(value(v1, "VOID"), value(v1, "NEW"))...)
	w.write("plan.yaml", upcastPlan("{to: 2}"))

	w.run("replay plan.yaml --json").wantDone(summary{Published: 2})
	sent[0].Value, sent[1].Value = value(v2, "UNKNOWN"), value(v2, "NEW")
	w.wantTarget(sent)
}

func TestJumpWithinAndRepair(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	cart := func(total string, item ...string) schema {
		return w.registry.register(w.source+"-value", avroRecord("Cart", avroField(total, `"long"`),
			avroField("items", `{"type":"array","items":`+avroRecord("Item", item...)+`}`)))
	}
	sku, fax := avroField("sku", `"string"`), avroField("fax", `"string"`)
	v1, v2, v3 := cart("sum", sku, fax), cart("total", sku, fax), cart("total", sku)
	value := func(s schema, total int, sku string) []byte {
		return s.encode(fields{"sum": total, "total": total, "items": []fields{{"sku": sku, "fax": "-"}, {"sku": "Z", "fax": "-"}}})
	}
	sent := w.kafka.produce(w.source, withValues(value(v1, 5, "a"), value(v2, 700, "b"), value(v2, 900, "c"))...)
	w.write("plan.yaml", upcastPlan(`
  to: 3
  repairs:
    - {name: cents-twice, version: 2, when: record.offset == 1, set: {total: event.total / 100}}
  migrations:
    - {from: 1, to: 3, rename: {sum: total}, within: {Item: {set: {sku: self.sku.upperAscii()}, drop: [fax]}}}
    - {from: 2, to: 3, within: {Item: {drop: [fax]}}}`))

	w.run("replay plan.yaml --json").wantDone(summary{Published: 3})
	want := slices.Clone(sent)
	want[0].Value, want[1].Value, want[2].Value = value(v3, 5, "A"), value(v3, 7, "b"), value(v3, 900, "c")
	compare(t, w.kafka.read(w.target), want, func(got, want record) bool {
		return got.withoutProvenance().same(want) && (got.header("reprise.repairs") == "cents-twice") == (want.Offset == 1)
	})
}
