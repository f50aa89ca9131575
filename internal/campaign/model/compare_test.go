package model

import (
	"errors"
	"testing"
)

func TestCompareNamesEachBreach(t *testing.T) {
	a, b, other := Record{Time: 1}, Record{Time: 2}, Record{Time: 3}
	emptied := b
	emptied.Key = []byte{}
	want := []Stream{{a, b}, {other}}
	for _, c := range []struct {
		name    string
		got     []Record
		repeats bool
		breach  error
	}{
		{"streams interleave", []Record{a, other, b}, false, nil},
		{"one is missing", []Record{a, other}, false, ErrLost},
		{"one comes again", []Record{a, b, a, other}, false, ErrTwice},
		{"one may come again", []Record{a, b, a, other}, true, nil},
		{"first copies are swapped", []Record{b, a, b, other}, true, ErrReordered},
		{"null has become empty", []Record{a, emptied, other}, false, ErrChanged},
	} {
		if err := errors.Join(Compare(want, c.got, c.repeats)...); !errors.Is(err, c.breach) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.breach)
		}
	}
}
