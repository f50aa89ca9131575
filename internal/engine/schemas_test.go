package engine_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/internal/engine"
)

// In these schemas the byte 2n is the number n.
const (
	v1 = `{"type":"record","name":"E","namespace":"shop","fields":[{"name":"n","type":"long"}]}`
	v2 = `{"type":"record","name":"E","namespace":"shop","fields":[{"name":"n","type":"long"},{"name":"m","type":"long","default":5}]}`
	v3 = `{"type":"record","name":"E","namespace":"shop","fields":[{"name":"n","type":"long"},{"name":"m","type":"long","default":5},{"name":"k","type":"long","default":6}]}`
)

// seed registers versions of in-value under the ids 1, 2 and so on.
func (r *rig) seed(schemas ...string) {
	for i, text := range schemas {
		r.registry.SeedSchema("in-value", i+1, i+1, sr.Schema{Schema: text})
	}
}

// otherRegistry gives the target a registry in which ids up to 50 are taken.
func (r *rig) otherRegistry() *srfake.Registry {
	other := srfake.New()
	r.Cleanup(other.Close)
	other.SeedSchema("unrelated", 1, 1, sr.Schema{Schema: `"double"`})
	other.SeedSchema("unrelated", 2, 50, sr.Schema{Schema: `"float"`})
	r.options.Target.Registry = other.URL()
	return other
}

func (r *rig) wantValues(topic string, want ...[]byte) []*kgo.Record {
	r.Helper()
	records := r.read(topic)
	var got [][]byte
	for _, record := range records {
		got = append(got, record.Value)
	}
	if !slices.EqualFunc(got, want, func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }) {
		r.Fatalf("%s has the values %v, want %v", topic, got, want)
	}
	return records
}

func values(all ...[]byte) (records []*kgo.Record) {
	for _, v := range all {
		records = append(records, &kgo.Record{Value: v})
	}
	return records
}

const upcastPlan = "name: j\nsource: {topic: in}\ntarget: {topic: out, register: true}\nrejects: {topic: bad, max: 100%}\nupcast:\n"

func TestNumbersThatLookFramedAreLeftAlone(t *testing.T) {
	t.Parallel()
	for name, plan := range map[string]string{"live": copyPlan, "archived": archivePlan} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.seed(v1)
			other := r.otherRegistry()
			var in []*kgo.Record
			for i := range uint64(300) { // each reads as id 1, and some even decode
				in = append(in, &kgo.Record{Key: binary.BigEndian.AppendUint64(nil, 1<<24+i*55_555), Value: framed(1, 2)})
			}
			r.produce(in...)
			r.archive()
			r.run(plan, set("target.register", "true"))
			for i, record := range r.read("out") {
				if !bytes.Equal(record.Key, in[i].Key) || !bytes.Equal(record.Value, framed(51, 2)) {
					t.Fatalf("record %d has key %v and value %v", i, record.Key, record.Value)
				}
			}
			if other.SubjectExists("out-key") {
				t.Error("a schema was registered for the keys")
			}
		})
	}
}

func TestASchemaOfAnotherSubjectIsTranslatedIfItFits(t *testing.T) {
	r := newRig(t)
	r.registry.SeedSchema("shop.E", 1, 7, sr.Schema{Schema: v1})
	other := r.otherRegistry()
	r.produce(values(framed(7, 2), framed(7, 4))...)
	r.refused(copyPlan, "missing-schema")
	r.run(copyPlan, set("target.register", "true"), set("target.subject", "{topic}-{record}"))
	r.wantValues("out", framed(51, 2), framed(51, 4))
	if !other.SubjectExists("out-shop.E") {
		t.Error("the subject was not named for the record")
	}
}

func TestAnIDInAHeaderIsRewritten(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	r.produce(&kgo.Record{Value: []byte{2}, Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: framed(1)}}})
	r.run(upcastPlan + "  to: 2\n")
	if got := header(r.wantValues("out", []byte{2, 10})[0], "__value_schema_id"); !slices.Equal(got, []string{string(framed(2))}) {
		t.Errorf("the header is %q", got)
	}
}

func TestZeroIsAnIDLikeAnyOther(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.otherRegistry().SeedSchema("out-value", 1, 0, sr.Schema{Schema: v1})
	r.produce(values(framed(1, 2))...)
	r.run(copyPlan)
	r.wantValues("out", framed(0, 2))
}

func TestLatestIsPinnedAtTheFirstStart(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	r.produce(values(slices.Repeat([][]byte{framed(1, 2)}, 50)...)...)
	r.interrupt(upcastPlan + "  to: latest\n")
	r.registry.SeedSchema("in-value", 3, 3, sr.Schema{Schema: v3})
	r.run(upcastPlan + "  to: latest\n")
	r.wantValues("out", slices.Repeat([][]byte{framed(2, 2, 10)}, 50)...)
}

func TestARegistryThatChangedItsMindStopsTheJob(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	r.produce(values(slices.Repeat([][]byte{framed(1, 2)}, 50)...)...)
	r.interrupt(upcastPlan + "  to: 2\n")
	r.registry.Reset()
	r.seed(strings.Replace(v1, "long", "int", 1), v2)
	r.refused(upcastPlan+"  to: 2\n", "schema-changed", "schema-changed")
}

func TestAVersionMayComeFromAFile(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.write("next.avsc", v2+"\r\n")
	r.produce(values(framed(1, 2), nil, framed(9, 2), []byte("{}"), []byte{})...)
	report := r.run(upcastPlan + "  to: next\n  versions: {next: {file: next.avsc}}\n")
	r.wantValues("out", framed(2, 2, 10), nil)
	r.wantValues("bad", framed(9, 2), []byte("{}"), []byte{})
	if want := map[string]int64{"unknown_schema": 1, "decode": 2}; !maps.Equal(report.RejectedByReason, want) {
		t.Errorf("got %v, want %v", report.RejectedByReason, want)
	}
}

func TestARepairIsAppliedOnce(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.produce(&kgo.Record{Value: framed(1, 80), Headers: []kgo.RecordHeader{{Key: "reprise.repairs", Value: []byte("older")}}})
	plan := upcastPlan + "  subject: in-value\n  to: 1\n  repairs: [{name: halve, version: 1, set: {n: event.n / 2}}]\n"
	if report := r.run(plan); report.Repairs["halve"] != 1 {
		t.Errorf("repairs: %v", report.Repairs)
	}
	r.must(r.cluster.CreateTopic("again", partitions, nil))
	r.run(plan, set("name", "second"), set("source.topic", "out"), set("target.topic", "again"))
	if got := header(r.wantValues("again", framed(1, 40))[0], "reprise.repairs"); !slices.Equal(got, []string{"older,halve"}) {
		t.Errorf("reprise.repairs is %q", got)
	}
}

func TestWithoutAnUpcastEachVersionIsJudgedAsItIs(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	r.write("c.yaml", "rules:\n  - {name: small, check: event.n < 9}\n  - {name: odd, check: event.n % 2 == 1, severity: warn}\n")
	r.produce(values(framed(1, 2), framed(2, 4, 0), framed(2, 6, 0), framed(1, 20), nil)...)
	plan := copyPlan + "contract: c.yaml\nrejects: {topic: bad, max: 1}\n"

	_, err := r.try(plan, set("source.where", "event.m == 0"))
	if err == nil || !strings.Contains(err.Error(), "source.where: for version 1: ") {
		t.Fatalf("a field that version 1 lacks: %v", err)
	}
	report := r.run(plan, set("source.where", "event.n != 3"))
	r.wantValues("out", framed(1, 2), framed(2, 4, 0), nil)
	if report.Filtered != 1 || report.RejectedByReason["rule:small"] != 1 || report.WarningsByRule["odd"] != 1 {
		t.Errorf("%+v", report)
	}
}

func TestMistakesInAMigrationAndAContractHaveTheirLines(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	r.write("c.yaml", "rules:\n  - name: a\n    check: event.missing > 0\n")
	report, err := r.try(upcastPlan + "  to: 2\n  migrations:\n    - from: 1\n      to: 2\n      set:\n        m: event.nn\ncontract: c.yaml\n")
	if report.State != engine.Refused || !strings.Contains(err.Error(), "plan.yaml:11:9: ") || !strings.Contains(err.Error(), "c.yaml:3:5: ") {
		t.Error(err)
	}
}
