package job

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

var letters = kafka.Topic{Name: "dlt", Cluster: "c", ID: "i"}

func open(t *testing.T, s *Store, topic kafka.Topic) *Ledger {
	t.Helper()
	l, err := s.Ledger(topic)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// commit keeps each key's last value, as the job topic does, and returns how much that is in all.
func commit(s *Store, l *Ledger) (bytes int) {
	for _, m := range s.Changes(l) {
		s.latest[strings.TrimPrefix(string(m.Key), s.name+"/")] = m.Value
	}
	for key, value := range s.latest {
		bytes += len(key) + len(value)
	}
	return bytes
}

func one(offset int64) record.Range { return record.Range{From: offset, Until: offset + 1} }

func TestLedgerStaysSmallAtMillionsOfInterleavedRecords(t *testing.T) {
	const n = 4_000_000
	s, coin := NewStore(nil, DrainName(letters.Name), nil), rand.New(rand.NewPCG(1, 2))
	l, drained := open(t, s, letters), make([]bool, n)
	for offset := range int64(n) {
		if drained[offset] = coin.IntN(2) == 0; drained[offset] {
			l.Add(3, one(offset))
		}
	}
	if size := commit(s, l); size > n/5 {
		t.Errorf("half of %d records, at random, take %d bytes", n, size)
	}
	l = open(t, s, letters)
	for offset, want := range drained {
		if l.Has(3, int64(offset)) != want {
			t.Fatalf("offset %d was stored wrongly", offset)
		}
	}
	l.Add(3, record.Range{Until: n})
	if size := commit(s, l); size > n/50 {
		t.Errorf("all of %d records take %d bytes", n, size)
	}
	if l.Add(3, one(7)); len(s.Changes(l)) > 0 {
		t.Error("a page that did not change was written")
	}
}

func TestLedgerRangesCrossPages(t *testing.T) {
	s := NewStore(nil, DrainName(letters.Name), nil)
	l, long := open(t, s, letters), record.Range{From: pageSize - 5, Until: 3*pageSize + 5}
	l.Add(0, one(2))
	l.Add(0, long)
	l.Add(1, one(long.Until))
	commit(s, l)

	l = open(t, s, letters)
	if runs := l.Runs(0, 2); !slices.Equal(runs, []record.Range{long}) {
		t.Errorf("the runs are %v", runs)
	}
	cut := l.Clone()
	cut.Forget(0, pageSize+1)
	if all, left := l.Count(0, record.Range{Until: 1 << 62}), cut.Count(0, record.Range{Until: 1 << 62}); all != 2*pageSize+11 || left != 7 {
		t.Errorf("it has %d offsets, and its copy %d", all, left)
	}
	if open(t, s, kafka.Topic{Name: "dlt", Cluster: "c", ID: "recreated"}).Has(0, 2) {
		t.Error("a recreated topic has the old one's ledger")
	}
}

func TestDamagedLedgerIsNotTakenForAnEmptyOne(t *testing.T) {
	for _, value := range []string{
		`{"format":1}`, `{"format":3}`, `{"format":1,"ledger":{"partition":0,"from":0,"bits":"AAAA"}}`, `{"format":1,"ledger":{"partition":1,"from":0}}`,
	} {
		s := NewStore(nil, DrainName(letters.Name), nil)
		s.latest["ledger/c/i/0/0"] = []byte(value)
		if _, err := s.Ledger(letters); err == nil {
			t.Errorf("%s was read", value)
		}
	}
}
