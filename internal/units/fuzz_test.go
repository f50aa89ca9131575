package units

import (
	"cmp"
	"math/big"
	"strings"
	"testing"
	"time"
	"unicode"
)

// FuzzQuantity holds sizes and spans to exact arithmetic, so that nothing overflows or is read in part.
func FuzzQuantity(f *testing.F) {
	for _, text := range []string{"256MiB", "1.5 GB", ".5kb", "1_000B", "4.35kB", "8589934591GiB", "8589934592GiB", "0", "400d", "1d12h", "1.5h30m", "99999d999999h", "1d-1h"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseBytes(text); err == nil {
			number := strings.TrimRightFunc(strings.TrimSpace(text), unicode.IsLetter)
			unit, _ := ByteUnit(strings.TrimPrefix(strings.TrimSpace(text), number))
			exact, ok := new(big.Rat).SetString(strings.TrimSpace(strings.ReplaceAll(number, "_", "")))
			if !ok || !near(got, exact.Mul(exact, new(big.Rat).SetFloat64(unit))) {
				t.Fatalf("%q is read as %d bytes, and is %v", text, got, exact)
			}
		} else if CheckDot(text) == nil && !strings.Contains(err.Error(), "256MiB") {
			t.Fatalf("%q: %v shows no example", text, err)
		}

		got, ok := ParseSpan(text)
		if !ok {
			return
		}
		days, clock, found := strings.Cut(text, "d")
		if !found {
			days, clock = "0", text
		}
		exact, isNumber := new(big.Int).SetString(days, 10)
		rest, err := time.ParseDuration(cmp.Or(clock, "0"))
		if !isNumber || err != nil || exact.Mul(exact, big.NewInt(int64(24*time.Hour))).Cmp(big.NewInt(int64(got-rest))) != 0 || got < rest {
			t.Fatalf("%q is read as %v", text, got)
		}
	})
}

// near allows for a part of a byte, and for the 53 bits of a float.
func near(got int64, exact *big.Rat) bool {
	off := new(big.Rat).Sub(exact, big.NewRat(got, 1))
	return got >= 0 && off.Abs(off).Cmp(big.NewRat(1+got>>50, 1)) <= 0
}
