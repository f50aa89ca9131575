package archive

import (
	"bytes"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// A meter counts what the tables of one archive fetch from their data files.
type meter struct {
	archive         *Archive
	mu              sync.Mutex
	requests, bytes int64
}

func (w *world) metered(limit int64) *meter {
	m := new(meter)
	m.archive = w.spied(func(_, key string, size int64, do func() error) error {
		if strings.Contains(key, "/data/") {
			m.mu.Lock()
			m.requests, m.bytes = m.requests+1, m.bytes+size
			m.mu.Unlock()
		}
		return do()
	})
	m.archive.hold = newHold(limit)
	return m
}

func (m *meter) table(t *testing.T) *Table { return must(m.archive.Table(t.Context(), topic)) }

func TestReadingAFileOfManyGroups(t *testing.T) {
	t.Parallel()
	const records, roomy, tight = 8000, 64 << 20, 3 << 20
	w := newWorld(t, 1)
	w.limits.FileBytes = 64 << 20
	w.bulk(records)
	same(t, "files", w.run().Files, 1)
	path, all := w.path("data/0/*"), Range{Until: records}
	sound := must(os.ReadFile(path))
	size := int64(len(sound))

	t.Run("a small file takes one request", func(t *testing.T) {
		m := w.metered(roomy)
		sameRecords(t, must(readAll(t.Context(), m.table(t), 0, all, record.All())), w.want[0])
		same(t, "requests", m.requests, 1)
		same(t, "bytes still held", m.archive.hold.size, 0)
	})
	t.Run("a file that fits is fetched once", func(t *testing.T) {
		m := w.metered(size)
		sameRecords(t, must(readAll(t.Context(), m.table(t), 0, all, record.All())), w.want[0])
		if m.bytes > size*101/100 {
			t.Errorf("fetched %d bytes of %d", m.bytes, size)
		}
	})
	t.Run("a few records take one group", func(t *testing.T) {
		m := w.metered(roomy)
		sameRecords(t, must(readAll(t.Context(), m.table(t), 0, Range{From: 4000, Until: 4001}, record.All())), w.want[0][4000:4001])
		if m.bytes > size/6 {
			t.Errorf("fetched %d bytes of %d", m.bytes, size)
		}
	})
	t.Run("readers that take turns in little memory fetch at most twice", func(t *testing.T) {
		m := w.metered(tight)
		tables := []*Table{m.table(t), m.table(t), m.table(t)}
		for offsets := all; !offsets.Empty(); {
			var batch Batch
			for _, table := range tables {
				batch = must(table.Read(t.Context(), 0, offsets, record.All()))
				sameRecords(t, batch.Records, w.want[0][offsets.From:batch.Next])
				if held := m.archive.hold.size; held > tight {
					t.Fatalf("%d bytes are held", held)
				}
			}
			offsets.From = batch.Next
		}
		if m.bytes > 2*size*int64(len(tables)) {
			t.Errorf("fetched %d bytes, for three times %d", m.bytes, size)
		}
	})
	t.Run("damage late in a file withholds its first record", func(t *testing.T) {
		flipped := bytes.Clone(sound)
		flipped[size*3/4] ^= 1
		for _, limit := range []int64{roomy, tight} {
			for _, c := range []struct {
				stored  []byte
				offsets Range
			}{
				{flipped, all},
				{flipped, Range{From: 2000, Until: records}},
				{sound[:size-1], all},
				{append(bytes.Clone(sound), 0), all},
			} {
				check(os.WriteFile(path, c.stored, 0o600))
				m := w.metered(limit)
				table := m.table(t)
				for range 2 { // a failed check must leave nothing vouched for
					_, err := table.Read(t.Context(), 0, c.offsets, record.All())
					wantError(t, err, fault.ErrHistory, path)
				}
				same(t, "bytes still held", m.archive.hold.size, 0)
			}
		}
	})
	t.Run("a footer whose groups lie outside the file is damage", func(t *testing.T) {
		table, f := w.table(), *w.table().snapshot.Files[0][0]
		tail := sound[size-2*f.FooterSize:]
		check(os.WriteFile(path, tail, 0o600))
		f.Size, f.Digest = int64(len(tail)), store.Digest(tail)
		table.snapshot.Files[0][0] = &f
		_, err := table.Read(t.Context(), 0, all, record.All())
		wantError(t, err, fault.ErrHistory, "out of place")
	})
	t.Run("damage after the check is still noticed", func(t *testing.T) {
		check(os.WriteFile(path, sound, 0o600))
		table := w.metered(tight).table(t)
		first := must(table.Read(t.Context(), 0, all, record.All()))
		w.edit(path, func(b []byte) []byte { b[size*3/4] ^= 1; return b })
		got, err := readAll(t.Context(), table, 0, Range{From: first.Next, Until: records}, record.All())
		wantError(t, err, fault.ErrHistory, path)
		sameRecords(t, got, w.want[0][first.Next:][:len(got)])
	})
}
