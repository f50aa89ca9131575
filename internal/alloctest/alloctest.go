// Package alloctest lets a test bound the memory that a call takes.
package alloctest

import (
	"runtime"
	"testing"
)

// Within fails the test if more than limit bytes are allocated while do runs. It counts
// the whole process, so the test must not be a parallel one.
func Within(tb testing.TB, limit uint64, do func()) {
	tb.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > limit {
		tb.Errorf("%d KiB were allocated, and the limit is %d", took>>10, limit>>10)
	}
}
