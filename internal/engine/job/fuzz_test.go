package job

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/record"
)

// FuzzState holds that a job's records are refused by name, or give a state that can be resumed and stored again.
func FuzzState(f *testing.F) {
	const manifest = `{"format":1,"manifest":{"started":"2026-12-25T03:53:25.29Z","shards":1,"source":{"name":"in","partitions":2},"ends":{"0":50},` +
		`"selection":{"offsets":{"0":{"from":0,"until":50}}},"census":{"records":100},"pins":[{"to":"2","versions":{"1":"ab"}}]}}`
	const checkpoint = `{"format":1,"checkpoint":{"positions":{"0":2},"counts":{"read":2,"published":1,"rejected":1,"versions":{"1":2}},` +
		`"pulse":{"at":"2026-12-25T03:53:26+01:00","per_second":1.5},"timeline":{"seconds":5,"by_start":{"1700000000000":{"1":2}}}}}`
	f.Add([]byte(manifest), []byte(checkpoint), []byte(`{"format":1,"rate":{"records":5}}`))
	f.Add([]byte(`{"format":2,"generation":1}`), []byte(checkpoint), []byte(`{"format":2,"generation":1}`))
	f.Add([]byte(`{"format":3}`), []byte("{"), []byte("null"))
	for from, to := range map[string]string{`"shards":1`: `"shards":-1`, `{"0":2}`: `{"0":-2}`, "+01:00": "+24:00"} {
		f.Add([]byte(strings.Replace(manifest, from, to, 1)), []byte(strings.Replace(checkpoint, from, to, 1)), []byte(`{"format":1}`))
	}
	f.Fuzz(func(t *testing.T, manifest, checkpoint, rate []byte) {
		state, err := records{"j", map[string][]byte{manifestKey: manifest, checkpointKey(0): checkpoint, rateKey: rate}}.state()
		if err != nil {
			if !strings.Contains(err.Error(), "topic "+TopicName) {
				t.Fatalf("%v does not say where", err)
			}
			return
		}
		resumed := state.Of(0)
		resumed.Timeline.Add(1_700_000_000_000, "1", 1)
		for partition, position := range resumed.Positions {
			if partition < 0 || position < 0 {
				t.Fatalf("%s resumes partition %d at %d", checkpoint, partition, position)
			}
		}
		if state.Manifest != nil && state.Manifest.Shards != len(state.Shards) {
			t.Fatalf("%s has %d shards", manifest, len(state.Shards))
		}
		stored, back := encode(envelope{Manifest: state.Manifest, Checkpoint: &resumed, Rate: state.Rate}), envelope{}
		if err := decode(stored, &back); err != nil || !bytes.Equal(encode(back), stored) {
			t.Fatalf("%s is read back as %s: %v", stored, encode(back), err)
		}
	})
}

// FuzzLedgerPage holds that a page is refused, or settles the same offsets by every measure, also once it is stored again.
func FuzzLedgerPage(f *testing.F) {
	deflated := NewLedger().deflate(&page{0: 0x0f, 1: 0xff, 1023: 0x80})
	f.Add(int32(0), int64(0), deflated, uint16(3))
	f.Add(int32(7), int64(5*pageSize), NewLedger().deflate(&page{}), uint16(pageSize-1))
	f.Add(int32(0), int64(100), deflated, uint16(0))
	f.Add(int32(0), int64(-pageSize), deflated, uint16(0))
	f.Add(int32(0), int64(1<<63-pageSize), deflated, uint16(0))
	f.Fuzz(func(t *testing.T, partition int32, from int64, bits []byte, added uint16) {
		s := NewStore(nil, DrainName(letters.Name), nil)
		key := open(t, s, letters).key(pageID{partition, from})
		s.latest[key] = encode(envelope{Ledger: &storedPage{partition, from, bits}})
		l, err := s.Ledger(letters)
		if err != nil {
			if !strings.Contains(err.Error(), key) {
				t.Fatalf("%v does not say where", err)
			}
			return
		}
		l.Add(partition, one(from+int64(added%pageSize)))
		commit(s, l)
		var settled, inRuns []int64
		for i := range int64(pageSize) {
			if l.Has(partition, from+i) {
				settled = append(settled, from+i)
			}
		}
		for _, run := range open(t, s, letters).Runs(partition, 1) {
			for offset := run.From; offset < run.Until; offset++ {
				inRuns = append(inRuns, offset)
			}
		}
		if n := l.Count(partition, record.All()); n == 0 || n != int64(len(settled)) || !slices.Equal(settled, inRuns) {
			t.Fatalf("the page at %d counts %d, has %d, and is stored with %d", from, n, len(settled), len(inRuns))
		}
	})
}
