package campaign

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-stream/reprise/internal/campaign/model"
	reprisekafka "github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/replay"
)

// A command is what a run does.
type command func(context.Context, *run) error

// errAgain is from a run that has done its part, and leaves the rest to the next.
var errAgain = errors.New("to be continued")

// An actor runs one command until it has succeeded, as a supervisor would. The faults that
// it meets are numbered, so it must get there.
type actor struct {
	*world
	role    string
	command command
	luck    model.Dice

	faultsLeft atomic.Int32
	odds       int         // one write in so many is struck
	drowsy     atomic.Bool // it has yet to freeze at the end of a transaction, where one is sure to be open
	runs       sync.WaitGroup
}

// actor must be called in the same order every time that a seed is played.
func (w *world) actor(role string, mostFaults int, do command) *actor {
	a := &actor{world: w, role: role, command: do, luck: w.dice.Fork(), odds: model.Pick(w.dice, 3, 6, 12)}
	a.faultsLeft.Store(int32(w.dice.Between(0, mostFaults)))
	a.drowsy.Store(mostFaults > 0 && a.luck.Percent(4))
	return a
}

// unlucky decides whether a fault strikes. Writes are fewer than reads, and matter more.
func (a *actor) unlucky(d model.Dice, s service, x exchange) bool {
	odds := a.odds
	switch {
	case x.writes() && s == registry:
		odds = 2
	case !x.writes():
		odds *= 12
	}
	return d.IntN(odds) == 0 && a.faultsLeft.Add(-1) >= 0
}

// act returns when a run has succeeded and all zombies have ended, or the seed has failed.
func (a *actor) act() {
	const mostRuns = 40
	defer a.runs.Wait()
	var zombie *run
	fenced := 0
	for range mostRuns {
		r := a.start()
		if z := zombie; z != nil {
			a.runs.Go(func() { z.thawAfter(r) })
		}
		select {
		case <-r.stalled:
		case <-r.ended:
		}
		// A successor would abort the transaction, so none starts while it is left to time out.
		// Then the zombie mostly wakes alone, and has to find out by itself.
		sleepy, alone := a.luck.Percent(25), a.luck.Percent(70)
		if closed(r.stalled) && (sleepy || r.dozed) && r.oversleep() && alone {
			r.thaw()
			<-r.ended
		}
		if zombie = nil; closed(r.stalled) && !closed(r.thawed) {
			zombie = r
		} else if _, _, dead := r.fate(); r.err == nil && !dead || a.ctx.Err() != nil {
			return
		} else if errors.Is(r.err, reprisekafka.ErrFenced) {
			// Rivals that both started again at once could fence each other for ever.
			fenced++
			time.Sleep(time.Duration(a.luck.IntN(20*fenced*fenced)) * time.Millisecond)
		}
	}
	a.failf("never ends: %s has had %d runs", a.role, mostRuns)
	if zombie != nil {
		close(zombie.thawed)
	}
}

func (a *actor) start() *run {
	ctx, cancel := context.WithCancel(a.ctx)
	r := &run{
		actor: a, cancel: cancel, began: time.Now(), dice: a.luck.Fork(), wakesAt: a.luck.Between(2, 12),
		ended: make(chan struct{}), stalled: make(chan struct{}), thawed: make(chan struct{}), underWay: make(chan struct{}),
	}
	a.web.admit(r)
	a.count("runs: "+a.role, 1)
	a.logf("%s starts", r.name)
	a.runs.Go(func() {
		defer a.web.dismiss(r)
		defer close(r.ended)
		defer cancel()
		r.err = a.command(ctx, r)
		a.logf("%s ends: %v", r.name, r.err)
		if err := r.unexcused(); err != nil && a.ctx.Err() == nil {
			a.failf("%s %v", r.name, err)
		}
	})
	return r
}

const onlySlow = "failed runs, excused: only slow"

// unexcused returns the error that a run had no right to end with.
func (r *run) unexcused() error {
	const shortestTimeout = 4 * time.Second // which a busy machine can bring about by itself
	r.count(onlySlow, 0)                    // so that the totals say if there were none
	switch _, struck, dead := r.fate(); {
	case r.err == nil || dead || errors.Is(r.err, errAgain):
		return nil
	case errors.Is(r.err, replay.ErrHistory) || errors.Is(r.err, replay.ErrRefused):
		return fmt.Errorf("finds fault with what is sound: %w", r.err)
	case struck:
		r.count("failed runs, excused: met a fault", 1)
		return nil
	case errors.Is(r.err, reprisekafka.ErrFenced):
		r.count("failed runs, excused: fenced", 1)
		return nil
	case time.Since(r.began) > shortestTimeout:
		r.count(onlySlow, 1)
		r.t.Logf("%s is excused for being slow: %v", r.name, r.err)
		return nil
	}
	return fmt.Errorf("fails for no reason: %w", r.err)
}
