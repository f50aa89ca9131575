package archive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-stream/reprise/internal/fault"
)

// second returns the time of the record that fill gives that offset.
func second(n int64) time.Time { return time.UnixMilli(epoch + 1000*n) }

// prune executes o, and checks that it does what its plan said.
func (w *world) prune(o PruneOptions) PruneReport {
	w.Helper()
	planned := must(w.readOnly().Prune(w.Context(), o))[0]
	o.Execute = true
	done := must(w.open().Prune(w.Context(), o))[0]
	planned.CleanUp = done.CleanUp
	same(w, "what was done, against the plan", done, planned)
	return done
}

func (w *world) setPolicy(policy string) {
	must(w.admin.AlterTopicConfigs(w.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: &policy}}, topic))
}

// keep expects only these offsets of partition 0 from now on.
func (w *world) keep(offsets ...int64) {
	w.want[0] = slices.DeleteFunc(w.want[0], func(r Record) bool { return !slices.Contains(offsets, r.Offset) })
}

// stamped archives one file of partition 0 with records of those times.
func (w *world) stamped(times ...int64) {
	records := make([]Record, len(times))
	for i, ms := range times {
		records[i] = Record{Value: []byte("v"), Timestamp: ms}
	}
	w.produce(0, records...)
	w.run()
}

func TestPrunedRangeIsNoGap(t *testing.T) {
	t.Parallel()
	w := archived(t)
	same(t, "records before the first", w.prune(PruneOptions{Before: second(0)}).Records, 0)
	r := w.prune(PruneOptions{Before: second(7)})
	same(t, "records and files", []int64{r.Records, r.Files}, []int64{7, 2})
	same(t, "ranges", r.Ranges, []Gap{{Until: 7}})
	w.want[0] = w.want[0][7:]
	w.sound()
	s := w.table().Summary()
	same(t, "gaps and pruned ranges", [][]Gap{s.Gaps, s.Pruned}, [][]Gap{{}, {{Until: 7}}})
	same(t, "cut-off", s.PrunedBefore.UnixMilli(), second(7).UnixMilli())
	same(t, "records the second time", w.prune(PruneOptions{Before: second(7)}).Records, 0)

	same(t, "the rest", w.prune(PruneOptions{Before: second(99), Grace: noGrace}).Ranges, []Gap{{From: 7, Until: 15}})
	same(t, "stored files", len(w.stored("data/*/*")), 0)
	w.want[0] = nil
	w.fill(0, 2)
	same(t, "records that the next run adds, though Kafka has all", w.run().Records, 2)
	same(t, "offsets", w.table().Offsets(0), Range{From: 15, Until: 17})
	w.sound()
}

func TestPruneStopsAtTheFirstRecordThatIsNotOld(t *testing.T) {
	t.Parallel()
	const old, young = epoch - 1, epoch
	future := time.Now().AddDate(50, 0, 0).UnixMilli()
	w := newWorld(t, 1)
	w.stamped(old, young, old)
	w.stamped(old, -1, epoch*1e6) // two that have no date, and were archived just now
	w.stamped(old, future)
	w.stamped(old, old)

	r := w.prune(PruneOptions{Before: second(0)})
	same(t, "records and those held", []int64{r.Records, r.Held}, []int64{1, 2})
	same(t, "up to the undated", w.prune(PruneOptions{Before: second(1)}).Ranges, []Gap{{From: 1, Until: 4}})
	time.Sleep(2 * time.Millisecond) // so that now is after every record was archived
	same(t, "up to the future", w.prune(PruneOptions{Before: time.Now()}).Ranges, []Gap{{From: 4, Until: 7}})
	w.keep(7, 8, 9)
	w.sound()
	same(t, "capped", w.prune(PruneOptions{Before: time.Now(), CapTimestamps: true}).Ranges, []Gap{{From: 7, Until: 10}})
}

func TestGapIsPrunedOnlyWithARecordAfterIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.stamped(epoch)
	w.send(w.client, 0, Record{})
	check(w.cluster.DeleteRecords(topic, 0, 2))
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory)
	w.stamped(epoch+5000, epoch+9000)

	w.prune(PruneOptions{Before: second(1)})
	same(t, "gaps", w.table().Summary().Gaps, []Gap{{From: 1, Until: 2}})
	w.prune(PruneOptions{Before: second(6)})
	same(t, "gaps", w.table().Summary().Gaps, []Gap{})
	w.keep(3)
	w.sound()
}

func TestPruneLeavesAFileThatItCannotSplit(t *testing.T) {
	t.Parallel()
	w := archived(t)
	files, o := w.stored("data/0/*"), PruneOptions{Before: second(7), Execute: true}
	r := must(w.chill(files[1]).Prune(t.Context(), o))[0]
	same(t, "records and cold files", []int{int(r.Records), len(r.Cold)}, []int{5, 1})

	w.edit(files[1], replace("PAR1", "PAR2"))
	_, err := w.open().Prune(t.Context(), o)
	wantError(t, err, fault.ErrHistory)
	same(t, "a damaged file that is all old", w.prune(PruneOptions{Before: second(10)}).Records, 5)
	w.want[0] = w.want[0][10:]
	w.sound()
}

func keyed(key, value string, at int64) Record {
	return Record{Key: []byte(key), Value: []byte(value), Timestamp: second(at).UnixMilli()}
}

func TestCompactedTopicKeepsLastValues(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.produce(0, Record{Value: []byte("no key"), Timestamp: epoch}, Record{Value: []byte("nor here"), Timestamp: epoch})
	w.setPolicy("compact,delete")
	w.produce(0, keyed("a", "replaced", 0), keyed("b", "only", 0), keyed("c", "deleted", 0), keyed("", "replaced", 0))
	w.run()
	w.produce(0, keyed("a", "young, replaced", 20), keyed("d", "replaced by an earlier stamp", 5))
	w.run()
	w.produce(0, Record{Key: []byte("c"), Timestamp: epoch}, keyed("d", "last", 1), keyed("a", "last", 21), keyed("", "last", 2))
	w.produce(1, keyed("b", "of another partition", 30))
	w.run()

	r := w.prune(PruneOptions{Before: second(10)})
	same(t, "policy", r.Policy, "compact")
	same(t, "records and files", []int64{r.Records, r.Files}, []int64{4, 2})
	w.keep(0, 1, 3, 6, 8, 9, 10, 11)
	w.sound()
	s := w.table().Summary()
	same(t, "gaps and pruned ranges", len(s.Gaps)+len(s.Pruned), 0)
	same(t, "cut-off", s.ThinnedBefore.UnixMilli(), second(10).UnixMilli())

	w.setPolicy("delete")
	w.run()
	r = w.prune(PruneOptions{Before: second(99)})
	same(t, "reason", r.Reason, "the topic was once compacted")
	w.keep(0, 1, 3, 8, 9, 10, 11)
	w.sound()
	same(t, "records on request", w.prune(PruneOptions{Before: second(99), Policy: "delete"}).Records, 8)
}

func TestUnreadableFileReplacesNoValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.produce(0, keyed("a", "the last that can be read", 0), keyed("b", "replaced", 0), keyed("b", "last", 0))
	w.run()
	w.produce(0, keyed("a", "last", 20))
	w.run()
	path := w.stored("data/0/*")[1]
	w.edit(path, replace("PAR1", "PAR2"))
	reports, err := w.open().Prune(t.Context(), PruneOptions{Before: second(10), Policy: "compact", Execute: true})
	wantError(t, err, fault.ErrHistory)
	same(t, "damaged", reports[0].Damage[0].Location, path)
	w.edit(path, replace("PAR2", "PAR1"))
	w.keep(0, 2, 3)
	w.sound()
}

func TestLastValuesAreTheSameInAnyMemory(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.smallFiles()
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		records := make([]Record, 25)
		for i := range records {
			records[i] = keyed(fmt.Sprint(random.IntN(90)), "v", random.Int64N(12))
		}
		w.produce(0, records...)
	}
	w.run()
	all, home := w.want[0], w.dir
	w.want[0] = slices.DeleteFunc(slices.Clone(all), func(r Record) bool {
		return r.Timestamp < second(10).UnixMilli() && slices.ContainsFunc(all[r.Offset+1:], func(later Record) bool { return slices.Equal(later.Key, r.Key) })
	})
	for _, memory := range []int64{1, 8000, defaultMemory} { // for one file's keys, for 50, and for all
		w.fork(home)
		w.prune(PruneOptions{Scope: Scope{Memory: memory}, Before: second(10), Policy: "compact"})
		w.sound()
	}
}

func TestPruneRefusesBadOptions(t *testing.T) {
	t.Parallel()
	a := must(Open(t.Context(), t.TempDir()))
	for says, o := range map[string]PruneOptions{
		"0001-01-01":   {},
		"1970 and now": {Before: time.Now().Add(time.Hour)},
		"not a policy": {Before: second(0), Policy: "Delete"},
	} {
		_, err := a.Prune(t.Context(), o)
		wantError(t, err, fault.ErrRefused, says)
	}
}
