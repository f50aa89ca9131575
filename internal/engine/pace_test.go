package engine

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPacer(t *testing.T) {
	const ms = time.Millisecond
	type load struct{ after, cost, sentAt time.Duration }
	for name, loads := range map[string][]load{
		"steady":                           {{0, 100 * ms, 100 * ms}, {0, 100 * ms, 200 * ms}, {0, 100 * ms, 300 * ms}},
		"work overlaps the wait":           {{0, 100 * ms, 100 * ms}, {60 * ms, 100 * ms, 200 * ms}, {90 * ms, 100 * ms, 300 * ms}},
		"a stall is not made up for":       {{0, 100 * ms, 100 * ms}, {5000 * ms, 100 * ms, 5100 * ms}, {0, 100 * ms, 5200 * ms}},
		"a large record goes on credit":    {{0, time.Minute, 200 * ms}, {0, 100 * ms, time.Minute + 100*ms}},
		"what costs nothing need not wait": {{0, time.Minute, 200 * ms}, {0, 0, 200 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, began := newPacer(defaultMemory), time.Now()
				for i, l := range loads {
					time.Sleep(l.after)
					if err := p.wait(t.Context(), l.cost); err != nil || time.Since(began) != l.sentAt {
						t.Fatalf("load %d went at %v, want %v (%v)", i, time.Since(began), l.sentAt, err)
					}
				}
			})
		})
	}
}

func TestTransactionsAreSizedToTheLink(t *testing.T) {
	for _, bytesPerSecond := range []int64{100 << 10, 5 << 20, 1 << 30} {
		p := newPacer(defaultMemory)
		var took time.Duration
		for range 20 {
			weight, _ := p.limits()
			took = time.Duration(weight) * time.Second / time.Duration(bytesPerSecond)
			p.observe(weight, took)
		}
		if weight, _ := p.limits(); took > transactionSpan || (took < transactionSpan/2 && weight != defaultMemory/8) {
			t.Errorf("at %d B/s a transaction is %d bytes and takes %v", bytesPerSecond, weight, took)
		}
	}
}
