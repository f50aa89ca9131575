package match

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

// A log is a partition that is read a few records at a time.
type log struct {
	entries                          []Entry
	read                             int
	paired, crossed, missing, strays int
}

func (l *log) Read(context.Context) ([]Entry, bool, error) {
	from := l.read
	l.read = min(from+7, len(l.entries))
	return l.entries[from:l.read], l.read == len(l.entries), nil
}

func (l *log) Paired(_, _ Entry, crossed *Entry) {
	if l.paired++; crossed != nil {
		l.crossed++
	}
}

func (l *log) Unpaired(missing, strays []Entry) {
	l.missing, l.strays = l.missing+len(missing), l.strays+len(strays)
}

func numbered(source int32, n int) (entries []Entry) {
	for i := range n {
		entries = append(entries, Entry{Print: Print{Key: uint64(source), Value: uint64(i + 1)}, From: Origin{source, int64(i)}})
	}
	return entries
}

func examine(t *testing.T, o Options, want, got []Entry) (*log, error) {
	l := &log{entries: slices.Clone(got)}
	for i := range l.entries {
		if l.entries[i].Offset = int64(i); !o.Labelled {
			l.entries[i].From = Nowhere
		}
	}
	m := New(l, o)
	for _, e := range want {
		if err := m.Expect(t.Context(), e); err != nil {
			return l, err
		}
		if m.wanted.size > o.Room || m.ahead.size > o.Room+7 {
			t.Fatalf("it holds %d and %d records, with room for %d", m.wanted.size, m.ahead.size, o.Room)
		}
	}
	return l, m.Finish(t.Context())
}

func TestEachFaultIsFoundInLittleRoom(t *testing.T) {
	const n = 500
	random, want := rand.New(rand.NewPCG(1, 2)), numbered(0, n)
	for round := range 400 {
		o := Options{Room: 20, Alone: true, Labelled: round%2 == 0}
		at, length := random.IntN(n-100), 1+random.IntN(15)
		if o.Labelled {
			length = 1 + random.IntN(99)
		}
		swapped, changed := slices.Clone(want), slices.Clone(want)
		swapped[at], swapped[at+1] = swapped[at+1], swapped[at]
		for i := range length {
			changed[at+i].Headers++
		}
		type counts struct{ crossed, missing, strays int }
		for name, c := range map[string]struct {
			got []Entry
			counts
		}{
			"sound":    {want, counts{}},
			"lost":     {slices.Delete(slices.Clone(want), at, at+length), counts{missing: length}},
			"repeated": {slices.Insert(slices.Clone(want), at+length, want[at:at+length]...), counts{strays: length}},
			"swapped":  {swapped, counts{crossed: 1}},
			"changed":  {changed, counts{missing: length, strays: length}},
		} {
			l, err := examine(t, o, want, c.got)
			if got := (counts{l.crossed, l.missing, l.strays}); err != nil || got != c.counts || l.paired != n-l.missing {
				t.Fatalf("%d %s at %d, labelled %v: got %+v, want %+v (%v)", length, name, at, o.Labelled, got, c.counts, err)
			}
		}
	}
}

func TestLongRunsOfOtherRecordsAndALostHeadArePassed(t *testing.T) {
	want, others := numbered(0, 300), numbered(1, 200)
	l, err := examine(t, Options{Room: 20, Alone: true}, want, slices.Concat(others, want[:150], others, want[150:], others))
	if err != nil || l.paired != 300 || l.crossed != 0 || l.strays != 600 {
		t.Errorf("among others: %d paired, %d crossed, %d strays (%v)", l.paired, l.crossed, l.strays, err)
	}
	if l, err = examine(t, Options{Room: 20, Alone: true, Headless: true}, want, want[200:]); err != nil || l.paired != 100 || l.missing != 200 {
		t.Errorf("with no head: %d paired, %d missing (%v)", l.paired, l.missing, err)
	}
}

func TestSourcesThatHaveDriftedApartNeedRoom(t *testing.T) {
	a, b := numbered(0, 100), numbered(1, 100)
	if _, err := examine(t, Options{Room: 20, Labelled: true}, slices.Concat(a, b), slices.Concat(b, a)); !errors.Is(err, ErrCrowded) {
		t.Errorf("got %v", err)
	}
	if l, err := examine(t, Options{Room: 200, Labelled: true}, slices.Concat(a, b), slices.Concat(b, a)); err != nil || l.paired != 200 || l.crossed != 0 {
		t.Errorf("%d paired, %d crossed (%v)", l.paired, l.crossed, err)
	}
}
