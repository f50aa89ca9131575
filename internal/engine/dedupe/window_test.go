package dedupe

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"
	"unsafe"
)

func TestWindowAgreesWithRememberingEverything(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, span := range []int64{1, 2, 7, 256, 257, 3000} {
		w, last, offset, repeats := NewWindow(span), map[ID]int64{}, random.Int64N(1e12), 0
		for range 20_000 {
			if offset += 1 + random.Int64N(2); random.IntN(2000) == 0 {
				offset += random.Int64N(3 * span)
			}
			n := random.Int64N(span + 1)
			sum := sha256.Sum256([]byte{byte(n), byte(n >> 8)})
			id := ID(sum[:])
			earlier, seen := last[id]
			want := seen && offset-earlier <= span
			if got := w.Repeats(offset, id); got != want {
				t.Fatalf("span %d: got %t at offset %d, last seen at %d", span, got, offset, earlier)
			}
			if last[id] = offset; want {
				repeats++
			}
		}
		size := len(w.slots)*int(unsafe.Sizeof(slot{})) + 8*len(w.heads)
		if repeats < 1000 || int64(size) > (span+1)*BytesPerOffset {
			t.Errorf("span %d: %d repeats, in %d bytes", span, repeats, size)
		}
	}
}
