package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/testenv"
)

const restoreAll = "replay --archive $ARCHIVE --topic * --to {topic} --create --register --no-provenance --json"

// doomedWorld returns a world whose cluster can be lost.
func doomedWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, testenv.FakeKafka(t))
}

// disaster archives every topic, destroys the cluster and its registry, and returns
// a world that has only the archive.
func (w *world) disaster() *world {
	w.t.Helper()
	w.run("archive run --archive $ARCHIVE --topic *").wantExit(0)
	w.kafka.Fake.Close()
	w.registry.Close()
	after := worldOn(w.t, servers.Kafka(w.t))
	after.prefix, after.source, after.archive = w.prefix, w.source, w.archive
	after.s3, after.env["AWS_ENDPOINT_URL"] = w.s3, w.s3.Endpoint
	return after
}

// history describes a subject: each version's record name, in brackets if it is deleted.
func (r *registry) history(subject string) string {
	r.t.Helper()
	withDeleted := sr.WithParams(r.t.Context(), sr.ShowDeleted)
	all, err := r.client.SubjectVersions(withDeleted, subject)
	must(r.t, err)
	active, err := r.client.SubjectVersions(r.t.Context(), subject)
	must(r.t, err)
	var names []string
	for _, version := range all {
		found, err := r.client.SchemaByVersion(withDeleted, subject, version)
		must(r.t, err)
		_, name, _ := strings.Cut(found.Schema.Schema, `"name":"`)
		if name, _, _ = strings.Cut(name, `"`); !slices.Contains(active, version) {
			name = "[" + name + "]"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func (r *registry) version(subject string, version int) schema {
	r.t.Helper()
	found, err := r.client.SchemaByVersion(sr.WithParams(r.t.Context(), sr.ShowDeleted), subject, version)
	must(r.t, err)
	return r.byID(found.ID)
}

func TestRestoreAfterADisaster(t *testing.T) {
	old := doomedWorld(t)
	invoices, accounts, empty := old.prefix+".invoices", old.prefix+".accounts", old.prefix+".empty"
	old.kafka.create(invoices, 3, "max.message.bytes=2000000")
	old.kafka.create(accounts, 2, "cleanup.policy=compact", "min.compaction.lag.ms=86400000000")
	old.kafka.create(empty, 5)

	old.registry.register("money", avroRecord("Coins"))
	old.registry.register("money", avroRecord("Money", avroField("cents", `"long"`)))
	money, due := sr.SchemaReference{Name: "Money", Subject: "money", Version: 2}, avroField("due", `"Money"`)
	first := old.registry.register(invoices+"-value", avroRecord("First", due), money)
	second := old.registry.register(invoices+"-value", avroRecord("Second", due), money)
	old.registry.register(invoices+"-value", avroRecord("Unused"))
	must(t, old.registry.client.DeleteSchema(t.Context(), invoices+"-value", 2, sr.SoftDelete))
	must(t, old.registry.SetCompat(invoices+"-value", sr.CompatFullTransitive))
	key := old.registry.register(accounts+"-key", avroRecord("Key", avroField("id", `"string"`)))

	owed, alice := fields{"due": fields{"cents": 1999}}, fields{"id": "a"}
	sentInvoices := old.kafka.produce(invoices, // the newer version first
		record{Time: epoch, Value: second.encode(owed), Headers: []header{textHeader("trace", "1")}},
		record{Time: epoch + 1, Value: first.encode(owed), Partition: 2})
	sentAccounts := old.kafka.produce(accounts,
		record{Time: epoch, Key: key.encode(alice), Value: []byte("open"), Partition: 1},
		record{Time: epoch + 1, Key: key.encode(alice), Partition: 1})

	w := old.disaster()
	for _, name := range []string{"A", "B", "C"} { // the same ids mean something else here
		w.registry.register("unrelated-"+name, avroRecord(name))
	}
	w.wantNoWrites(func() { w.run(restoreAll + " --dry-run").wantDone(summary{DryRun: true, Published: 4}) })
	w.run(restoreAll).wantDone(summary{Published: 4})

	for subject, want := range map[string]string{"money": "Coins Money", invoices + "-value": "First [Second] Unused", accounts + "-key": "Key"} {
		if got := w.registry.history(subject); got != want {
			t.Errorf("subject %s has %q, want %q", subject, got, want)
		}
	}
	if level := w.registry.client.Compatibility(t.Context(), invoices+"-value")[0].Level; level != sr.CompatFullTransitive {
		t.Errorf("the subject's compatibility is %v", level)
	}
	sentInvoices[0].Value = w.registry.version(invoices+"-value", 2).encode(owed)
	sentInvoices[1].Value = w.registry.version(invoices+"-value", 1).encode(owed)
	newKey := w.registry.latest(accounts + "-key").encode(alice)
	sentAccounts[0].Key, sentAccounts[1].Key = newKey, newKey
	wantRecords(t, w.kafka.read(invoices), sentInvoices)
	wantRecords(t, w.kafka.read(accounts), sentAccounts)

	for topic, want := range map[string]int{invoices: 3, accounts: 2, empty: 5} {
		if got := len(w.kafka.offsets(w.kafka.admin.ListEndOffsets, topic)); got != want {
			t.Errorf("%s has %d partitions, want %d", topic, got, want)
		}
	}
	w.wantSettings(invoices, "max.message.bytes=2000000", "retention.ms=-1")
	w.wantSettings(accounts, "cleanup.policy=compact", "min.compaction.lag.ms=86400000000")

	w.wantNoWrites(func() {
		w.run(strings.TrimSuffix(restoreAll, " --json")).wantExit(0).wantMention(invoices, "already done")
	})
}

func (w *world) wantSettings(topic string, settings ...string) {
	w.t.Helper()
	for _, setting := range settings {
		key, want, _ := strings.Cut(setting, "=")
		eventually(w.t, topic+" has "+setting, func() bool { return w.kafka.setting(topic, key) == want })
	}
}

func TestRestoreIsKilledAndGoesOn(t *testing.T) {
	old := doomedWorld(t)
	topics := []string{old.prefix + ".a", old.prefix + ".b", old.prefix + ".c"}
	sizes := []int{100, 10_000, 100} // the second lasts until the kill
	for i, topic := range topics {
		old.kafka.create(topic, 2)
		old.kafka.produce(topic, numbered(0, sizes[i], 2)...)
	}
	w := old.disaster()
	p := w.start(restoreAll + " --rate 200/s")
	p.await("the second topic is under way", func() bool { return w.footprint()[topics[1]] > 0 })
	p.signal(syscall.SIGKILL).wait().wantExit(killed)

	w.run(restoreAll).wantDone(summary{Published: 10_200})
	for i, topic := range topics {
		wantRecords(t, w.kafka.read(topic), numbered(0, sizes[i], 2))
	}
}

func TestRestoreGoesOnWithAHalfRegisteredSubject(t *testing.T) {
	old := doomedWorld(t)
	old.kafka.create(old.source, 1)
	var last schema
	for _, name := range []string{"A", "B", "C"} {
		last = old.registry.register(old.source+"-value", avroRecord(name))
	}
	old.kafka.produce(old.source, record{Time: epoch, Value: last.encode(fields{})})

	w := old.disaster()
	var registrations atomic.Int32
	w.registry.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		refuse := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "-value/versions") && registrations.Add(1) > 1
		if refuse {
			rw.WriteHeader(http.StatusForbidden)
		}
		return refuse
	})
	if r := w.run(restoreAll); r.code == 0 || w.registry.history(w.source+"-value") != "A" {
		r.fatalf("want a failure after the first version")
	}
	w.registry.ClearInterceptors()
	w.run(restoreAll).wantDone(summary{Published: 1})
	if got := w.registry.history(w.source + "-value"); got != "A B C" {
		t.Errorf("the subject has %q", got)
	}
}

func TestRestoreOfExpiredRecordsIsRefusedForEveryTopicAtOnce(t *testing.T) {
	old := doomedWorld(t)
	fresh := old.prefix + ".fresh"
	old.kafka.create(fresh, 1)
	old.kafka.produce(fresh, numbered(0, 5, 1)...)
	old.kafka.create(old.source, 1, "retention.ms=604800000")
	// Kafka keeps an old record that follows a newer one, and so must a restore.
	sent := old.kafka.produce(old.source, slices.Concat(aged(numbered(0, 3, 1)), numbered(3, 5, 1), aged(numbered(5, 6, 1)))...)

	w := old.disaster()
	w.wantNoWrites(func() { w.run(restoreAll).wantFindings("retention").wantMention("--from retention", w.source) })
	w.run(restoreAll + " --from retention").wantDone(summary{Published: 8})
	wantRecords(t, w.kafka.read(w.source), sent[3:])
}

func TestRestoreKeepsTheTimesThatABrokerStamped(t *testing.T) {
	old := doomedWorld(t)
	old.kafka.create(old.source, 1, "message.timestamp.type=LogAppendTime")
	old.kafka.produce(old.source, numbered(0, 5, 1)...)
	stamped := old.kafka.read(old.source)

	w := old.disaster()
	w.run(restoreAll).wantDone(summary{Published: 5})
	wantRecords(t, w.kafka.read(w.source), stamped)
	w.wantSettings(w.source, "message.timestamp.type=LogAppendTime")
	w.run(restoreAll).wantDone(summary{Published: 5})
}

func TestGlobOverLiveTopicsLeavesOutItsOwnOutput(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{".a", ".b", ".private"} {
		w.kafka.create(w.prefix+name, 1)
		w.kafka.produce(w.prefix+name, numbered(0, 3, 1)...)
	}
	line := "replay --topic " + w.prefix + ".* --exclude *.private --to {topic}.copy --create --no-provenance --json"
	w.run(line).wantDone(summary{Published: 6})
	w.wantNoWrites(func() { w.run(line).wantDone(summary{Published: 6}) })
	wantRecords(t, w.kafka.read(w.prefix+".b.copy"), numbered(0, 3, 1))

	w.run("replay --topic " + w.prefix + ".* --to $TARGET").wantExit(2).wantMention("{topic}")
	w.run("replay --topic " + w.prefix + ".none.* --to {topic}.copy").wantExit(2).wantMention("no topic matches")
}
