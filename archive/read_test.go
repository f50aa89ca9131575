package archive

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

// bulk produces n incompressible records of 1 KiB, a second apart.
func (w *world) bulk(n int) {
	random := rand.NewChaCha8([32]byte{})
	records := make([]Record, n)
	for i := range records {
		records[i] = Record{Value: make([]byte, 1024), Timestamp: epoch + 1000*int64(i)}
		must(random.Read(records[i].Value))
		records[i].Value[0] = '{'
		if i%500 == 0 {
			records[i].Timestamp = -1
		}
	}
	w.produce(0, records...)
}

func TestTimeRangeFetchesLittleMoreThanItHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.bulk(20_000)
	if files := w.run().Files; files < 3 {
		t.Fatalf("the records fit in %d files", files)
	}
	w.verify() // which holds on to every batch until it has read the last

	var fetched atomic.Int64
	table := must(w.spied(func(_, _ string, size int64, do func() error) error {
		fetched.Add(size)
		return do()
	}).Table(t.Context(), topic))
	hour := Range{From: epoch + 5_000_000, Until: epoch + 8_600_000}
	want := slices.DeleteFunc(slices.Clone(w.want[0]), func(r Record) bool { return !hour.Contains(r.Timestamp) })
	sameRecords(t, must(readAll(t.Context(), table, 0, table.Offsets(0), hour)), want)
	if limit := int64(len(want)) * 1024 * 3 / 2; fetched.Load() > limit {
		t.Errorf("fetched %d bytes, want at most %d", fetched.Load(), limit)
	}
}

func TestAnyRangesGiveExactlyTheirRecords(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.smallFiles()
	random := rand.New(rand.NewPCG(1, 2))
	for range 12 { // files that start at 9, 10 and 100 must not sort as text
		records := make([]Record, 9)
		for i := range records {
			records[i] = Record{Value: []byte("v"), Timestamp: random.Int64N(50) - 1}
		}
		w.produce(0, records...)
	}
	w.run()
	table := w.table()
	for range 150 {
		from := random.Int64N(108)
		offsets := Range{From: from, Until: from + 1 + random.Int64N(108-from)}
		times := Range{From: random.Int64N(55) - 3, Until: random.Int64N(55)}
		want := slices.DeleteFunc(slices.Clone(w.want[0]), func(r Record) bool { return !offsets.Contains(r.Offset) || !times.Contains(r.Timestamp) })
		sameRecords(t, must(readAll(t.Context(), table, 0, offsets, times)), want)
	}
	same(t, "files that overlap 9..19", len(table.Files(0, Range{From: 9, Until: 19})), 2)

	for _, outside := range []Range{{From: -1, Until: 5}, {From: 100, Until: 109}, {From: 5, Until: 5}} {
		_, err := table.Read(t.Context(), 0, outside, record.All())
		wantError(t, err, nil, "the archive has 0..108")
	}
}

func TestFooterCacheIsBounded(t *testing.T) {
	var cache footerCache
	loads := 0
	get := func(f *table.File) {
		must(cache.get(place{file: f}, func() ([]datafile.Group, error) {
			loads++
			return make([]datafile.Group, cachedGroups/2), nil
		}))
	}
	a, b, c := new(table.File), new(table.File), new(table.File)
	for _, f := range []*table.File{a, b, a, b, c, b, c} {
		get(f)
	}
	same(t, "loads", loads, 3)
	get(a)
	same(t, "loads after the oldest made way", loads, 4)
}

func BenchmarkRun(b *testing.B) {
	w := newWorld(b, 1)
	w.bulk(50_000)
	b.SetBytes(50_000 * 1024)
	for b.Loop() {
		w.dir = b.TempDir()
		w.run()
	}
}
