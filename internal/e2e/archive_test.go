package e2e

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// A table is one entry of archive ls --json.
type table struct {
	Topic    string `json:"topic"`
	Location string `json:"location"`
	Records  int    `json:"records"`
	Gaps     []gap  `json:"gaps"`
}

// A gap is offsets that Kafka deleted before they were archived.
type gap struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	Until     int64 `json:"until"`
}

func (w *world) tables() []table {
	w.t.Helper()
	var listing struct {
		Topics []table `json:"topics"`
	}
	w.run("archive ls --archive $ARCHIVE --json").wantExit(0).decode(&listing)
	return listing.Topics
}

// wantArchived fails unless the archive is one table of the source, without gaps.
func (w *world) wantArchived(records int) table {
	w.t.Helper()
	tables := w.tables()
	if len(tables) != 1 || tables[0].Topic != w.source || tables[0].Records != records || tables[0].Gaps == nil || len(tables[0].Gaps) > 0 {
		w.t.Fatalf("the archive holds %+v, want %d records of %s and an empty list of gaps", tables, records, w.source)
	}
	return tables[0]
}

// wantRestorable fails unless the archive alone replays exactly want.
func (w *world) wantRestorable(partitions int32, want []record) {
	w.t.Helper()
	w.wantArchived(len(want))
	w.forgetSource()
	w.wantRange(partitions, "--archive $ARCHIVE", want)
}

// interceptS3 puts a proxy before the store. A request that handle declines goes through.
func (w *world) interceptS3(handle func(http.ResponseWriter, *http.Request) bool) {
	store, err := url.Parse(w.s3.Endpoint)
	must(w.t, err)
	proxy := httputil.NewSingleHostReverseProxy(store) // keeps the Host, which is signed
	proxy.ErrorHandler = func(rw http.ResponseWriter, _ *http.Request, _ error) { rw.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if !handle(rw, r) {
			proxy.ServeHTTP(rw, r)
		}
	}))
	w.t.Cleanup(server.Close)
	w.env["AWS_ENDPOINT_URL"] = server.URL
}

func isUpload(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".parquet")
}

// holdCommit makes the first log entry after an upload wait for release. It
// then goes through if deliver is set, and is lost otherwise.
func (w *world) holdCommit(deliver bool) (held func() bool, release func()) {
	var uploaded, holding atomic.Bool
	released := make(chan struct{})
	w.interceptS3(func(_ http.ResponseWriter, r *http.Request) bool {
		if isUpload(r) {
			uploaded.Store(true)
		} else if uploaded.Load() && r.Method == http.MethodPut && strings.Contains(r.URL.Path, "_delta_log/") && !holding.Swap(true) {
			<-released
			return !deliver
		}
		return false
	})
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	return holding.Load, release
}

func TestArchiveContinuesWhereItStopped(t *testing.T) {
	t.Parallel()
	locations := map[string]func(*world) string{
		"S3":            func(w *world) string { return w.archive },
		"file URL":      func(w *world) string { return "file://" + filepath.Join(w.dir, "lake") },
		"relative path": func(*world) string { return "lake/kafka" },
	}
	for name, location := range locations {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.archive = location(w)
			w.kafka.create(w.source, 3)
			sent := w.kafka.produce(w.source, numbered(0, 27, 3)...)
			w.archiveSource()
			w.archiveSource()
			w.wantArchived(27)
			// Files of partition 0 then start at 9, 10 and 100, which sort wrongly as text.
			for _, more := range [][]record{numbered(27, 28, 1), numbered(28, 118, 1), numbered(118, 120, 1)} {
				sent = append(sent, w.kafka.produce(w.source, more...)...)
				w.archiveSource()
			}
			w.run("archive ls --archive $ARCHIVE").wantExit(0).wantMention(w.source, "120")
			w.wantRestorable(3, sent)
		})
	}
}

func TestArchiverKilledBetweenUploadAndCommit(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 2)
	sent := w.kafka.produce(w.source, numbered(0, 10, 2)...)
	held, release := w.holdCommit(false)
	p := w.start("archive run --archive $ARCHIVE --topic $SOURCE")
	p.await("it tries to commit", held)
	p.signal(syscall.SIGKILL).wait().wantExit(killed)
	release()

	w.archiveSource()
	w.wantRestorable(2, sent)
}

func TestStaleArchiverCannotReplaceNewerWork(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	sent := w.kafka.produce(w.source, numbered(0, 6, 1)...)
	held, release := w.holdCommit(true)
	stale := w.start("archive run --archive $ARCHIVE --topic $SOURCE")
	stale.await("it tries to commit", held)

	sent = append(sent, w.kafka.produce(w.source, numbered(6, 10, 1)...)...)
	w.archiveSource()
	release()
	stale.wait().wantExit(0)
	w.wantRestorable(1, sent)
}

func TestFailedUploadIsNotStoredTwice(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	sent := w.kafka.produce(w.source, numbered(0, 10, 1)...)
	var refusal, refusalsLeft atomic.Int32
	w.interceptS3(func(rw http.ResponseWriter, r *http.Request) bool {
		if !isUpload(r) || refusalsLeft.Add(-1) < 0 {
			return false
		}
		rw.WriteHeader(int(refusal.Load()))
		return true
	})

	refusal.Store(http.StatusForbidden)
	refusalsLeft.Store(1000)
	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(1)

	refusal.Store(http.StatusServiceUnavailable)
	refusalsLeft.Store(2)
	w.archiveSource()
	w.wantRestorable(1, sent)
}

func TestRetentionOvertakesTheArchiver(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent, flags := w.feed(routes["both"], numbered(0, 20, 1))
	sent = append(sent, w.kafka.produce(w.source, numbered(20, 30, 1)...)...)
	w.kafka.expire(w.source, 20)

	lost := []gap{{Partition: 0, From: 10, Until: 20}}
	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(4).wantMention("offsets 10..20")
	if tables := w.tables(); len(tables) != 1 || tables[0].Records != 20 || !slices.Equal(tables[0].Gaps, lost) {
		t.Fatalf("the archive holds %+v, want 20 records and the gaps %v", tables, lost)
	}
	w.archiveSource() // the gap is news only once

	w.forgetSource()
	w.wantNoWrites(func() { w.run(copyJob + flags).wantFindings("gap").wantMention("10..20") })
	var report struct {
		Gaps []gap `json:"gaps"`
	}
	w.run(copyJob + flags + " --allow gap").wantDone(summary{Published: 20}).decode(&report)
	if !slices.Equal(report.Gaps, lost) {
		t.Errorf("the report has the gaps %v, want %v", report.Gaps, lost)
	}
	w.wantTarget(slices.Concat(sent[:10], sent[20:]))
}

func TestRecreatedSourceIsNotMixedWithTheOldOne(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.archiveSource()
	w.kafka.recreate(w.source, 1)
	w.kafka.produce(w.source, numbered(100, 108, 1)...)

	w.wantNoWrites(func() { w.run(copyJob + " --archive $ARCHIVE").wantFindings("source-recreated") })
	w.archiveSource()
	var counts []int
	for _, table := range w.tables() {
		counts = append(counts, table.Records)
	}
	if slices.Sort(counts); !slices.Equal(counts, []int{5, 8}) {
		t.Errorf("the tables hold %v records, want 5 and 8", counts)
	}
}

func TestDamagedArchiveIsNamed(t *testing.T) {
	t.Parallel()
	damages := map[string]func(path string) error{
		"file deleted":   os.Remove,
		"file cut short": func(path string) error { return os.Truncate(path, 100) },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.archive = filepath.Join(w.dir, "lake")
			w.createTopics(1)
			w.kafka.produce(w.source, numbered(0, 10, 1)...)
			w.archiveSource()
			w.forgetSource()

			file := dataFiles(t, w.archive)[0]
			must(t, damage(file))
			w.run(copyJob+" --archive $ARCHIVE").wantFindings("damaged", "gap").wantMention(filepath.Base(file))
			w.wantTarget(nil)
		})
	}
}

func TestAYearInAHundredPartitionsUnderLittleMemory(t *testing.T) {
	w := newWorld(t)
	w.memoryCap, w.archive = 512<<20, filepath.Join(w.dir, "lake")
	w.kafka.create(w.source, 100)
	records := numbered(0, 36_500, 100)
	// They hold 44 MiB that does not compress, and partition 0 has a quarter of the budget.
	noise := rand.NewChaCha8([32]byte{})
	for i := range records {
		size := 1 << 10
		if records[i].Partition == 0 {
			size = 24 << 10
		}
		records[i].Time, records[i].Value = epoch-int64(365-i/100)*day, make([]byte, size)
		records[i].Value[0] = 'x'
		_, _ = noise.Read(records[i].Value[1:]) // it never fails
	}
	sent := w.kafka.produce(w.source, records...)
	w.run("archive run --archive $ARCHIVE --topic $SOURCE --memory 32MiB").wantExit(0)
	files := dataFiles(t, w.archive)
	if len(files) <= 100 || len(files) > 200 {
		t.Errorf("the archive has %d files, want one for each partition and a few that were stored early", len(files))
	}
	w.forgetSource()
	w.wantRange(100, "--archive $ARCHIVE --memory 32MiB", sent)
}
