package engine

import (
	"context"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/retry"
)

const (
	// transactionSpan is about the longest that a transaction should take, well
	// inside its timeout.
	transactionSpan = time.Second
	// smoothSpan is how much of the rate one transaction carries if the cluster
	// keeps up, and so the largest burst that consumers see.
	smoothSpan = 100 * time.Millisecond
	// followsAtOnce is how long an open transaction waits for another load.
	followsAtOnce = 50 * time.Millisecond

	firstWeight = 4 << 20
	leastWeight = 64 << 10
)

// A pacer decides how large a transaction is and when it may begin. One
// goroutine calls wait; the rest is safe for concurrent use.
type pacer struct {
	paid time.Time // when all that was let through will have been within the rate

	rate plan.Rate // of this shard

	mu      sync.Mutex
	held    time.Duration // in all waits
	weight  int64
	ceiling int64
	span    time.Duration
}

func newPacer(memory int64) *pacer {
	ceiling := memory / 8
	return &pacer{weight: min(firstWeight, ceiling), ceiling: ceiling, span: smoothSpan}
}

// setRate forgives what was owed at the old rate. No wait may be under way.
func (p *pacer) setRate(rate plan.Rate) {
	if rate != p.rate {
		p.rate, p.paid = rate, time.Time{}
	}
}

func (p *pacer) waited() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held
}

// limits returns the most memory, and the most time at the rate, for the next load.
func (p *pacer) limits() (weight int64, cost time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.weight, p.span
}

// slice returns the most memory for a load that shares its transaction. It is small,
// which saves memory and stays in the processor's cache, but enough to make good
// batches for that many partitions, and to keep a distant cluster busy.
func (p *pacer) slice(partitions int32, roundTrip time.Duration) int64 {
	const perPartition, perSecond = 1 << 20, 1 << 30
	enough := max(firstWeight, int64(partitions)*perPartition, int64(roundTrip.Seconds()*perSecond))
	return min(enough, p.ceiling*2/3) // three are alive where otherwise two would be
}

// time runs send, and observes it if it succeeds.
func (p *pacer) time(weight int64, send func() error) error {
	began := time.Now()
	err := send()
	if err == nil {
		p.observe(weight, time.Since(began))
	}
	return err
}

// observe learns from a commit. A slow link gets smaller transactions, so that
// they do not time out; a distant one gets longer ones, so that round trips do
// not hold the job below its rate.
func (p *pacer) observe(weight int64, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.span = min(max(took*3/2, smoothSpan), 2*transactionSpan)
	switch {
	case took > transactionSpan:
		p.weight = max(p.weight/2, leastWeight)
	case took < transactionSpan/2 && weight >= p.weight:
		p.weight = min(p.weight*2, p.ceiling)
	}
}

// slowDown starts small again after a failure, which may have been a timeout.
func (p *pacer) slowDown() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.weight = leastWeight
}

// wait returns when a load of that cost may be sent. Idle time is credited only
// up to one load, so a stall is not made up for in a burst. A record that costs
// more than a load should is sent on credit, and the next load waits for it.
func (p *pacer) wait(ctx context.Context, cost time.Duration) error {
	if cost == 0 {
		return ctx.Err()
	}
	_, span := p.limits()
	start := time.Now()
	if !p.paid.IsZero() {
		start = start.Add(-span)
	}
	if p.paid.After(start) {
		start = p.paid
	}
	p.paid = start.Add(cost)
	began := time.Now()
	err := retry.Sleep(ctx, start.Add(min(cost, 2*span)).Sub(began))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held += time.Since(began)
	return err
}
