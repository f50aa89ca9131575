// Package retry repeats an operation through a short outage.
package retry

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// A Backoff paces the attempts at one operation, and gives up once they have
// been failing for Patience.
type Backoff struct {
	Patience time.Duration

	since time.Time
	pause time.Duration
}

// Wait is called after a failure. It pauses, and reports whether to try again.
func (b *Backoff) Wait(ctx context.Context) bool {
	if b.since.IsZero() {
		b.since, b.pause = time.Now(), firstPause
	}
	if time.Since(b.since) >= b.Patience {
		return false
	}
	pause := b.pause/2 + rand.N(b.pause/2)
	b.pause = min(2*b.pause, longestPause)
	return Sleep(ctx, pause) == nil
}

// Sleep pauses for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
