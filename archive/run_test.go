package archive

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// wantError checks an error's kind, unless that is nil, and its words.
func wantError(tb testing.TB, err, kind error, words ...string) {
	tb.Helper()
	if err == nil || (kind != nil && !errors.Is(err, kind)) {
		tb.Fatalf("got error %v, want one of kind %v", err, kind)
	}
	for _, word := range words {
		if text := err.Error() + "\n" + fault.Hint(err); !strings.Contains(text, word) {
			tb.Errorf("the error does not say %q:\n%s", word, text)
		}
	}
}

// awkward returns the records that tools of this kind are known to change.
func awkward() []Record {
	shapes := [][]byte{nil, {}, []byte("x")}
	var records []Record
	for i := range 9 {
		records = append(records, Record{Key: shapes[i%3], Value: shapes[i/3], Timestamp: epoch + int64(i)})
	}
	return append(records,
		Record{Value: []byte("null and empty"), Timestamp: epoch, Headers: []record.Header{{Key: "a"}, {Key: "b", Value: []byte{}}, {Value: []byte("x")}}},
		Record{Value: []byte("repeats"), Timestamp: epoch, Headers: []record.Header{{Key: "t", Value: []byte("1")}, {Key: "u", Value: []byte("2")}, {Key: "t", Value: []byte("3")}}},
		Record{Value: []byte("not UTF-8"), Timestamp: epoch, Headers: []record.Header{{Key: "\xff\xfek", Value: []byte("\xff")}, {Key: "é"}}},
		Record{Value: []byte("1970"), Timestamp: 0},
		Record{Value: []byte("no time"), Timestamp: -1},
	)
}

func TestRoundTripIsExact(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	for range 20 {
		w.produce(0, awkward()...)
	}
	w.fill(1, 300)
	report := w.run()
	w.verify()

	s := w.table().Summary()
	same(t, "report", report, RunReport{Topic: topic, Location: filepath.Join(w.dir, topic, "1"), Records: 580, Bytes: s.Bytes, Files: 2, Gaps: []Gap{}})
	same(t, "oldest and newest", []int64{s.Oldest.UnixMilli(), s.Newest.UnixMilli()}, []int64{0, epoch + 299_000})
	f := w.table().Files(0, record.All())[0]
	same(t, "null keys", f.NullKeys, 160)
	same(t, "tombstones in the log", w.table().snapshot.Files[0][0].Tombstones, 60)
	same(t, "times", f.Times, Range{From: -1, Until: epoch + 9})
	same(t, "warnings", w.log.String(), "")
}

func TestNextRunContinuesAndAnIdleOneWritesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	w.register("orders-value", avro("Order", "id:string"))
	for p := range int32(3) {
		w.fill(p, 10)
	}
	w.run()
	before := w.table()
	w.fill(0, 5)
	same(t, "records of the second run", w.run().Records, 5)
	w.verify()
	same(t, "an open table's offsets", before.Offsets(0), Range{Until: 10})

	reports := must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if (op == "create" || op == "put") && strings.HasPrefix(key, topic) {
			t.Errorf("an idle run wrote %s", key)
		}
		return do()
	})))
	same(t, "records of an idle run", reports[0].Records, 0)
}

func TestEmptyAndAddedPartitionsAndSettingsAreRemembered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 6)
	w.fill(0, 3)
	w.fill(3, 3)
	w.run()
	same(t, "partitions", w.table().Summary().Partitions, 6)

	must(w.admin.UpdatePartitions(t.Context(), 8, topic))
	must(w.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("1234567")}}, topic))
	w.run()
	table := w.table()
	same(t, "partitions", table.Summary().Partitions, 8)
	same(t, "retention.ms", table.Settings()["retention.ms"], "1234567")
	same(t, "cleanup.policy", table.Settings()["cleanup.policy"], "delete")
	same(t, "cluster", table.Cluster(), must(w.admin.BrokerMetadata(t.Context())).Cluster)

	w.client = w.newClient()
	w.fill(7, 2)
	w.run()
	w.verify()
}

func TestOnlyCommittedRecordsAreArchived(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	producer := w.newClient(kgo.TransactionalID("t"))
	begin := func(value string) []Record {
		check(producer.BeginTransaction())
		return w.send(producer, 0, Record{Value: []byte(value), Timestamp: epoch})
	}
	w.want[0] = begin("committed")
	check(producer.EndTransaction(t.Context(), kgo.TryCommit))
	begin("open, then aborted")
	w.run()
	same(t, "offsets while a transaction is open", w.table().Offsets(0), Range{Until: 2})

	check(producer.EndTransaction(t.Context(), kgo.TryAbort))
	w.run()
	same(t, "offsets after a range with no records", w.table().Offsets(0), Range{Until: 4})
	same(t, "files with records", len(w.table().Files(0, record.All())), 1)

	// Retention takes only what is accounted for.
	check(w.cluster.DeleteRecords(topic, 0, 4))
	w.fill(0, 1)
	w.run()
	w.verify()
}

func TestCompactionHolesAreNotGaps(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	must(w.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}, {Name: "retention.ms", Value: new("-1")}}, topic))
	for _, key := range "abcccccccc" {
		w.produce(0, Record{Key: []byte{byte(key)}, Value: []byte("v"), Timestamp: epoch})
	}
	w.produce(0, Record{Key: []byte("d"), Value: []byte("in the active segment"), Timestamp: epoch})
	w.cluster.Compact()
	w.want[0] = slices.Delete(w.want[0], 2, 9)
	w.run()
	w.verify()
	same(t, "gaps", w.table().Summary().Gaps, []Gap{})
	sameRecords(t, must(readAll(t.Context(), w.table(), 0, Range{Until: 5}, record.All())), w.want[0][:2])
}

func TestRetentionLeavesAGapThatIsReportedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 10)
	w.run()
	w.fill(0, 20)
	check(w.cluster.DeleteRecords(topic, 0, 20))
	w.want[0] = slices.Delete(w.want[0], 10, 20)

	reports, err := w.tryRun()
	wantError(t, err, fault.ErrHistory, "orders/0", "offsets 10..20", "retention")
	gaps := []Gap{{From: 10, Until: 20}}
	same(t, "the run's gaps", reports[0].Gaps, gaps)
	same(t, "the run's records", reports[0].Records, 10)
	same(t, "the next run's gaps", w.run().Gaps, []Gap{})
	same(t, "the table's gaps", w.table().Summary().Gaps, gaps)
	w.verify()
}

func TestFirstRunStartsWhereTheLogDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 10)
	check(w.cluster.DeleteRecords(topic, 0, 4))
	// Retention goes on while the table is being created.
	var once sync.Once
	must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isCommit(op, key) {
			once.Do(func() { check(w.cluster.DeleteRecords(topic, 0, 6)) })
		}
		return do()
	})))
	w.want[0] = w.want[0][6:]
	w.verify()
	same(t, "offsets", w.table().Offsets(0), Range{From: 6, Until: 10})
	same(t, "warnings", strings.Count(w.log.String(), "the table starts later"), 1)
	same(t, "gaps", w.table().Summary().Gaps, []Gap{})
}

func TestRecreatedTopicStartsANewTable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 10)
	first, old := w.run().Location, w.want[0]

	check(w.cluster.DeleteTopic(topic))
	check(w.cluster.CreateTopic(topic, 2, nil))
	w.client, w.want = w.newClient(), map[int32][]Record{}
	w.produce(0, Record{Value: []byte("new life"), Timestamp: epoch})
	second := w.run().Location
	w.verify()
	w.run()
	same(t, "warnings", strings.Count(w.log.String(), "starts a new table"), 1)

	list := must(w.open().List(t.Context()))
	same(t, "locations", []string{list[0].Location, list[1].Location}, []string{first, second})

	alone := must(Open(t.Context(), first))
	same(t, "the old table alone", must(alone.List(t.Context())), list[:1])
	table := must(alone.Table(t.Context(), topic))
	sameRecords(t, must(readAll(t.Context(), table, 0, table.Offsets(0), record.All())), old)
	_, err := alone.Table(t.Context(), "other")
	wantError(t, err, ErrNoTable)
	_, err = w.runOn(alone)
	wantError(t, err, fault.ErrRefused, "earlier life")
}

func TestNewestTableOfATopicIDIsTheOneThatGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 3)
	second := filepath.Join(w.dir, topic, "2")
	check(os.CopyFS(second, os.DirFS(w.run().Location)))
	w.fill(0, 3)
	same(t, "location", w.run().Location, second)
	w.verify()
}

func TestOneFailingTopicDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 3)
	check(w.cluster.CreateTopic("_delta_log", 1, nil))
	w.options.Topics = []string{topic, "missing", "_delta_log", topic}
	reports, err := w.tryRun()
	wantError(t, err, fault.ErrRefused, "topic missing")
	same(t, "reported topics", []string{reports[0].Topic, reports[1].Topic}, []string{"_delta_log", topic})
	same(t, "tables", len(must(w.open().List(t.Context()))), 2)
	w.verify()
}

func TestRefusalsAndReadsWriteNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.dir = filepath.Join(w.dir, "archive")
	for name, spoil := range map[string]func(*RunOptions){
		"no topic":      func(o *RunOptions) { o.Topics = nil },
		"missing topic": func(o *RunOptions) { o.Topics = []string{"missing"} },
		"a path":        func(o *RunOptions) { o.Topics = []string{topic, "../x"} },
		"no broker":     func(o *RunOptions) { o.Brokers = nil },
		"bad registry":  func(o *RunOptions) { o.Registry = "registry:8081" },
		"bad memory":    func(o *RunOptions) { o.Memory = math.MinInt64 },
	} {
		o := w.options
		spoil(&o)
		if _, err := w.open().Run(t.Context(), o); !errors.Is(err, fault.ErrRefused) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	_, err := w.open().Table(t.Context(), topic)
	wantError(t, err, ErrNoTable, w.dir)
	_, err = w.open().List(t.Context(), topic)
	wantError(t, err, ErrNoTable)
	_, err = w.open().Table(t.Context(), "..")
	wantError(t, err, fault.ErrRefused)
	same(t, "an empty list", string(must(json.Marshal(must(w.open().List(t.Context()))))), "[]")
	if _, err := os.Stat(w.dir); !os.IsNotExist(err) {
		t.Errorf("the archive was created: %v", err)
	}
}

func TestProgressRisesToTheTotal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 4)
	for p := range int32(4) {
		w.fill(p, 25)
	}
	var seen []Progress
	w.options.Progress = func(p Progress) { seen = append(seen, p) }
	w.run()
	same(t, "first and last", []Progress{seen[0], seen[len(seen)-1]}, []Progress{{topic, 0, 100}, {topic, 100, 100}})
}
