package replay

import (
	"context"
	"time"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/replay/internal/job"
)

// A load is one transaction: some output, and the checkpoint that covers it. It
// is whole and paid for before the transaction begins, so that none is ever open
// across a wait for the source or for the rate limit.
type load struct {
	messages   []kafka.Message
	checkpoint job.Checkpoint
	weight     int64         // the memory that it keeps alive
	cost       time.Duration // how long its records take at the rate limit
}

// gather sends loads until the job is done, or returns why it cannot go on. What
// precedes a reject that stops the job, or a failed read, is still sent.
func (p *publisher) gather(ctx context.Context, from job.Checkpoint, loads chan<- *load) (err error) {
	t := &tally{preparation: p.preparation, Checkpoint: from.Clone()}
	var watch *recency
	if p.drain != nil {
		if t.ledger, err = p.drain.reopen(); err != nil {
			return err
		}
		watch = p.drain.recency
	}
	if err := t.recall(ctx); err != nil {
		return err
	}
	steps := p.open(ctx, from)
	defer steps.Close()
	for room := 0; !t.Done; {
		if err := watch.catchUp(ctx); err != nil {
			return err
		}
		l, stop := p.fill(steps, t, room)
		if err := p.pacer.wait(ctx, l.cost); err != nil {
			return err
		}
		room = len(l.messages)
		select {
		case loads <- l:
		case <-ctx.Done():
			return ctx.Err()
		}
		if stop != nil {
			return stop
		}
	}
	return nil
}

// fill takes steps until the load is full. room is about how many that will be.
func (p *publisher) fill(steps *stream, t *tally, room int) (l *load, stop error) {
	const clockEvery = 256
	l = &load{messages: make([]kafka.Message, 0, room+room/8+1)}
	maxWeight, maxCost := p.pacer.limits()
	deadline, before := time.Now().Add(transactionSpan), t.Counts
	for n := 1; l.weight < maxWeight && l.cost < maxCost; n++ {
		s, more, err := t.next(steps)
		if stop = err; stop == nil && !more {
			stop = t.finalObjection()
			t.Done = stop == nil
		} else if stop == nil {
			stop = t.objection(s)
		}
		if stop != nil || t.Done {
			break
		}
		t.add(s)
		if s.Record != nil && s.Result.leaves() {
			l.messages = append(l.messages, s.Result.message)
		}
		l.weight += s.Weight
		l.cost = p.plan.Target.Rate.Duration(t.Counts.Published-before.Published, t.Counts.Bytes-before.Bytes)
		if (s.Record == nil || n%clockEvery == 0) && time.Now().After(deadline) {
			break
		}
	}
	if t.ledger != nil {
		l.messages = append(l.messages, p.store.Changes(t.ledger)...)
	}
	l.checkpoint = t.Clone()
	return l, stop
}
