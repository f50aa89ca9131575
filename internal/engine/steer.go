package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/retry"
)

const (
	// pollEvery is how often a run looks for orders, for lag, and for new records to follow.
	pollEvery = 200 * time.Millisecond
	// beatEvery is the longest that a run goes without a checkpoint.
	beatEvery = 3 * time.Second
)

// steer publishes under the job's orders, and starts over from the checkpoint whenever
// they change: nothing that was gathered or owed under the old ones is kept.
func (p *publisher) steer(ctx context.Context, watch *job.Watch) error {
	if _, err := watch.Poll(ctx); err != nil {
		return err
	}
	orders, changes := watch.Steering, make(chan job.Steering)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	helpers.Go(func() { stop(poll(running, watch, changes)) })
	helpers.Go(func() { p.governor.run(running) })
	if p.tail != nil {
		helpers.Go(func() { p.tail.watchEnds(running) })
	}

	for was := (job.Steering{}); ; {
		p.obey(was, orders)
		next, err := p.stretch(running, orders.Paused, changes)
		if next == nil {
			if err != nil && running.Err() != nil && ctx.Err() == nil {
				return context.Cause(running)
			}
			return err
		}
		was, orders = orders, *next
	}
}

// poll passes on each change, until the lease is lost. It bears with other errors,
// since the run's own writes will meet an outage too.
func poll(ctx context.Context, watch *job.Watch, changes chan<- job.Steering) error {
	for retry.Sleep(ctx, pollEvery) == nil {
		steered, err := watch.Poll(ctx)
		if errors.Is(err, kafka.ErrFenced) || errors.Is(err, fault.ErrRefused) {
			return err
		}
		if steered {
			select {
			case changes <- watch.Steering:
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

func (p *publisher) obey(was, orders job.Steering) {
	rate := p.plan.Target.Rate
	if orders.Rate != nil {
		rate = plan.Rate(*orders.Rate)
	}
	if orders.Rate != was.Rate {
		p.log.Info("the rate is set by reprise job rate", "rate", cmp.Or(rate.String(), "unlimited"))
	}
	if orders.Paused {
		p.log.Info("paused, until reprise job resume " + p.store.Name())
	} else if was.Paused {
		p.log.Info("resumed")
	}
	p.report.Rate, p.paused = Rate(rate), orders.Paused
	p.pacer.setRate(rate.Share(p.share()))
}

// stretch commits one load while the next is gathered and waits for its turn. It
// returns the new orders, or else how the run has ended.
func (p *publisher) stretch(ctx context.Context, paused bool, changes <-chan job.Steering) (*job.Steering, error) {
	loads, ended := make(chan *load), make(chan error, 1)
	if !paused {
		var gathering sync.WaitGroup
		defer gathering.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		from := p.checkpoint.Clone()
		gathering.Go(func() { ended <- p.gather(ctx, from, loads) })
	}
	for beat := time.NewTimer(beatEvery); ; beat.Reset(beatEvery) {
		var err error
		select {
		case orders := <-changes:
			return &orders, nil
		case err := <-ended:
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-beat.C:
			err = p.commit(ctx, &load{checkpoint: p.checkpoint})
		case l := <-loads:
			if l, err = p.transact(ctx, l, loads); err == nil && l.last { // even if the run is interrupted just now
				return nil, <-ended
			}
		}
		if err != nil {
			return nil, err
		}
	}
}
