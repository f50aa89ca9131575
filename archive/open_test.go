package archive

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/archiver"
	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// longLog returns an archive whose table has that many commits, each of one file and
// checkpointed as an archiver would. Opening reads no data, so none is stored.
func longLog(tb testing.TB, commits int64) string {
	ctx, dir := tb.Context(), tb.TempDir()
	t := must(table.Open(ctx, store.Sub(must(store.Options{}.Open(ctx, dir)), topic+"/1")))
	must(t.Create(ctx, kafka.Topic{Name: topic, Partitions: 1}, []Range{{}}))
	for i := range commits {
		offsets := Range{From: i, Until: i + 1}
		f := &table.File{Path: fmt.Sprintf("data/0/%020d.parquet", i), Size: 1, Offsets: offsets, Info: datafile.Info{Records: 1, FooterSize: 1}}
		must(t.Commit(ctx, table.Change{Extents: []table.Extent{{Offsets: offsets, File: f}}}))
		check(t.Checkpoint(ctx, archiver.LimitsFor(defaultMemory).Checkpoint))
	}
	return dir
}

// requestsToOpen counts a listing as one request. On S3 it is, since it starts at the checkpoint.
func requestsToOpen(tb testing.TB, dir string, commits int64) int64 {
	var requests atomic.Int64
	a := must(Open(tb.Context(), dir))
	a.layout.Store = spy{Store: a.layout.Store, around: func(_, _ string, _ int64, do func() error) error {
		requests.Add(1)
		return do()
	}}
	same(tb, "records", must(a.Table(tb.Context(), topic)).Summary().Records, commits)
	return requests.Load()
}

func TestRequestsToOpenDoNotGrowWithCommits(t *testing.T) {
	t.Parallel()
	// Two listings, the pointer, the checkpoint, and the entries since.
	for commits, want := range map[int64]int64{36: 8, 164: 8, 63: 35} {
		same(t, fmt.Sprint("requests after ", commits), requestsToOpen(t, longLog(t, commits), commits), want)
	}
}

func BenchmarkOpen(b *testing.B) {
	for _, commits := range []int64{100, 10_000} {
		b.Run(fmt.Sprint("commits=", commits), func(b *testing.B) {
			dir := longLog(b, commits)
			var requests int64
			for b.Loop() {
				requests = requestsToOpen(b, dir, commits)
			}
			b.ReportMetric(float64(requests), "requests/op")
			b.ReportMetric(float64(commits%archiver.LimitsFor(defaultMemory).Checkpoint), "entries-since-checkpoint")
		})
	}
}
