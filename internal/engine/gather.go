package engine

import (
	"context"
	"errors"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// A load is some output, and the checkpoint that covers it. It is whole and paid for
// before it is sent, so that no transaction is ever open across a wait for the source
// or for the rate limit.
type load struct {
	messages   []*kafka.Message
	ledger     []kafka.Message // a drain's changes to it
	checkpoint job.Checkpoint
	weight     int64         // the memory that it keeps alive
	cost       time.Duration // how long its records take at the rate limit
	last       bool          // of the run
	joinable   bool          // the next may share its transaction
	spent      []func()      // recycle the batches that end in it
}

// recycle is for a load that has been acknowledged, as have all before it.
func (l *load) recycle() {
	for _, recycle := range l.spent {
		recycle()
	}
	l.messages, l.spent = nil, nil
}

// gather sends loads until the job is done, or returns why it cannot go on. What
// precedes a reject that stops the job, or a failed read, is still sent.
func (p *publisher) gather(ctx context.Context, from job.Checkpoint, loads chan<- *load) (err error) {
	t := &tally{preparation: p.preparation, Checkpoint: from.Clone()}
	if p.drain != nil {
		if t.ledger, err = p.drain.reopen(); err != nil {
			return err
		}
	}
	if sel := t.remembered(t.Positions); p.tail != nil && len(sel.Offsets) > 0 { // the windows may reach into it
		err = p.tail.surveyRest(ctx, sel)
	}
	if err == nil {
		err = t.recall(ctx)
	}
	if err == nil && !t.Done {
		err = p.send(ctx, t, p.open(ctx, from), loads)
	}
	for p.tail != nil && (err == nil || errors.Is(err, errNoRoute)) {
		var steps *stream
		if steps, err = p.tail.next(ctx, t.Positions, err != nil); err == nil {
			err = p.send(ctx, t, steps, loads)
		}
	}
	return err
}

// send takes a stream to its end, and closes it.
func (p *publisher) send(ctx context.Context, t *tally, steps *stream, loads chan<- *load) error {
	defer steps.Close()
	for room := 0; ; {
		began := time.Now()
		if p.drain != nil {
			if err := p.drain.recency.catchUp(ctx); err != nil {
				return err
			}
		}
		l, more, stop := p.fill(steps, t, room)
		l.last = (stop != nil && !errors.Is(stop, errNoRoute)) || (!more && p.tail == nil)
		if err := p.pacer.wait(ctx, l.cost); err != nil {
			return err
		}
		if err := p.governor.admit(ctx, len(l.messages), began); err != nil {
			return err
		}
		room = len(l.messages)
		select {
		case loads <- l:
		case <-ctx.Done():
			return ctx.Err()
		}
		if stop != nil || !more {
			return stop
		}
	}
}

// fill takes steps until the load is full. room is about how many that will be.
func (p *publisher) fill(steps *stream, t *tally, room int) (l *load, more bool, stop error) {
	const clockEvery = 256
	l = &load{messages: make([]*kafka.Message, 0, room+room/8+1)}
	steps.Cut()
	maxWeight, maxCost := p.pacer.limits()
	flatOut := p.pacer.rate == (plan.Rate{}) && p.governor == nil && p.drain == nil
	if flatOut {
		maxWeight = min(maxWeight, p.pacer.slice(p.output.Partitions, p.lease.RoundTrip()))
	}
	deadline, before, most := time.Now().Add(transactionSpan), t.Counts, p.governor.most(maxCost)
	// Where many partitions advance together, their batches all end within a few loads.
	pinned := int64(0)
	full := func() bool { return l.weight >= maxWeight || l.weight+pinned >= p.pacer.ceiling }
	for n := 1; !full() && l.cost < maxCost && len(l.messages) < most; n++ {
		var s step
		if s, more, stop = t.next(steps); stop == nil && more {
			stop = t.objection(s)
		} else if stop == nil {
			stop = t.finish()
		}
		if stop != nil || !more {
			break
		}
		if t.add(s); p.options.Samples {
			p.sample(s)
		}
		if s.Record != nil && s.Result.leaves() {
			l.messages = s.Result.appendMessages(l.messages)
		}
		if s.Recycle != nil && p.drain == nil { // a drain remembers keys
			l.spent = append(l.spent, s.Recycle)
		}
		if l.weight, pinned = l.weight+s.Weight, pinned+s.Pinned; !flatOut {
			l.cost = p.pacer.rate.Duration(t.Counts.Written()-before.Written(), t.Counts.Bytes-before.Bytes)
		}
		if (s.Record == nil || n%clockEvery == 0) && time.Now().After(deadline) {
			break
		}
	}
	if t.ledger != nil {
		l.ledger = p.store.Changes(t.ledger)
	}
	l.checkpoint, l.joinable = t.Clone(), flatOut && full()
	return l, more, stop
}
