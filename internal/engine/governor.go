package engine

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/retry"
)

// A governor holds a job to what the slowest of some consumer groups can take. A nil
// one holds it to nothing.
//
// It lets through the room that is left under the ceiling, spread over twice the time
// between a group's commits. The rate thus falls smoothly to the group's own as the
// lag rises, and since no error is summed over time, it does not overshoot and swing back.
type governor struct {
	ceiling float64
	share   float64 // of the room, among shards
	measure func(context.Context) ([]groupLag, error)
	log     *slog.Logger

	mu       sync.Mutex
	groups   []groupHistory // in the order that measure gives
	measured time.Time
	admitted float64 // records, since just before then
	held     time.Duration
}

// A groupLag is how far a group is behind, and a number that grows as it commits.
type groupLag struct{ lag, committed int64 }

// A groupHistory is what is known of one group.
type groupHistory struct {
	groupLag
	since     time.Time        // of its last commit, or of when it last had nothing to commit
	intervals [3]time.Duration // its last few
}

// blindAfter is how old a measurement may be before the job stops for want of one.
const blindAfter = 10 * time.Second

func (g *governor) run(ctx context.Context) {
	for failing := false; g != nil; {
		err := g.look(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			g.log.Warn("the consumers' lag cannot be read, and the job will wait until it can", "error", err)
		}
		if failing = err != nil; retry.Sleep(ctx, pollEvery) != nil {
			return
		}
	}
}

func (g *governor) look(ctx context.Context) error {
	g.mu.Lock()
	counted := g.admitted
	g.mu.Unlock()
	lags, err := g.measure(ctx)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.measured, g.admitted = time.Now(), g.admitted-counted
	for i, now := range lags {
		if i == len(g.groups) {
			g.groups = append(g.groups, groupHistory{groupLag: now, since: g.measured})
		}
		p := &g.groups[i]
		if now.committed > p.committed {
			p.intervals = [...]time.Duration{p.intervals[1], p.intervals[2], g.measured.Sub(p.since)}
		}
		if now.committed > p.committed || now.lag == 0 {
			p.since = g.measured
		}
		p.groupLag = now
	}
	return nil
}

// rate returns the records a second that this shard may publish now.
func (g *governor) rate() float64 {
	// A trickle gets a consumer past aborted records, which it may never commit by themselves.
	const trickle, stopAt = 0.01, 1.25
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.measured) > blindAfter {
		return 0
	}
	rate := math.Inf(1)
	for _, p := range g.groups {
		lag := float64(p.lag) + g.admitted/g.share
		if lag >= stopAt*g.ceiling {
			return 0
		}
		usual := slices.Sorted(slices.Values(p.intervals[:]))[1] // so that one stall is not its habit
		horizon := min(max(2*usual, time.Second), time.Minute)
		rate = min(rate, max(g.ceiling-lag, trickle*g.ceiling)/horizon.Seconds())
	}
	return rate * g.share
}

// most returns how many records the next load may have, if it is to last for span.
func (g *governor) most(span time.Duration) int {
	if g == nil {
		return math.MaxInt
	}
	return int(max(1, min(g.rate()*span.Seconds(), g.ceiling*g.share/8)))
}

// admit waits until that many records have been earned, at the rate of each moment.
func (g *governor) admit(ctx context.Context, records int, since time.Time) error {
	const step = 20 * time.Millisecond
	if g == nil || records == 0 {
		return nil
	}
	began := time.Now()
	for owed := float64(records) - g.rate()*began.Sub(since).Seconds(); owed > 0; {
		rate, wait := g.rate(), step
		if rate*step.Seconds() > owed {
			wait = time.Duration(owed/rate*float64(time.Second)) + 1
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
		owed -= rate * wait.Seconds()
		g.mu.Lock()
		g.held += wait
		g.mu.Unlock()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted += float64(records)
	return nil
}

// lag returns that of the group that is furthest behind, or nil.
func (g *governor) lag() (most *int64) {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	most = new(int64)
	for _, p := range g.groups {
		*most = max(*most, p.lag)
	}
	return most
}

func (g *governor) waited() time.Duration {
	if g == nil {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held
}
