package archive

import (
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/fault"
)

func TestLostFileBecomesAGap(t *testing.T) {
	t.Parallel()
	w := archived(t)
	w.fill(0, 4)
	check(w.cluster.DeleteRecords(topic, 0, 17))
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory, "15..17")
	files := w.stored("data/0/*")
	w.remove(files[0])
	w.edit(files[1], func(b []byte) []byte { b[30]++; return b })

	for says, o := range map[string]PruneOptions{
		"is sound":     {Lost: files[:3]},
		"no table":     {Lost: []string{files[0], "typo.parquet"}},
		"--older-than": {Lost: files[:2], Before: second(1)},
	} {
		o.Execute = true
		_, err := w.readOnly().Prune(t.Context(), o)
		wantError(t, err, fault.ErrRefused, says)
	}
	_, err = w.chill(files[2]).Prune(t.Context(), PruneOptions{Lost: files[2:3], Execute: true})
	wantError(t, err, fault.ErrRefused, "cold storage")

	planned := must(w.readOnly().Prune(t.Context(), PruneOptions{Lost: files[:2]}))[0]
	same(t, "planned ranges", planned.Ranges, []Gap{{Until: 5}, {From: 5, Until: 10}})
	same(t, "planned records", planned.Records, 10)
	same(t, "report", w.prune(PruneOptions{Lost: files[:2]}), planned)
	same(t, "gaps", w.table().Summary().Gaps, append(planned.Ranges, Gap{From: 15, Until: 17}))
	w.want[0] = slices.Concat(w.want[0][10:15], w.want[0][17:])
	w.sound()
}

func TestWhatMayHoldLostRecordsStaysUntilTheyArePruned(t *testing.T) {
	t.Parallel()
	w := archived(t)
	w.compact(CompactOptions{})
	merged := w.table().objects.URL(w.table().snapshot.Files[0][0])
	check(os.Truncate(merged, 10))
	w.prune(PruneOptions{Lost: []string{merged}})
	for range 2 {
		w.fill(0, 5)
		w.run()
	}
	for _, deleted := range []int64{2, 0} {
		swept := w.compact(CompactOptions{Grace: noGrace}).CleanUp
		same(t, "deleted and waiting", []int64{swept.Deleted, swept.Waiting}, []int64{deleted, 4})
		same(t, "removes that the log still holds", len(w.deltaLog().Removed), 0)
	}
	w.prune(PruneOptions{Before: second(16), Grace: noGrace})
	same(t, "stored files", len(w.stored("data/*/*")), 1)
	w.want[0] = w.want[0][16:]
	w.sound()
}

func TestLostFileWithoutRecordsLeavesNoGap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	producer := w.newClient(kgo.TransactionalID("t"))
	check(producer.BeginTransaction())
	w.send(producer, 0, Record{Value: []byte("aborted"), Timestamp: epoch})
	check(producer.EndTransaction(t.Context(), kgo.TryAbort))
	w.run()
	file := w.path("data/0/*")
	w.remove(file)
	same(t, "files", w.prune(PruneOptions{Lost: []string{file}}).Files, 1)
	same(t, "gaps", w.table().Summary().Gaps, []Gap{})
	w.sound()
}
