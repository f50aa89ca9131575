package archive

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/archive/internal/archiver"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

const (
	topic = "orders"
	epoch = 1_790_000_000_000 // a time in 2026
)

// A world is a broker with one topic, a registry, an archive on disk, and the
// records that the archive ought to hold.
type world struct {
	testing.TB
	cluster  *kfake.Cluster
	client   *kgo.Client
	admin    *kadm.Client
	registry *srfake.Registry

	dir     string
	scratch string // see restart
	options RunOptions
	limits  archiver.Limits
	log     bytes.Buffer
	want    map[int32][]Record
}

func newWorld(tb testing.TB, partitions int32) *world {
	tb.Helper()
	w := &world{TB: tb, registry: srfake.New(), dir: tb.TempDir(), limits: archiver.LimitsFor(defaultMemory), want: map[int32][]Record{}}
	tb.Cleanup(w.registry.Close)
	w.cluster = must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic)))
	tb.Cleanup(w.cluster.Close)
	w.client = w.newClient()
	w.admin = kadm.NewClient(w.client)
	w.options = RunOptions{
		Brokers:  w.cluster.ListenAddrs(),
		Registry: w.registry.URL(),
		Topics:   []string{topic},
		Log:      slog.New(slog.NewTextHandler(&w.log, nil)),
	}
	return w
}

// must is for the steps that a test is not about.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (w *world) newClient(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(w.cluster.ListenAddrs()...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(256<<10))...))
	w.Cleanup(client.Close)
	return client
}

// smallFiles makes a file and a commit of each produced batch.
func (w *world) smallFiles() {
	w.limits.FetchBytes, w.limits.FileAge, w.limits.CommitEvery = 1, 0, 0
}

// send produces records, as one batch if they fit, and returns them as Kafka has them.
func (w *world) send(client *kgo.Client, partition int32, records ...Record) []Record {
	sent := make([]*kgo.Record, len(records))
	for i, r := range records {
		sent[i] = &kgo.Record{Topic: topic, Partition: partition, Key: r.Key, Value: r.Value, Timestamp: time.UnixMilli(r.Timestamp)}
		for _, h := range r.Headers {
			sent[i].Headers = append(sent[i].Headers, kgo.RecordHeader(h))
		}
	}
	check(client.ProduceSync(w.Context(), sent...).FirstErr())
	for i := range records {
		records[i].Partition, records[i].Offset = partition, sent[i].Offset
	}
	return records
}

func (w *world) produce(partition int32, records ...Record) {
	w.want[partition] = append(w.want[partition], w.send(w.client, partition, records...)...)
}

// fill produces n distinct records, a second apart.
func (w *world) fill(partition int32, n int) {
	records := make([]Record, n)
	for i := range records {
		serial := len(w.want[partition]) + i
		records[i] = Record{Key: fmt.Append(nil, "k", serial), Value: fmt.Append(nil, "v", partition, "-", serial), Timestamp: epoch + 1000*int64(serial)}
	}
	w.produce(partition, records...)
}

// register adds a version to a subject, and returns its id.
func (w *world) register(subject, text string, references ...sr.SchemaReference) int {
	id, _, err := w.registry.RegisterSchema(subject, sr.Schema{Schema: text, References: references})
	check(err)
	return id
}

func avro(name string, fields ...string) string {
	for i, field := range fields {
		name, kind, _ := strings.Cut(field, ":")
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%q}`, name, kind)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func framed(id int, body string) []byte {
	return append(framing.Number(int32(id)).Append(nil), body...)
}

func (w *world) open() *Archive { return must(Open(w.Context(), w.dir)) }

// spied opens the archive on a store whose operations go through around.
func (w *world) spied(around spyFunc) *Archive {
	a := w.open()
	a.layout.Store = spy{Store: a.layout.Store, around: around}
	return a
}

func (w *world) runOn(a *Archive) ([]RunReport, error) {
	return a.run(w.Context(), w.options, w.limits)
}

func (w *world) tryRun() ([]RunReport, error) { return w.runOn(w.open()) }

func (w *world) run() RunReport {
	w.Helper()
	reports, err := w.tryRun()
	if err != nil {
		w.Fatal(err)
	}
	return reports[0]
}

func (w *world) table() *Table {
	w.Helper()
	t, err := w.open().Table(w.Context(), topic)
	if err != nil {
		w.Fatal(err)
	}
	return t
}

// readAll reads a range to its end or to its first error.
func readAll(ctx context.Context, t *Table, partition int32, offsets, times Range) (records []Record, err error) {
	for !offsets.Empty() {
		batch, err := t.Read(ctx, partition, offsets, times)
		if err != nil {
			return records, err
		}
		if batch.Next <= offsets.From || batch.Next > offsets.Until {
			return records, fmt.Errorf("reading %v goes on at %d", offsets, batch.Next)
		}
		records, offsets.From = append(records, batch.Records...), batch.Next
	}
	return records, nil
}

// verify compares the whole archive with what was produced.
func (w *world) verify() {
	w.Helper()
	t, total := w.table(), 0
	for p, want := range w.want {
		got, err := readAll(w.Context(), t, p, t.Offsets(p), record.All())
		if err != nil {
			w.Fatal(err)
		}
		sameRecords(w, got, want)
		total += len(want)
	}
	same(w, "records in the summary", t.Summary().Records, int64(total))
}

func sameRecords(tb testing.TB, got, want []Record) {
	tb.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			tb.Fatalf("record %d:\n got %#v\nwant %#v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		tb.Fatalf("got %d records, want %d", len(got), len(want))
	}
}

func same[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// A spyFunc is given each operation on a store, and calls do for it to take effect.
type spyFunc func(op, key string, size int64, do func() error) error

type spy struct {
	store.Store
	around spyFunc
}

func (s spy) Get(ctx context.Context, key string) (body []byte, err error) {
	err = s.around("get", key, 0, func() (err error) { body, err = s.Store.Get(ctx, key); return err })
	return body, err
}

func (s spy) GetRange(ctx context.Context, key string, offset, size int64) (body []byte, err error) {
	err = s.around("range", key, size, func() (err error) { body, err = s.Store.GetRange(ctx, key, offset, size); return err })
	return body, err
}

func (s spy) Create(ctx context.Context, key string, body []byte) error {
	return s.around("create", key, int64(len(body)), func() error { return s.Store.Create(ctx, key, body) })
}

func (s spy) Put(ctx context.Context, key string, body []byte) error {
	return s.around("put", key, int64(len(body)), func() error { return s.Store.Put(ctx, key, body) })
}

func (s spy) List(ctx context.Context, dir, after string) iter.Seq2[string, error] {
	if err := s.around("list", dir, 0, func() error { return nil }); err != nil {
		return func(yield func(string, error) bool) { yield("", err) }
	}
	return s.Store.List(ctx, dir, after)
}

func (s spy) Stat(ctx context.Context, key string) (object store.Object, err error) {
	err = s.around("stat", key, 0, func() (err error) { object, err = s.Store.Stat(ctx, key); return err })
	return object, err
}

func (s spy) Delete(ctx context.Context, key string) error {
	return s.around("delete", key, 0, func() error { return s.Store.Delete(ctx, key) })
}

func (s spy) Walk(ctx context.Context, dir string) iter.Seq2[store.Object, error] {
	if err := s.around("walk", dir, 0, func() error { return nil }); err != nil {
		return func(yield func(store.Object, error) bool) { yield(store.Object{}, err) }
	}
	return s.Store.Walk(ctx, dir)
}

func isUpload(op, key string) bool { return op == "create" && strings.Contains(key, "/data/") }

func isCommit(op, key string) bool {
	return op == "create" && strings.Contains(key, "/_delta_log/") && strings.HasSuffix(key, ".json")
}
