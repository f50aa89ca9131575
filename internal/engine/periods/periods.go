// Package periods counts records over time, in a bounded number of periods that
// lengthen as the records spread.
package periods

import (
	"maps"
	"time"
)

const (
	// Only periods that hold records count towards most, so a stray timestamp costs
	// one, and not the detail of the rest.
	most = 20
	// Undated is the start of the period for timestamps that are no date.
	Undated   = -1
	year10000 = 253402300800000
)

// lengths each divide the next, so that short periods merge exactly into long ones.
var lengths = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour,
	3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour, 28 * 24 * time.Hour, 364 * 24 * time.Hour,
}

// IsDate reports whether a time in milliseconds lies in the years 1970 to 9999.
func IsDate(ms int64) bool { return ms >= 0 && ms < year10000 }

// Counts has a count for each period and key. Its zero value is empty. Its JSON is
// stored in checkpoints.
type Counts[K comparable] struct {
	Seconds int64                 `json:"seconds,omitempty"` // in a period; zero until it is first lengthened
	ByStart map[int64]map[K]int64 `json:"by_start"`
}

// Length returns that of a period.
func (c *Counts[K]) Length() time.Duration {
	return max(time.Duration(c.Seconds)*time.Second, lengths[0])
}

// StartOf returns the start of the period that a time falls in.
func (c *Counts[K]) StartOf(ms int64) int64 {
	if !IsDate(ms) {
		return Undated
	}
	return ms - ms%c.Length().Milliseconds()
}

// Add counts n records of that time.
func (c *Counts[K]) Add(ms int64, key K, n int64) {
	if n == 0 {
		return
	}
	c.at(ms)[key] += n
	for len(c.ByStart) > most {
		if !c.Lengthen() {
			return
		}
	}
}

func (c *Counts[K]) at(ms int64) map[K]int64 {
	start := c.StartOf(ms)
	counts := c.ByStart[start]
	if counts != nil {
		return counts
	}
	if c.ByStart == nil {
		c.ByStart = map[int64]map[K]int64{}
	}
	if len(c.ByStart) >= 2*most && start != Undated { // decades apart, which only wild timestamps are
		return c.at(Undated)
	}
	counts = map[K]int64{}
	c.ByStart[start] = counts
	return counts
}

// Lengthen merges the periods into the next longer ones, if there are any.
func (c *Counts[K]) Lengthen() bool {
	for _, length := range lengths {
		if length <= c.Length() {
			continue
		}
		shorter := c.ByStart
		c.Seconds, c.ByStart = int64(length.Seconds()), nil
		for start, counts := range shorter {
			merged := c.at(start)
			for key, n := range counts {
				merged[key] += n
			}
		}
		return true
	}
	return false
}

// Clone returns a copy that shares nothing with c.
func (c *Counts[K]) Clone() Counts[K] {
	clone := Counts[K]{Seconds: c.Seconds, ByStart: maps.Clone(c.ByStart)}
	for start, counts := range c.ByStart {
		clone.ByStart[start] = maps.Clone(counts)
	}
	return clone
}
