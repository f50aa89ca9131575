package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/retry"
	"github.com/reprise-stream/reprise/replay/internal/job"
)

// maxSetbacks is how many transactions may fail in a row before the run does.
const maxSetbacks = 3

// A setback is a failed transaction. Whether it took effect is unknown, so all
// that is in memory is discarded and the job goes on from its checkpoint.
type setback struct{ error }

func (s setback) Unwrap() error { return s.error }

// A publisher runs a prepared job for real.
type publisher struct {
	*preparation
	pacer    *pacer
	claimed  bool // this run has held the job
	setbacks int  // since the last transaction that committed
}

// run publishes to the end.
func (p *publisher) run(ctx context.Context) error {
	p.pacer = newPacer(p.options.Memory)
	for {
		err := p.attempt(ctx)
		if errors.Is(err, kafka.ErrFenced) {
			return fault.WithHint(fmt.Errorf("job %s: %w", p.plan.Name, err), "nothing was published twice; if that run has ended too, run the same command again")
		}
		if _, failed := errors.AsType[setback](err); !failed {
			return err
		}
		p.setbacks++
		if p.setbacks > maxSetbacks || errors.Is(err, kafka.ErrUnacceptable) {
			return fault.WithHint(err, "nothing is lost: once that is mended, run the same command again")
		}
		p.log.Warn("a transaction failed; going back to the checkpoint", "error", err)
		p.pacer.slowDown()
		if err := retry.Sleep(ctx, time.Duration(p.setbacks)*200*time.Millisecond); err != nil {
			return err
		}
	}
}

// attempt claims the job, and publishes from its checkpoint.
func (p *publisher) attempt(ctx context.Context) error {
	lease, current, err := p.claim(ctx)
	if err != nil {
		return err
	}
	defer lease.Close()

	// The manifest is the one that preflight saw, or the one that this run wrote.
	frozen := current.Manifest.Equal(&p.manifest)
	if !frozen && p.drain != nil { // all that lasts of another drain is its ledger
		current = job.State{}
	}
	if !frozen && !current.Manifest.Equal(p.earlier.Manifest) {
		return staleError{current}
	}
	checkpoint := current.Checkpoint.Clone()
	if !frozen {
		if err := lease.Freeze(&p.manifest, checkpoint); err != nil {
			return setback{err}
		}
	}
	if current.Manifest == nil {
		p.log.Info("starting", "job", p.plan.Name, "records", p.manifest.Census.Records)
	} else {
		p.log.Info("resuming", "job", p.plan.Name, "read", checkpoint.Counts.Read, "records", p.manifest.Census.Records)
	}
	p.account(checkpoint)
	if checkpoint.Done {
		return nil
	}
	return p.publish(ctx, lease, checkpoint)
}

func (p *publisher) claim(ctx context.Context) (*job.Lease, job.State, error) {
	if p.claimed {
		if err := p.store.Held(ctx); err != nil {
			return nil, job.State{}, err
		}
	}
	maxBytes := map[string]int{}
	for _, d := range p.destinations() {
		// A new producer would write to a recreated topic without a word.
		if err := p.target.Confirm(ctx, d.Topic); err != nil {
			return nil, job.State{}, err
		}
		maxBytes[d.Name] = d.maxBytes()
	}
	lease, state, err := p.store.Claim(ctx, maxBytes)
	if errors.Is(err, job.ErrUncommitted) {
		err = setback{err}
	}
	p.claimed = p.claimed || err == nil
	return lease, state, err
}

// publish commits one load while the next is gathered and waits for its turn.
func (p *publisher) publish(ctx context.Context, lease *job.Lease, from job.Checkpoint) error {
	ctx, cancel := context.WithCancel(ctx)
	loads := make(chan *load)
	var ended error
	go func() {
		defer close(loads)
		ended = p.gather(ctx, from, loads)
	}()
	defer func() {
		cancel()
		for range loads { // until gather has returned
		}
	}()

	for l := range loads {
		began := time.Now()
		if err := p.commit(ctx, lease, l); err != nil {
			return err
		}
		p.pacer.observe(l.weight, time.Since(began))
		p.setbacks = 0
		p.account(l.checkpoint)
		if l.checkpoint.Done {
			p.reconcile(l.checkpoint)
		}
	}
	return ended
}

// commit sends a load. A job is done only once the settings that it deferred are
// made, so that a run that dies before them leaves them to the next.
func (p *publisher) commit(ctx context.Context, lease *job.Lease, l *load) error {
	messages := l.messages
	if l.checkpoint.Done && len(p.manifest.Deferred) > 0 {
		unfinished := l.checkpoint
		unfinished.Done = false
		if err := lease.Commit(messages, unfinished); err != nil {
			return setback{err}
		}
		p.account(unfinished)
		if err := p.target.Configure(ctx, p.output.Name, p.manifest.Deferred); err != nil {
			return err
		}
		messages = nil
	}
	if err := lease.Commit(messages, l.checkpoint); err != nil {
		return setback{err}
	}
	return nil
}
