package datafile

import (
	"math"

	"github.com/reprise-stream/reprise/internal/record"
)

// lastDate is the last millisecond of the year 9999, where SQL's calendar ends.
const lastDate = 253402300799999

// Dated reports whether a timestamp is neither missing nor absurd.
func Dated(ms int64) bool { return 0 <= ms && ms <= lastDate }

// Bounds are the least and the greatest of some timestamps.
type Bounds struct {
	Min int64 `json:"min"`
	Max int64 `json:"max"`
}

// Widen returns b stretched over o. Nil bounds hold nothing, and b may be changed.
func (b *Bounds) Widen(o *Bounds) *Bounds {
	switch {
	case o == nil:
	case b == nil:
		b = new(*o)
	default:
		b.Min, b.Max = min(b.Min, o.Min), max(b.Max, o.Max)
	}
	return b
}

func (b *Bounds) equal(o *Bounds) bool { return b == o || b != nil && o != nil && *b == *o }

// Range returns the smallest range that contains b.
func (b *Bounds) Range() record.Range {
	if b == nil {
		return record.Range{}
	}
	const last = math.MaxInt64 - 1 // a range that ends after this has no end
	return record.Range{From: min(b.Min, last), Until: min(b.Max, last) + 1}
}

func (b *Bounds) overlaps(r record.Range) bool {
	return b != nil && b.Min <= b.Max && r.Contains(max(b.Min, r.From)) && r.From <= b.Max
}

// Times bounds the timestamps of some records. Dated leaves out those that are
// missing or absurd, so that one such record does not put its neighbours in
// every time range.
type Times struct {
	All   *Bounds `json:"all,omitempty"`
	Dated *Bounds `json:"dated,omitempty"`
}

func (t *Times) add(ms int64) {
	one := Bounds{Min: ms, Max: ms}
	t.All = t.All.Widen(&one)
	if Dated(ms) {
		t.Dated = t.Dated.Widen(&one)
	}
}

// MayHold reports whether any of the records could be stamped within r.
func (t Times) MayHold(r record.Range) bool {
	if !t.All.overlaps(r) {
		return false
	}
	before, after := Bounds{Min: t.All.Min, Max: -1}, Bounds{Min: lastDate + 1, Max: t.All.Max}
	return t.Dated.overlaps(r) || before.overlaps(r) || after.overlaps(r)
}
