package periods

import (
	"testing"

	"pgregory.net/rapid"
)

func TestCountsAreBoundedAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spread := rapid.SampledFrom([]int64{5_000, 86_400_000, 2 * year10000}).Draw(t, "spread")
		times := rapid.SliceOfN(rapid.Int64Range(-1, spread), 0, 300).Draw(t, "times")
		var c Counts[string]
		for _, ms := range times {
			c.Add(ms, "a", 1)
		}
		clone := c.Clone()
		c.Add(0, "a", 1)

		want, sum := map[int64]int64{}, 0
		for _, ms := range times {
			want[clone.StartOf(ms)]++
		}
		for start, counts := range clone.ByStart {
			if sum += int(counts["a"]); spread < year10000 && counts["a"] != want[start] {
				t.Errorf("the period from %d has %d, want %d", start, counts["a"], want[start])
			}
		}
		if sum != len(times) || len(clone.ByStart) > 2*most+1 {
			t.Errorf("%d records are counted as %d, in %d periods", len(times), sum, len(clone.ByStart))
		}
	})
}
