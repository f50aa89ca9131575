package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A simulation is shards that publish as fast as their governors let them, to one consumer.
type simulation struct {
	published, taken, committed atomic.Int64
	speed                       atomic.Int64 // records a second that the consumer can take
	blind                       atomic.Bool
	worst                       atomic.Int64
}

const ceiling = 10_000

func simulate(t *testing.T, shards int, commitEvery time.Duration) *simulation {
	s, ctx := new(simulation), t.Context()
	for range shards {
		g := &governor{ceiling: ceiling, share: 1 / float64(shards), log: slog.New(slog.DiscardHandler), measure: s.measure}
		go g.run(ctx)
		go func() {
			for ctx.Err() == nil {
				n := g.most(smoothSpan)
				if g.admit(ctx, n, time.Now()) == nil {
					time.AfterFunc(50*time.Millisecond, func() { s.published.Add(int64(n)) })
				}
			}
		}()
	}
	t.Cleanup(func() { time.Sleep(time.Second) }) // for all of them to end
	go func() {
		const tick = 10 * time.Millisecond
		for since := tick; ctx.Err() == nil; since += tick {
			time.Sleep(tick)
			s.taken.Store(min(s.published.Load(), s.taken.Load()+s.speed.Load()/100))
			s.worst.Store(max(s.worst.Load(), s.published.Load()-s.committed.Load()))
			if since%commitEvery == 0 {
				s.committed.Store(s.taken.Load())
			}
		}
	}()
	return s
}

func (s *simulation) measure(context.Context) ([]groupLag, error) {
	if s.blind.Load() {
		return nil, errors.New("no coordinator")
	}
	committed := s.committed.Load()
	return []groupLag{{lag: s.published.Load() - committed, committed: committed}}, nil
}

// rates gives the consumer a speed, lets things settle, and returns what is published in each of the next seconds.
func (s *simulation) rates(speed int64) (rates []int64) {
	s.speed.Store(speed)
	time.Sleep(time.Minute)
	for range 20 {
		before := s.published.Load()
		time.Sleep(time.Second)
		rates = append(rates, s.published.Load()-before)
	}
	return rates
}

func TestGovernorSettlesAtTheConsumersPace(t *testing.T) {
	for _, c := range []struct {
		shards      int
		commitEvery time.Duration
	}{{1, 100 * time.Millisecond}, {1, 5 * time.Second}, {4, time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			s := simulate(t, c.shards, c.commitEvery)
			for _, speed := range []int64{600, 200, 0, 500} {
				// Between two commits the lag can only seem to rise, which is the swing that is left.
				rates := s.rates(speed)
				if least, most := slices.Min(rates), slices.Max(rates); least < speed*2/3 || most > speed*4/3+ceiling/100 {
					t.Errorf("%+v: for a consumer of %d/s, it published %v", c, speed, rates)
				}
			}
			if worst := s.worst.Load(); worst > ceiling*3/2 {
				t.Errorf("%+v: the lag reached %d", c, worst)
			}
			s.blind.Store(true)
			if rates := s.rates(500); slices.Max(rates) > 0 {
				t.Errorf("%+v: with the lag unknown, it published %v", c, rates)
			}
		})
	}
}
