package archive

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
)

var errDown = errors.New("the store is down")

// A store that stays down is a killed process; one that recovers is an outage.
func TestEachStoreOperationMayFail(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ afterEffect, recovers bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 2)
			w.smallFiles()
			w.limits.Checkpoint, w.limits.Workers = 1, 1
			id := w.register("orders-value", avro("Order", "id:string"))
			w.produce(0, Record{Value: framed(id, "a"), Timestamp: epoch})
			w.fill(0, 3)
			w.fill(1, 3)
			for n, reached := int64(1), true; reached; n++ {
				w.restart()
				var ops atomic.Int64
				_, err := w.runOn(w.spied(func(_, _ string, _ int64, do func() error) error {
					i := ops.Add(1)
					if i < n || (i > n && c.recovers) {
						return do()
					}
					if i == n && c.afterEffect {
						_ = do()
					}
					return errDown
				}))
				if reached = ops.Load() >= n; err != nil {
					wantError(t, err, errDown)
					w.run()
				}
				w.verify()
				table := w.table()
				must(table.Schema(t.Context(), table.Subjects()["orders-value"][0].Hash))
				if !reached && n < 12 {
					t.Fatalf("a run took only %d operations", n)
				}
			}
		})
	}
}

// interloper runs another writer at the moment that a run is about to commit its
// first file, and returns the overtaken run's report.
func (w *world) interloper(other func()) RunReport {
	var uploaded atomic.Bool
	var once sync.Once
	reports, err := w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isUpload(op, key) {
			uploaded.Store(true)
		} else if isCommit(op, key) && uploaded.Load() {
			once.Do(other)
		}
		return do()
	}))
	if err != nil {
		w.Fatal(err)
	}
	return reports[0]
}

func TestStaleArchiverAddsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 6)
	report := w.interloper(func() {
		w.fill(0, 4)
		must(w.admin.UpdatePartitions(t.Context(), 2, topic))
		w.run()
	})
	same(t, "the stale run's records", report.Records, 0)
	same(t, "partitions", w.table().Summary().Partitions, 2)
	w.verify()
}

func TestOvertakenArchiverAddsTheRest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 6)
	w.fill(0, 4)
	report := w.interloper(func() {
		// This one dies after its first file.
		limits := w.limits
		limits.FetchBytes, limits.FileAge = 1, 0
		uploads := 0
		_, err := w.spied(func(op, key string, _ int64, do func() error) error {
			if isUpload(op, key) {
				if uploads++; uploads > 1 {
					return errDown
				}
			}
			return do()
		}).run(t.Context(), w.options, limits)
		wantError(t, err, errDown)
	})
	same(t, "the overtaken run's records", report.Records, 4)
	w.verify()
}

func (w *world) deltaLog() *delta.Log {
	return must(delta.Open(w.Context(), store.Sub(w.open().layout.Store, topic+"/1")))
}

// commit writes an entry as another release might.
func (w *world) commit(actions ...delta.Action) {
	check(w.deltaLog().Commit(w.Context(), func() ([]delta.Action, error) { return actions, nil }))
}

func TestFilesUploadedBeforeASweepAreUploadedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 6)
	w.interloper(func() {
		w.commit(delta.Action{Domain: &delta.Domain{Name: "reprise.sweep", Value: "1"}})
		w.remove(w.path("data/0/*"))
	})
	w.verify()
}

func TestRacingArchiversShareTheWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	w.smallFiles()
	w.limits.Checkpoint = 3
	for i := range int32(15) {
		w.fill(i%3, 4)
	}
	var records atomic.Int64
	var wg sync.WaitGroup
	for i := range 4 {
		limits := w.limits
		limits.FetchBytes = 1 + 150*i // so that their files do not line up
		wg.Go(func() {
			reports, err := w.open().run(t.Context(), w.options, limits)
			if err != nil {
				t.Error(err)
				return
			}
			records.Add(reports[0].Records)
		})
	}
	wg.Wait()
	w.verify()
	same(t, "records reported by all runs", records.Load(), 60)
	same(t, "tables", len(must(w.open().List(t.Context()))), 1)
}

func TestInterruptKeepsWhatWasUploaded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.limits.FetchBytes, w.limits.FileAge = 1, 0
	for range 3 {
		w.fill(0, 5)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reports, err := w.spied(func(op, key string, _ int64, do func() error) error {
		if isUpload(op, key) {
			defer interrupt()
		}
		return do()
	}).run(ctx, w.options, w.limits)
	wantError(t, err, context.Canceled)
	same(t, "records before the interrupt", reports[0].Records, 5)
	same(t, "records after it", w.run().Records, 10)
	w.verify()
}

func TestStalledUploadsPauseFetching(t *testing.T) {
	t.Parallel()
	const partitions, workers = 40, 3
	w := newWorld(t, partitions)
	w.limits.Workers, w.limits.FetchBytes, w.limits.FileAge = workers, 1, 0
	for i := range int32(2 * partitions) {
		w.fill(i%partitions, 1)
	}
	// Each fetch makes a file, so the difference is the number of files in memory.
	var fetched, uploaded atomic.Int64
	w.cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if held := fetched.Add(1) - uploaded.Load(); held > workers {
			t.Errorf("%d fetches are in memory", held)
		}
		return nil, nil, false
	})
	var stalled atomic.Int64
	all := make(chan struct{})
	must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isUpload(op, key) {
			if stalled.Add(1) == workers {
				close(all)
			}
			<-all // which also takes several partitions in progress at once
			defer uploaded.Add(1)
		}
		return do()
	})))
	same(t, "fetches", fetched.Load(), 2*partitions)
	w.verify()
}

func TestFullFileIsUploadedWhileTheNextIsMade(t *testing.T) {
	t.Parallel()
	const perFile = 21 // the last ends a row group, which fills the file
	w := newWorld(t, 1)
	w.limits.FetchBytes, w.limits.FileBytes = 1, 800<<10
	noise := rand.NewChaCha8([32]byte{})
	for range 3 * perFile {
		value := make([]byte, 50<<10)
		must(noise.Read(value))
		w.produce(0, Record{Value: value, Timestamp: epoch})
	}
	var fetches, uploads atomic.Int64
	twoFiles, refused := make(chan struct{}), errors.New("the store refuses")
	w.cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if fetches.Add(1) == 2*perFile {
			close(twoFiles)
		}
		return nil, nil, false
	})
	_, err := w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isUpload(op, key) && uploads.Add(1) == 1 {
			<-twoFiles
			return refused
		}
		return do()
	}))
	wantError(t, err, refused)
	same(t, "fetches", fetches.Load(), 2*perFile)
	same(t, "uploads", uploads.Load(), 1)
	same(t, "files of the next run", w.run().Files, 3)
	w.verify()
}

func TestOutsizeFetchesAreStoredOneAtATime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 4)
	w.limits.FetchBytes, w.limits.FileBytes = 1, 1000
	for i := range int32(8) {
		w.produce(i%4, Record{Value: make([]byte, 1001), Timestamp: epoch})
	}
	var uploading atomic.Int64
	reports := must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isUpload(op, key) {
			defer uploading.Add(-1)
			if n := uploading.Add(1); n > 1 {
				t.Errorf("%d outsize files are in memory", n)
			}
			time.Sleep(10 * time.Millisecond) // so that the others would catch up
		}
		return do()
	})))
	same(t, "files", reports[0].Files, 8)
	w.verify()
}

func TestStoreThatOverwritesIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 1)
	_, err := w.runOn(w.spied(func(op, _ string, _ int64, do func() error) error {
		if err := do(); op != "create" {
			return err
		}
		return nil
	}))
	wantError(t, err, fault.ErrRefused, "conditional writes")
	same(t, "tables", strings.Join(must(filepath.Glob(filepath.Join(w.dir, topic, "*"))), " "), "")
}
