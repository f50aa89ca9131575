package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/retry"
)

// maxSetbacks is how many transactions may fail in a row before the run does.
const maxSetbacks = 3

// A setback is a failed transaction. Whether it took effect is unknown, so all
// that is in memory is discarded and the job goes on from its checkpoint.
type setback struct{ error }

func (s setback) Unwrap() error { return s.error }

// A publisher runs a prepared job, or its shard of it, for real.
type publisher struct {
	*preparation
	pacer    *pacer
	governor *governor // nil unless the plan protects consumers
	meter    meter
	tail     *tail // nil unless the job follows its source

	lease      *job.Lease     // the last that this run has held
	checkpoint job.Checkpoint // the last that was committed
	setbacks   int            // since then
	begun      bool           // it has had a checkpoint
}

// run publishes to the end.
func (p *publisher) run(ctx context.Context) (err error) {
	p.pacer = newPacer(p.options.Memory)
	if p.options.Follow {
		p.tail = newTail(p.preparation)
	}
	if p.governor, err = p.newGovernor(ctx); err != nil {
		return err
	}
	if p.role().Shards > 1 && !p.manifest.Equal(p.earlier.Manifest) {
		if err := p.store.Agree(ctx, p.role(), p.earlier.Manifest, &p.manifest); err != nil {
			return err
		}
	}
	for {
		err := p.attempt(ctx)
		if errors.Is(err, kafka.ErrFenced) {
			return p.fenced(err)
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

func (p *publisher) fenced(err error) error {
	outcome := "nothing was published twice"
	if p.options.AtLeastOnce {
		outcome = "the two may have published some records twice"
	}
	return fault.WithHint(fmt.Errorf("job %s: %w", p.plan.Name, err), "%s; if that run has ended too, run the same command again", outcome)
}

// attempt claims the shard, and publishes from its checkpoint.
func (p *publisher) attempt(ctx context.Context) error {
	current, err := p.claim(ctx)
	if err != nil {
		return err
	}
	defer p.lease.Close()
	watch := p.lease.Watch(current)

	// The manifest is the one that preflight saw, or the one that this run wrote.
	frozen := current.Manifest.Equal(&p.manifest)
	if !frozen && p.drain != nil { // all that lasts of another drain is its ledger
		current = job.State{}
	}
	if !frozen && (p.role().Shards > 1 || !current.Manifest.Equal(p.earlier.Manifest)) {
		return staleError{current}
	}
	if !frozen {
		if err := p.lease.Freeze(&p.manifest, current.Manifest == nil); err != nil {
			return setback{err}
		}
	}
	if p.checkpoint = current.Of(p.role().Shard); len(p.checkpoint.Positions) == 0 {
		p.log.Info("starting", "job", p.plan.Name, "records", p.total())
	} else {
		p.log.Info("resuming", "job", p.plan.Name, "read", p.checkpoint.Counts.Read, "records", p.total())
	}
	if !p.begun {
		p.begun, p.publishedBefore = true, p.checkpoint.Counts.Published
	}
	p.account(p.checkpoint)
	if p.checkpoint.Done && p.tail == nil {
		return nil
	}
	err = p.steer(ctx, watch)
	p.signOff(ctx, err)
	return err
}

func (p *publisher) claim(ctx context.Context) (job.State, error) {
	if p.lease != nil {
		if err := p.lease.Held(ctx); err != nil {
			return job.State{}, err
		}
	}
	maxBytes := map[string]int{}
	for _, d := range p.destinations() {
		// A new producer would write to a recreated topic without a word.
		if err := p.target.Confirm(ctx, d.Topic); err != nil {
			return job.State{}, err
		}
		maxBytes[d.Name] = d.maxBytes()
	}
	lease, state, err := p.store.Claim(ctx, p.role(), maxBytes)
	if errors.Is(err, job.ErrUncommitted) {
		err = setback{err}
	}
	if err != nil {
		return job.State{}, err
	}
	if err := lease.Continues(p.lease); err != nil { // or this run would start the job over
		lease.Close()
		return job.State{}, err
	}
	p.lease = lease
	return state, nil
}

// transact sends l, and in the same transaction the loads that follow it at once.
// It returns the last of them.
func (p *publisher) transact(ctx context.Context, l *load, loads <-chan *load) (*load, error) {
	sent := new(load)
	for began := time.Now(); l.joinable && time.Since(began) < transactionSpan/2; {
		if err := p.pacer.time(l.weight, func() error { return p.lease.Send(l.messages) }); err != nil {
			return nil, setback{err}
		}
		sent.recycle()
		sent = l
		select {
		case l = <-loads:
		case <-time.After(followsAtOnce):
			l = &load{checkpoint: sent.checkpoint}
		}
	}
	if err := p.pacer.time(l.weight, func() error { return p.commit(ctx, l) }); err != nil {
		return nil, err
	}
	sent.recycle()
	l.recycle()
	return l, nil
}

// commit sends a load, or with an empty one, shows that the run is alive.
func (p *publisher) commit(ctx context.Context, l *load) error {
	if l.checkpoint.Done && !p.checkpoint.Done && len(p.manifest.Deferred) > 0 {
		if err := p.makeDeferred(ctx, *l); err != nil {
			return err
		}
		l.messages = nil
	}
	l.checkpoint.Pulse = p.pulse(l.checkpoint)
	if err := p.lease.Commit(l.messages, l.ledger, l.checkpoint); err != nil {
		return setback{err}
	}
	p.checkpoint, p.setbacks = l.checkpoint, 0
	p.account(l.checkpoint)
	return nil
}

// makeDeferred sends a shard's last load, and if no other has any left, makes the
// settings that the job deferred. It is done only then, so that a run that dies
// before them leaves them to the next.
func (p *publisher) makeDeferred(ctx context.Context, last load) error {
	last.checkpoint.Done = false
	if err := p.commit(ctx, &last); err != nil {
		return err
	}
	if p.role().Shards > 1 {
		all, err := p.store.Read(ctx)
		if err != nil || len(p.manifest.Selection.After(all.Checkpoint.Positions).Offsets) > 0 {
			return err
		}
	}
	return p.target.Configure(ctx, p.output.Name, p.manifest.Deferred)
}

// signOff tells whoever asks for the job's status why this run has ended. It is a
// courtesy, and is left out where the lease is in doubt.
func (p *publisher) signOff(ctx context.Context, err error) {
	_, doubtful := errors.AsType[setback](err)
	if err == nil || doubtful || errors.Is(err, kafka.ErrFenced) {
		return
	}
	last := p.checkpoint
	last.Pulse = p.pulse(last)
	last.Pulse.Ended = string(stateOf(ctx, err))
	_ = p.lease.Commit(nil, nil, last)
}
