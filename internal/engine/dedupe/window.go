// Package dedupe finds the records of a partition that repeat a recent one.
package dedupe

import (
	"crypto/sha256"
	"encoding/binary"
)

// An ID is the digest of a record's identity. The zero ID is that of none.
type ID = [16]byte

// Join returns the ID of one thing followed by another. If either has none, so has the whole.
func Join(a, b ID) ID {
	if a == (ID{}) || b == (ID{}) {
		return ID{}
	}
	sum := sha256.Sum256(append(a[:], b[:]...))
	return ID(sum[:])
}

// BytesPerOffset is the most that a Window takes for each offset of its span.
const BytesPerOffset = 24

// MaxSpan is the longest span that a Window can have.
const MaxSpan = 1 << 31

// A Window remembers the IDs at a partition's last offsets. Its answer depends on
// those offsets alone, so a Window that is shown them again answers alike.
//
// It is a ring with a slot for each offset, and hash chains through it as in deflate:
// nothing is ever deleted, since a chain ends where it leaves the span.
type Window struct {
	span  int64
	base  int64 // the first offset seen
	slots []slot
	heads []int64 // by hash: 1 + the latest offset, counted from base
}

type slot struct {
	id   ID
	back uint32 // how far back the previous one of its chain is, or 0
}

// NewWindow returns a Window of so many offsets. It grows to that size as they come.
func NewWindow(span int64) *Window { return &Window{span: span} }

// Repeats notes an ID, and reports whether it was also at one of the span offsets
// before. Offsets must rise from call to call.
func (w *Window) Repeats(offset int64, id ID) bool {
	if w.slots == nil {
		w.base = offset
	}
	at := offset - w.base
	if size := int64(len(w.slots)); at >= size && size < w.span {
		w.grow(min(max(2*at, 256), w.span))
	}
	found := w.has(at, id)
	w.put(at, id)
	return found
}

func (w *Window) has(at int64, id ID) bool {
	for earlier := *w.head(id) - 1; earlier >= 0 && at-earlier <= w.span; {
		s := &w.slots[earlier%w.span]
		if s.id == id || s.back == 0 {
			return s.id == id
		}
		earlier -= int64(s.back)
	}
	return false
}

func (w *Window) put(at int64, id ID) {
	head, s := w.head(id), slot{id: id}
	if earlier := *head - 1; earlier >= 0 && at-earlier <= w.span {
		s.back = uint32(at - earlier)
	}
	w.slots[at%w.span], *head = s, at+1
}

func (w *Window) head(id ID) *int64 {
	return &w.heads[binary.LittleEndian.Uint64(id[:])%uint64(len(w.heads))]
}

// grow comes only before the ring has wrapped, when a slot's index is its offset.
func (w *Window) grow(size int64) {
	old := w.slots
	w.slots, w.heads = make([]slot, size), make([]int64, (size+1)/2)
	for at, s := range old {
		if s.id != (ID{}) {
			w.put(int64(at), s.id)
		}
	}
}
