package archive

import (
	"path/filepath"
	"testing"

	"github.com/reprise-stream/reprise/internal/record"
)

// This archive was compacted, pruned under each policy and cleaned up. It is never written again.
const maintained = "../testdata/archives/format-1-maintained"

func TestMaintainedArchiveStaysReadable(t *testing.T) {
	t.Parallel()
	at := func(partition int32, offset int64, r Record) Record {
		r.Partition, r.Offset = partition, offset
		return r
	}
	a, b := string(framed(1, "\x02a")), string(framed(1, "\x02b"))
	want := [][]Record{
		{at(0, 3, keyed("b", b, 3)), at(0, 5, keyed("c", b, 5)), at(0, 6, keyed("often", a, 6)), at(0, 7, keyed("d", b, 7))},
		{at(1, 0, keyed("x", "v", 20)), at(1, 1, keyed("y", "v", 21))},
	}
	w := &world{TB: t}
	w.fork(maintained)
	for _, from := range []string{"the checkpoint", "the entries"} {
		same(t, "files verified from "+from, must(w.open().Verify(t.Context(), VerifyOptions{}))[0].Verified, 2)
		table := w.table()
		for p, records := range want {
			sameRecords(t, must(readAll(t.Context(), table, int32(p), table.Offsets(int32(p)), record.All())), records)
		}
		s := table.Summary()
		same(t, "gaps and pruned ranges", [][]Gap{s.Gaps, s.Pruned}, [][]Gap{{}, {{Until: 2}}})
		same(t, "cut-offs", []int64{s.PrunedBefore.UnixMilli(), s.ThinnedBefore.UnixMilli()}, []int64{epoch + 2000, epoch + 5000})
		same(t, "versions", s.Versions, map[string]int64{"1": 4})
		same(t, "replaced files that are still stored", len(w.deltaLog().Removed), 1)
		w.remove(filepath.Join(w.dir, topic, "1", "_delta_log", "_last_checkpoint"))
	}
}
