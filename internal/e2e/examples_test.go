package e2e

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/reprise-stream/reprise/plans"
)

const exampleJob = "replay plan.yaml --topic $SOURCE --to $TARGET --name $JOB --json"

// useExample copies a folder of plans/ to the working directory, and returns what reads its files.
func (w *world) useExample(name string) func(file string) string {
	folder, err := fs.Sub(plans.FS, name)
	must(w.t, err)
	must(w.t, os.CopyFS(w.dir, folder))
	return func(file string) string {
		text, err := os.ReadFile(filepath.Join(w.dir, file))
		must(w.t, err)
		return string(text)
	}
}

// registerAs registers a schema that is not Avro, and returns its id.
func (r *registry) registerAs(kind sr.SchemaType, subject, text string, references ...sr.SchemaReference) int {
	r.t.Helper()
	id, _, err := r.RegisterSchema(subject, sr.Schema{Type: kind, Schema: text, References: references})
	must(r.t, err)
	return id
}

func (r *registry) latestID(subject string) int {
	r.t.Helper()
	found, err := r.client.SchemaByVersion(r.t.Context(), subject, -1)
	must(r.t, err)
	return found.ID
}

func withTexts(values ...string) []record {
	records := numbered(0, len(values), 1)
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	return records
}

// changedTo returns records with other values, in turn.
func changedTo(records []record, values ...[]byte) []record {
	records = slices.Clone(records[:len(values)])
	for i, value := range values {
		records[i].Value = value
	}
	return records
}

// protoField encodes a field of text or of a message.
func protoField[T string | []byte](number protowire.Number, content T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), []byte(content))
}

func protoNumber(number protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), n)
}

func TestExampleOfPlainJSON(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.useExample("pageviews")
	delete(w.env, "REPRISE_REGISTRY")
	const at = `"url":"https://example.com/","at":"2026-12-01T14:05:00Z"`
	sent := w.kafka.produce(w.source, withTexts(
		`{"$schema":"/pageview/1.0.0",`+at+`,"user":null,"seconds":1.5,"extra":12345678901234567890.10}`,
		`{"$schema":"/pageview/1.0.0",`+at+`}`,
		`{ "$schema": "/pageview/2.0.0", `+at+`, "dwell_ms": 1e3 }`,
		`{"$schema":"/pageview/1.0.0",`+at+`,"seconds":-1}`,
		`{"$schema":"/pageview/0.9.0",`+at+`}`,
		`{"$schema":"/pageview/1.0.0",`,
	)...)
	w.run(exampleJob + " --rejects $REJECTS --max-rejects 3").wantDone(summary{
		Published: 3, Rejected: 3, Reasons: map[string]int{"schema": 1, "unknown_schema": 1, "decode": 1}, Versions: map[string]int{"1.0.0": 3, "2.0.0": 1},
	})
	got := w.kafka.read(w.target)
	wantJSON(t, got[0].Value, `{"$schema":"/pageview/2.0.0",`+at+`,"visitor_id":null,"dwell_ms":1500,"extra":12345678901234567890.10}`)
	wantJSON(t, got[1].Value, `{"$schema":"/pageview/2.0.0",`+at+`}`)
	w.wantTarget(changedTo(sent, got[0].Value, got[1].Value, sent[2].Value))
}

// wantJSON compares members in any order, and numbers by their digits.
func wantJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b map[string]json.RawMessage
	must(t, errors.Join(json.Unmarshal(got, &a), json.Unmarshal([]byte(want), &b)))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestExampleOfProtobuf(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.createTopics(1)
		file := w.useExample("shipments")
		v1 := w.registry.registerAs(sr.TypeProtobuf, w.source+"-value", file("shipment-v1.proto"))
		v2 := w.registry.registerAs(sr.TypeProtobuf, w.source+"-value", file("shipment-v2.proto"))
		id, label, unknown := protoField(1, "s-1"), protoField(4, slices.Concat(protoField(1, "k"), protoField(2, "v"))), protoNumber(99, 7)
		weight := binary.LittleEndian.AppendUint64(protowire.AppendTag(nil, 2, protowire.Fixed64Type), math.Float64bits(1.25))
		first, second := []byte{0}, []byte{2, 2}
		sent, flags := w.feed(via, withValues(
			slices.Concat(frame(v1), first, id, weight, protoField(3, "post"), label, unknown),
			slices.Concat(frame(v2), second), // an empty message, and no tombstone
			nil,
		))
		w.run(exampleJob + flags).wantDone(summary{Published: 3, Versions: map[string]int{"1": 1, "2": 1}})
		head := slices.Concat(frame(w.registry.latestID(w.target+"-value")), second)
		w.wantTarget(changedTo(sent, slices.Concat(head, id, label, protoNumber(5, 1250), protoField(6, protoField(1, "POST")), unknown), head, nil))
	})
}

func TestExampleOfDebezium(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	file := w.useExample("customers-cdc")
	v1 := w.registry.register(w.source+"-value", file("envelope-v1.avsc"))
	v2 := w.registry.register(w.source+"-value", file("envelope-v2.avsc"))
	changes := func(s schema, column string) [][]byte {
		row := func(address string) fields { return fields{"id": 7, column: address, "created_at": 1} }
		return [][]byte{
			s.encode(fields{"op": "c", "after": row("a@example.com")}),
			s.encode(fields{"op": "u", "before": row("a@example.com"), "after": row("b@example.com")}),
			s.encode(fields{"op": "d", "before": row("b@example.com")}),
			nil,
		}
	}
	sent := w.kafka.produce(w.source, withValues(changes(v1, "mail")...)...)
	w.run(exampleJob).wantDone(summary{Published: 4})
	w.wantTarget(changedTo(sent, changes(v2, "email")...))
}

func TestExampleOfSeveralEventTypes(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	file := w.useExample("accounts")
	opened1, opened2 := w.registry.register("bank.Opened", file("opened-v1.avsc")), w.registry.register("bank.Opened", file("opened-v2.avsc"))
	paid1, paid2 := w.registry.register("bank.Deposited", file("deposited-v1.avsc")), w.registry.register("bank.Deposited", file("deposited-v2.avsc"))
	closed := w.registry.register("bank.Closed", file("closed-v1.avsc")).encode(fields{"account": "a"})
	sent := w.kafka.produce(w.source, withValues(
		opened1.encode(fields{"account": "a", "holder": "h"}), paid1.encode(fields{"account": "a", "euros": 2}),
		paid2.encode(fields{"account": "a", "cents": 5}), closed, paid1.encode(fields{"account": "a", "euros": 0}), []byte("of no type"),
	)...)
	const job = exampleJob + " --rejects $REJECTS --max-rejects 2"
	reasons := map[string]int{"rule:positive": 1, "decode": 1}

	// where may read a field that only some types have.
	w.run(job+" --dry-run --where", "record.type != 'bank.Deposited' || event.cents != 5").wantDone(summary{DryRun: true, Published: 3, Filtered: 1, Rejected: 2, Reasons: reasons})
	w.run(job+" --where", "event.cnts > 0").wantExit(2).wantMention("cnts")

	w.run(job).wantDone(summary{Published: 4, Rejected: 2, Reasons: reasons, Versions: map[string]int{"bank.Opened:1": 1, "bank.Deposited:1": 2, "bank.Deposited:2": 1}})
	w.wantTarget(changedTo(sent, opened2.encode(fields{"account": "a", "owner": "h"}), paid2.encode(fields{"account": "a", "cents": 200}), sent[2].Value, closed))
}
