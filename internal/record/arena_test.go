package record

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestWhatAnArenaHandsOutNeverOverlaps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var a Arena[byte]
	for range 500 {
		var got, want [][]byte
		for i := range r.IntN(20) {
			text := bytes.Repeat([]byte{byte(i)}, r.IntN(1<<r.IntN(10)))
			var kept []byte
			if r.IntN(2) == 0 {
				kept = a.Take(len(text))
				copy(kept, text)
			} else {
				kept = a.Keep(append(a.Spare(), text...))
			}
			if cap(kept) != len(text) {
				t.Fatalf("%d bytes have room for %d", len(text), cap(kept))
			}
			got, want = append(got, kept), append(want, text)
		}
		if !bytes.Equal(bytes.Join(got, nil), bytes.Join(want, nil)) {
			t.Fatalf("got %v, want %v", got, want)
		}
		a.Reset()
	}
}

func TestAnArenaFollowsWhatIsAskedOfIt(t *testing.T) {
	var a Arena[int64]
	for _, n := range []int{1000, 100_000, 10} {
		round := func() {
			a.Take(n)
			a.Take(n)
			a.Reset()
		}
		if allocations := testing.AllocsPerRun(5, round); allocations != 0 || a.Size() > 2*2*8*int64(n) {
			t.Errorf("two slices of %d take %v allocations, and keep %d bytes", n, allocations, a.Size())
		}
	}
}

func TestAnArenaKeepsNoRoomForAnOutsizeRound(t *testing.T) {
	var a Arena[byte]
	a.Take(largestArena + 1)
	if a.Reset(); a.Size() != 0 {
		t.Errorf("it keeps %d bytes", a.Size())
	}
}
