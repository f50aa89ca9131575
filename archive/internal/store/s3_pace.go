package store

import (
	"context"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/retry"
)

const (
	shortestGap = 10 * time.Millisecond
	longestGap  = 250 * time.Millisecond
	noticeable  = 3 * time.Second
)

// A pace spaces out all the requests to a store that throttles some. The gap
// between them doubles with each round of refusals, and halves with each success.
type pace struct {
	mu      sync.Mutex
	gap     time.Duration
	next    time.Time // no request starts sooner
	widened time.Time
	warned  time.Time
}

// wait returns when it is a request's turn.
func (p *pace) wait(ctx context.Context) error {
	for {
		p.mu.Lock()
		early := time.Until(p.next)
		if early <= 0 {
			p.next = time.Now().Add(p.gap)
		}
		p.mu.Unlock()
		if early <= 0 {
			return nil
		}
		if err := retry.Sleep(ctx, early); err != nil {
			return err
		}
	}
}

// throttled notes the refusal of a request, and the pause that the store asked for.
func (p *pace) throttled(sent time.Time, pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if sent.After(p.widened) { // those that were already under way tell nothing new
		p.gap, p.widened = min(max(2*p.gap, shortestGap), longestGap), now
	}
	if resume := now.Add(max(pause, p.gap)); resume.After(p.next) {
		p.next = resume
	}
}

// worthAWarning is true at most once a minute, for a request that is held up noticeably.
func (p *pace) worthAWarning(since time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next.Sub(since) < noticeable || time.Since(p.warned) < time.Minute {
		return false
	}
	p.warned = time.Now()
	return true
}

func (p *pace) succeeded() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gap /= 2; p.gap < shortestGap/10 {
		p.gap = 0
	}
}
