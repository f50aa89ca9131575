package record

import "unsafe"

// largestArena is in bytes. What takes more is an exception, and no room is kept for its like.
const largestArena = 8 << 20

// An Arena hands out slices, and after a Reset the same memory again. It has room for
// about what was asked of it between the last two, so a new one just allocates.
type Arena[T any] struct {
	block  []T // its length is what has been handed out
	wanted int
}

// Take returns n items, which hold whatever was there before.
func (a *Arena[T]) Take(n int) []T {
	spare := a.Spare()
	if cap(spare) < n {
		spare = make([]T, n)
	}
	return a.Keep(spare[:n])
}

// Spare returns the room that is left, to append to and then to Keep.
func (a *Arena[T]) Spare() []T { return a.block[len(a.block):] }

// Keep takes what was appended to Spare, whether it fitted there or not.
func (a *Arena[T]) Keep(items []T) []T {
	if a.wanted += len(items); len(items) <= cap(a.Spare()) {
		a.block = a.block[:len(a.block)+len(items)]
	}
	return items[:len(items):len(items)]
}

// Reset ends the life of all that has been handed out.
func (a *Arena[T]) Reset() {
	switch room := cap(a.block); {
	case int64(a.wanted) > largestArena/a.itemSize():
		a.block = nil
	case room < a.wanted || room > 2*a.wanted:
		a.block = make([]T, 0, a.wanted+a.wanted/8)
	}
	a.block, a.wanted = a.block[:0], 0
}

// Size is the number of bytes in its room.
func (a *Arena[T]) Size() int64 { return int64(cap(a.block)) * a.itemSize() }

func (*Arena[T]) itemSize() int64 {
	var item T
	return max(int64(unsafe.Sizeof(item)), 1)
}

// A Buffer is memory for a run of records. Whoever owns the records may Reset it once
// they are done with, and have the next run put there.
type Buffer struct {
	Records Arena[Record]
	Headers Arena[Header]
	Bytes   Arena[byte]
}

// Reset ends the life of all that is in b.
func (b *Buffer) Reset() {
	b.Records.Reset()
	b.Headers.Reset()
	b.Bytes.Reset()
}

// Size is the number of bytes in b's room.
func (b *Buffer) Size() int64 { return b.Records.Size() + b.Headers.Size() + b.Bytes.Size() }
