package archive

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/internal/record"
)

// restart goes on in an empty archive, and drops that of the last restart. It is kept in
// memory where the system allows, since syncing a disk is most of what a small run costs.
func (w *world) restart() {
	if w.scratch == "" {
		var err error
		if w.scratch, err = os.MkdirTemp("/dev/shm", "reprise-test-"); err != nil {
			w.scratch = w.TempDir()
		}
		w.Cleanup(func() { w.remove(w.scratch) })
	}
	w.dir = filepath.Join(w.scratch, "archive")
	w.remove(w.dir)
}

// fork goes on in a copy of an archive that is not itself a fork.
func (w *world) fork(dir string) {
	w.restart()
	check(os.CopyFS(w.dir, os.DirFS(dir)))
}

// A chore is one of the calls that change an archive. It needs little memory, so that
// its operations come one at a time.
type chore struct {
	name  string
	do    func(*world, *Archive) error
	keeps func(Record) bool
}

var chores = []chore{
	{"compact", func(w *world, a *Archive) error {
		_, err := a.Compact(w.Context(), CompactOptions{Scope: Scope{Memory: 1 << 20}, Grace: noGrace})
		return err
	}, func(Record) bool { return true }},
	{"prune", pruneAs("delete"), func(r Record) bool { return r.Offset >= 3 }},
	{"thin", pruneAs("compact"), func(r Record) bool { return r.Offset != 0 && r.Offset != 2 }},
}

func pruneAs(policy string) func(*world, *Archive) error {
	return func(w *world, a *Archive) error {
		_, err := a.Prune(w.Context(), PruneOptions{Scope: Scope{Memory: 1 << 20}, Before: second(3), Policy: policy, Execute: true, Grace: noGrace})
		return err
	}
}

// untidy returns a world with three files in one partition, and one that was never committed.
func untidy(t *testing.T) *world {
	w := newWorld(t, 1)
	for i := int64(0); i < 6; i += 2 {
		w.produce(0, keyed("often", "v", i), keyed(fmt.Sprint("once", i), "v", i+1))
		w.run()
	}
	check(os.WriteFile(w.path("data/0")+"/00000000000000000002-abandoned.parquet", nil, 0o600))
	return w
}

func kept(records []Record, by ...chore) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool {
		return slices.ContainsFunc(by, func(c chore) bool { return !c.keeps(r) })
	})
}

// An outage that does not recover is a killed process.
type outage struct{ afterEffect, recovers bool }

// at starts the outage at the nth operation, or with afterEffect at the nth that has one.
func (o outage) at(n int64, ops *atomic.Int64) spyFunc {
	return func(op, _ string, _ int64, do func() error) error {
		if o.afterEffect && !hasEffect(op) && (ops.Load() < n || o.recovers) {
			return do()
		}
		i := ops.Add(1)
		if i < n || (i > n && o.recovers) {
			return do()
		}
		if i == n && o.afterEffect {
			_ = do()
		}
		return errDown
	}
}

func TestEachStoreOperationOfMaintenanceMayFail(t *testing.T) {
	t.Parallel()
	for _, chore := range chores {
		for _, c := range []outage{{false, false}, {true, false}, {false, true}, {true, true}} {
			t.Run(fmt.Sprintf("%s %+v", chore.name, c), func(t *testing.T) {
				t.Parallel()
				w := untidy(t)
				original, all := w.dir, w.want[0]
				for n, reached := int64(1), true; reached; n++ {
					w.fork(original)
					var ops atomic.Int64
					err := chore.do(w, w.spied(c.at(n, &ops)))
					if reached = ops.Load() >= n; reached {
						wantError(t, err, errDown)
					} else if err != nil || n < 8 {
						t.Fatalf("%v after only %d operations", err, n)
					}
					// What was to go may have gone or not, and a second try finishes the work.
					table := w.table()
					left := must(readAll(t.Context(), table, 0, table.Offsets(0), record.All()))
					w.want[0] = slices.DeleteFunc(slices.Clone(all), func(r Record) bool {
						return !chore.keeps(r) && !slices.ContainsFunc(left, func(l Record) bool { return l.Offset == r.Offset })
					})
					w.verify()
					check(chore.do(w, w.open()))
					w.want[0] = kept(all, chore)
					w.sound()
					same(t, "stored files", int64(len(w.stored("data/*/*"))), w.table().Summary().Files)
				}
			})
		}
	}
}

// interrupted calls do again and again, each time in a new copy of the archive and with
// other run before the next of its store operations, and then calls after.
func (w *world) interrupted(do func(*Archive) error, other, after func()) {
	original := w.dir
	for n, reached := int64(1), true; reached; n++ {
		w.fork(original)
		var mu sync.Mutex
		var ops int64
		err := do(w.spied(func(op, key string, _ int64, do func() error) error {
			if op == "get" && strings.HasSuffix(key, ".json") {
				return do() // entries never change, so the moment does not matter
			}
			mu.Lock()
			defer mu.Unlock()
			if ops++; ops == n {
				other()
			}
			return do()
		}))
		if err != nil {
			w.Fatalf("overtaken at operation %d: %v", n, err)
		}
		if reached = ops >= n; reached {
			after()
		}
	}
}

func TestMaintenanceMayBeOvertakenAtEachOperation(t *testing.T) {
	t.Parallel()
	verify := chore{"verify", func(w *world, a *Archive) error {
		reports, err := a.Verify(w.Context(), VerifyOptions{})
		if err == nil && reports[0].Verified != reports[0].Files {
			return errors.New("it left files out")
		}
		return err
	}, chores[0].keeps}
	// This one replaces nothing, so only its sweep can tell that an upload has gone.
	sweep := chore{"a sweep", func(w *world, a *Archive) error {
		_, err := a.Prune(w.Context(), PruneOptions{Before: second(0), Execute: true, Grace: noGrace})
		return err
	}, chores[0].keeps}
	for _, first := range append(slices.Clone(chores), verify) {
		for _, other := range append(slices.Clone(chores), sweep) {
			t.Run(first.name+" by "+other.name, func(t *testing.T) {
				t.Parallel()
				w := untidy(t)
				w.want[0] = kept(w.want[0], first, other)
				w.interrupted(func(a *Archive) error { return first.do(w, a) }, func() { check(other.do(w, w.open())) }, w.sound)
			})
		}
	}
}

func TestMaintenanceAndAnArchiverMayOvertakeEachOther(t *testing.T) {
	t.Parallel()
	for _, chore := range chores {
		for _, archiverFirst := range []bool{false, true} {
			t.Run(fmt.Sprint(chore.name, archiverFirst), func(t *testing.T) {
				t.Parallel()
				w := untidy(t)
				w.produce(0, keyed("new", "v", 6))
				w.want[0] = kept(w.want[0], chore)
				first, other := func(a *Archive) error { return chore.do(w, a) }, func(a *Archive) error { _, err := w.runOn(a); return err }
				if archiverFirst {
					first, other = other, first
				}
				w.interrupted(first, func() { check(other(w.open())) }, w.sound)
			})
		}
	}
}

func TestOpenTableStaysReadableWhileItsFilesAreReplaced(t *testing.T) {
	t.Parallel()
	w := archived(t)
	before := w.table()
	w.compact(CompactOptions{})
	w.prune(PruneOptions{Before: second(12)})
	sameRecords(t, must(readAll(t.Context(), before, 0, before.Offsets(0), record.All())), w.want[0])
}
