package archive

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
)

const noGrace = -1

func (w *world) compact(o CompactOptions) CompactReport {
	w.Helper()
	reports, err := w.open().Compact(w.Context(), o)
	if err != nil {
		w.Fatal(err)
	}
	return reports[0]
}

// sound is verify, and also has the archive check itself.
func (w *world) sound() {
	w.Helper()
	w.verify()
	if reports, err := w.open().Verify(w.Context(), VerifyOptions{}); err != nil {
		w.Fatalf("%v: %+v", err, reports)
	}
}

// stored returns the table's objects that match, whether or not its log lists them.
func (w *world) stored(pattern string) []string {
	return must(filepath.Glob(filepath.Join(w.dir, topic, "1", pattern)))
}

func hasEffect(op string) bool { return op == "create" || op == "put" || op == "delete" }

// readOnly opens the archive on a store that fails the test if it is changed.
func (w *world) readOnly() *Archive {
	return w.spied(func(op, key string, _ int64, do func() error) error {
		if hasEffect(op) {
			w.Errorf("%s %s", op, key)
		}
		return do()
	})
}

// labels returns the derived columns of partition 0, which only other engines read.
func (w *world) labels() (all []string) {
	t := w.table()
	for _, f := range t.snapshot.Files[0] {
		check(t.objects.Scan(w.Context(), f, func(_ []Record, labels []datafile.Label) error {
			for _, l := range labels {
				all = append(all, fmt.Sprintf("%s/%s/%d", l.KeyID, l.ValueID, l.Version))
			}
			return nil
		}))
	}
	return all
}

func TestCompactChangesNoRecord(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	for i := range 3 {
		id := w.register("orders-value", avro("Order", fmt.Sprint("f", i, ":string")))
		w.produce(0, append(awkward(), Record{Key: framed(id, "k"), Value: framed(id, "v"), Timestamp: epoch})...)
		w.fill(1, 2)
		w.run()
	}
	before, labels := w.table().Summary(), w.labels()
	planned := must(w.readOnly().Compact(t.Context(), CompactOptions{DryRun: true}))[0]
	same(t, "planned files", []int64{planned.Merged, planned.Into}, []int64{6, 2})

	done := w.compact(CompactOptions{})
	same(t, "clean-up", done.CleanUp, CleanUp{Waiting: 6, WaitingBytes: before.Bytes})
	done.CleanUp = planned.CleanUp
	same(t, "report", done, planned)
	w.sound()
	after := w.table().Summary()
	before.Files, before.Bytes = 2, after.Bytes
	same(t, "summary", after, before)
	same(t, "derived columns", w.labels(), labels)
	same(t, "the last of them", labels[len(labels)-1], "3/3/3")

	entries := w.deltaLog().Entries()
	same(t, "files merged again", w.compact(CompactOptions{}).Merged, 0)
	same(t, "entries", w.deltaLog().Entries(), entries)
	same(t, "files deleted", w.compact(CompactOptions{Grace: noGrace}).CleanUp.Deleted, 6)
	same(t, "stored files", len(w.stored("data/*/*")), 2)
	same(t, "removes that the log still holds", len(w.deltaLog().Removed), 0)
	w.fill(0, 1)
	w.run()
	w.sound()
}

func TestFilesOfManyRowGroupsAreMergedWithinTheBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.smallFiles()
	w.bulk(9000)
	w.run()
	const memory = 24 << 20
	w.compact(CompactOptions{Scope: Scope{Memory: memory}})
	files := w.table().snapshot.Files[0]
	if len(files) != 2 || files[0].Size > memory/4 || files[0].Size < 5<<20 {
		t.Fatalf("got %d files, the first of %d bytes", len(files), files[0].Size)
	}
	w.sound()
	w.edit(w.table().objects.URL(files[0]), func(b []byte) []byte { b[len(b)*9/10]++; return b })
	_, err := w.open().Verify(t.Context(), VerifyOptions{})
	wantError(t, err, fault.ErrHistory)
}

func TestCompactMergesNothingAcrossAChangeOfMeaningOrAGap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	twice := func() {
		for range 2 {
			w.produce(0, Record{Value: framed(1, "a"), Timestamp: epoch})
			_, _ = w.tryRun() // one of them reports the gap
		}
	}
	w.options.Registry = ""
	twice()
	w.options.Registry = w.registry.URL()
	twice() // the id is unknown
	w.register("orders-value", `"int"`)
	twice()
	w.registry = srfake.New()
	defer w.registry.Close()
	w.options.Registry, w.options.Allow = w.registry.URL(), []string{"ids-changed"}
	w.register("orders-value", `"string"`)
	twice()
	w.send(w.client, 0, Record{})
	check(w.cluster.DeleteRecords(topic, 0, 9))
	twice()

	report := w.compact(CompactOptions{})
	same(t, "files", []int64{report.Merged, report.Into}, []int64{10, 5})
	same(t, "gaps", w.table().Summary().Gaps, []Gap{{From: 8, Until: 9}})
	w.sound()
}

func TestMergedFileNamesNoMoreIDsThanAnyOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.options.Registry = ""
	for file := range 2 {
		records := make([]Record, 70)
		for i := range records {
			records[i] = Record{Key: framed(file*60+i, ""), Timestamp: epoch}
		}
		w.produce(0, records...)
		w.run()
	}
	same(t, "merged", w.compact(CompactOptions{}).Merged, 2)
	keys := w.table().snapshot.Files[0][0].Keys
	same(t, "the last two counts", fmt.Sprint(keys[63:]), "[{63  2} {*  72}]")
	w.sound()
}

func TestCompactMergesAroundDamageAndDeletesNothingNearIt(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*world, string){
		"changed": func(w *world, path string) { w.edit(path, func(b []byte) []byte { b[0]++; return b }) },
		"missing": (*world).remove,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1)
			w.smallFiles()
			for range 5 {
				w.fill(0, 2)
			}
			w.run()
			path := w.stored("data/0/*")[2]
			body := must(os.ReadFile(path))
			spoil(w, path)
			reports, err := w.open().Compact(t.Context(), CompactOptions{Grace: noGrace})
			wantError(t, err, fault.ErrHistory)
			r := reports[0]
			same(t, "merged, into, deleted", []int64{r.Merged, r.Into, r.CleanUp.Deleted}, []int64{4, 2, 0})
			same(t, "damage", []string{r.Damage[0].Location}, []string{path})
			check(os.WriteFile(path, body, 0o600))
			w.sound()
		})
	}
}

// chilled is a store in which one file is in cold storage.
type chilled struct {
	store.Store
	name string
}

func (c chilled) Stat(ctx context.Context, key string) (store.Object, error) {
	object, err := c.Store.Stat(ctx, key)
	object.Cold = strings.HasSuffix(key, c.name)
	return object, err
}

func (c chilled) GetRange(ctx context.Context, key string, offset, size int64) ([]byte, error) {
	if strings.HasSuffix(key, c.name) {
		return nil, store.ErrCold
	}
	return c.Store.GetRange(ctx, key, offset, size)
}

func (w *world) chill(path string) *Archive {
	a := w.open()
	a.layout.Store = chilled{Store: a.layout.Store, name: filepath.Base(path)}
	return a
}

func TestCompactPassesOverAColdFile(t *testing.T) {
	t.Parallel()
	w := archived(t)
	r := must(w.chill(w.path("data/0/*")).Compact(t.Context(), CompactOptions{}))[0]
	same(t, "merged and cold", []int{int(r.Merged), len(r.Cold)}, []int{2, 1})
	w.sound()
}

func TestCleanUpDeletesOnlyWhatIsOldAndAccountedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.limits.Checkpoint = 1
	for range 4 {
		w.fill(0, 5)
		w.run()
	}
	const day = 24 * time.Hour
	root := filepath.Join(w.dir, topic, "1")
	age := func(path string, by time.Duration) { check(os.Chtimes(path, time.Time{}, time.Now().Add(-by))) }
	for _, path := range append(w.stored("*/*"), w.stored("data/0/*")...) {
		age(path, 30*day)
	}
	stays := map[string]bool{}
	for _, c := range []struct {
		key   string
		age   time.Duration
		stays bool
	}{
		{"data/0/00000000000000000005-abandoned.parquet", 2 * day, false},
		{"data/0/.tmp~abandoned", 2 * day, false},
		{"data/0/00000000000000000005-in-flight.parquet", time.Hour, true},
		{"data/0/.tmp~in-flight", time.Hour, true},
		{"data/0/00000000000000000020-only-copy.parquet", 30 * day, true},
		{"data/0/notes.txt", 30 * day, true},
		{"export.parquet", 30 * day, true},
	} {
		path := filepath.Join(root, c.key)
		check(os.WriteFile(path, nil, 0o600))
		age(path, c.age)
		stays[path] = c.stays
	}
	for _, path := range w.stored("data/0/*-*-*-*-*.parquet") {
		stays[path] = true // written long ago, but replaced only now
	}
	checkpoints := w.stored("_delta_log/*.checkpoint.parquet")
	for i, path := range checkpoints {
		stays[path] = i >= len(checkpoints)-2
	}
	planned := must(w.readOnly().Compact(t.Context(), CompactOptions{DryRun: true}))[0]
	same(t, "planned", planned.CleanUp.Deleted, int64(len(checkpoints)))
	same(t, "deleted", w.compact(CompactOptions{}).CleanUp.Deleted, planned.CleanUp.Deleted)
	for path, want := range stays {
		if _, err := fs.Stat(os.DirFS(filepath.Dir(path)), filepath.Base(path)); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
	w.sound()
}
