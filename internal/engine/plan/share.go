package plan

import "math/bits"

// A Share is a shard's part of a whole: the parts from From to just before Until, of so many.
type Share struct{ From, Until, Of int }

// Fraction returns the share as a number from 0 to 1.
func (s Share) Fraction() float64 { return float64(s.Until-s.From) / float64(s.Of) }

// Share returns a shard's part of the rate.
func (r Rate) Share(s Share) Rate {
	return Rate{Records: r.Records * s.Fraction(), Bytes: r.Bytes * s.Fraction()}
}

// Share returns a shard's part of the budget. The counts of all shards add up to the whole.
func (b Budget) Share(s Share) Budget {
	upTo := func(parts int) int64 {
		high, low := bits.Mul64(uint64(b.Count), uint64(parts))
		n, _ := bits.Div64(high, low, uint64(s.Of))
		return int64(n)
	}
	return Budget{Percent: b.Percent, Count: upTo(s.Until) - upTo(s.From)}
}
