package archive

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

func TestShortRangesOfASparseTopic(t *testing.T) {
	t.Parallel()
	const minute, hour, apart, count, roomy = 60_000, 3_600_000, 4000, 12_000, 64 << 20
	w := newWorld(t, 1)
	random, noise := rand.New(rand.NewPCG(1, 2)), rand.NewChaCha8([32]byte{})
	records := make([]Record, count)
	for i := range records { // a row group holds three hours, a little out of order
		records[i] = Record{Value: make([]byte, 250), Timestamp: epoch + apart*int64(i) + random.Int64N(minute/2)}
		must(noise.Read(records[i].Value))
		records[i].Value[0] = '{'
	}
	w.produce(0, records...)
	same(t, "files", w.run().Files, 1)
	path, all := w.path("data/0/*"), Range{Until: count}
	sound := must(os.ReadFile(path))
	want := func(offsets, times Range) []Record {
		return slices.DeleteFunc(slices.Clone(w.want[0]), func(r Record) bool { return !offsets.Contains(r.Offset) || !times.Contains(r.Timestamp) })
	}

	t.Run("an hour is surveyed and read for little more than it holds", func(t *testing.T) {
		for from := int64(epoch); from < epoch+12*hour; from += 47 * minute {
			m, times := w.metered(roomy), Range{From: from, Until: from + hour}
			table, held := m.table(t), want(all, times)
			sameRecords(t, must(readAll(t.Context(), table, 0, all, times)), held)
			trimmed := Range{From: held[0].Offset, Until: held[len(held)-1].Offset + 1}
			sameRecords(t, must(readAll(t.Context(), table, 0, trimmed, times)), held)
			if share := int64(len(sound) * len(held) / count); m.bytes > share*14/10 {
				t.Errorf("fetched %d bytes for %d", m.bytes, share)
			}
		}
	})
	t.Run("any ranges give exactly their records", func(t *testing.T) {
		for _, limit := range []int64{roomy, 200 << 10} {
			m := w.metered(limit)
			table := m.table(t)
			for range 10 {
				offset, from := random.Int64N(count), epoch+random.Int64N(13*hour)
				offsets, times := Range{From: offset, Until: min(offset+1+random.Int64N(6000), count)}, Range{From: from, Until: from + random.Int64N(7*hour)}
				sameRecords(t, must(readAll(t.Context(), table, 0, offsets, record.All())), want(offsets, record.All()))
				sameRecords(t, must(readAll(t.Context(), table, 0, offsets, times)), want(offsets, times))
				sameRecords(t, must(readAll(t.Context(), table, 0, all, times)), want(all, times))
				if size := m.archive.hold.shelf.size; size > limit/2 {
					t.Fatalf("%d bytes are on the shelf", size)
				}
			}
		}
	})
	t.Run("damage to anything that a range needs withholds its first record", func(t *testing.T) {
		times := Range{From: epoch + 2*hour, Until: epoch + 4*hour} // the end of one group and the start of the next
		held, f := want(all, times), w.table().snapshot.Files[0][0]
		slicesAt := must(w.table().fetcher.groups(t.Context(), f, false))[1].Slices.Bytes.From
		for _, at := range []int{bytes.Index(sound, held[len(held)-1].Value[:40]), int(f.Index.Bytes.From), int(slicesAt)} {
			flipped := bytes.Clone(sound)
			flipped[at] ^= 1
			check(os.WriteFile(path, flipped, 0o600))
			table := w.table()
			_, err := table.Read(t.Context(), 0, all, times)
			wantError(t, err, fault.ErrHistory, path)
			check(os.WriteFile(path, sound, 0o600))
			sameRecords(t, must(readAll(t.Context(), table, 0, all, times)), held) // nothing damaged was kept
		}
	})
}
