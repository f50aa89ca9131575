package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/upcast"
)

// maxLegs bounds what headers can make one run look up.
const maxLegs = 1000

// A leg is a drain's letters from one origin to one destination. It is prepared as a
// replay from the one to the other would be, with a census and routes of its own.
type leg struct {
	*preparation
	way      way
	counter  *source.Counter
	obstacle *upcast.Rejection // to all its letters
}

func (d *drain) enlist(ctx context.Context, l *letter) (err error) {
	own := d.legs[l.way]
	if own == nil && len(d.legs) < maxLegs {
		if own, err = d.newLeg(ctx, l.way); err != nil {
			return err
		}
		d.legs[l.way], d.order = own, append(d.order, own)
	}
	if own.bars(l) == nil {
		err = own.counter.Add(ctx, &l.view, l.schemas)
	}
	return err
}

func (d *drain) newLeg(ctx context.Context, w way) (*leg, error) {
	to, err := d.topic(ctx, w.destination)
	switch {
	case errors.Is(err, kafka.ErrDenied), errors.Is(err, fault.ErrRefused):
		return &leg{obstacle: because(reasonNoTopic, "%v", err)}, nil
	case err != nil:
		return nil, err
	case !to.exists && to != d.output:
		return &leg{obstacle: because(reasonNoTopic, "topic %s does not exist", to.Name)}, nil
	}
	rendered, err := d.findWireFormats(ctx, w)
	if err != nil {
		return nil, err
	}
	partitioner, err := d.partitionerOf(ctx, w, to)
	if err != nil {
		return nil, err
	}
	r := *d.runner
	r.plan = d.plan.Leg(w.origin, w.destination, partitioner)
	p := &preparation{runner: &r, source: w.via, output: to, rejects: d.rejects, rendered: rendered, manifest: job.Manifest{Started: d.manifest.Started}}
	return &leg{preparation: p, way: w, counter: w.via.NewCounter(p.expected())}, ctx.Err()
}

// partitionerOf keeps a partition's number only among as many partitions as it was one of.
func (d *drain) partitionerOf(ctx context.Context, w way, to *destination) (string, error) {
	if w.partitioner != plan.SamePartition || w.destination == w.home {
		return w.partitioner, nil
	}
	if w.home == "" {
		return plan.Murmur2, nil
	}
	switch home, err := d.target.Topic(ctx, w.home); {
	case err == nil && home.Partitions == to.Partitions:
		return plan.SamePartition, nil
	case err == nil, errors.Is(err, kafka.ErrNoTopic), errors.Is(err, kafka.ErrDenied):
		return plan.Murmur2, nil
	default:
		return "", err
	}
}

func (d *drain) topic(ctx context.Context, name string) (_ *destination, err error) {
	to := d.topics[name]
	if to == nil {
		if to, err = d.describe(ctx, name); err == nil {
			d.topics[name] = to
		}
	}
	return to, err
}

// findWireFormats returns the subject of each part whose plain JSON must be encoded
// again, since the destination's consumers expect a schema id.
func (d *drain) findWireFormats(ctx context.Context, w way) (map[framing.Part]string, error) {
	subjects := map[framing.Part]string{}
	for part, subject := range map[framing.Part]string{framing.Key: w.keySubject, framing.Value: w.valueSubject} {
		if subject == "" {
			continue
		}
		if !w.via.HasRegistry() {
			d.warnf("Confluent's rule action writes records as plain JSON; with no --registry, they go to %s as they are", w.destination)
		}
		versions, err := w.via.Versions(ctx, subject, true)
		if err != nil {
			return nil, err
		}
		if len(versions) > 0 {
			subjects[part] = subject
		}
	}
	return subjects, nil
}

// bars returns why a leg, which is nil past maxLegs, cannot take a letter.
func (g *leg) bars(l *letter) *upcast.Rejection {
	switch {
	case g == nil:
		return because(reasonLater, "one drain takes the letters of %d origins; run it again for the rest", maxLegs)
	case g.obstacle != nil:
		return g.obstacle
	case g.plan.Target.Partitioner == plan.SamePartition && l.Dialect != dlq.Reprise && l.Partition >= g.output.Partitions:
		return because(reasonNoPartition, "%s has no partition %d; choose by key with --partitioner", g.output.Name, l.Partition)
	}
	return nil
}

// preflight compiles the plan for the leg's schemas, and checks its destination.
func (g *leg) preflight(ctx context.Context, oneOfSeveral bool) error {
	g.manifest.Census = g.counter.Census()
	if g.manifest.Census.Records == 0 {
		return nil
	}
	err := g.compile(ctx)
	if err == nil && g.mistakes == nil {
		err = g.route(ctx)
	}
	for i := range g.mistakes {
		if oneOfSeveral {
			g.mistakes[i].Message += " (for the letters from " + g.plan.Source.Topic + "; where can leave them out)"
		}
	}
	if err != nil {
		return err
	}
	g.checkStamping()
	g.checkSplits()
	g.checkKnownPolicy()
	return g.checkIdleRetention(ctx)
}

// checkIdleRetention is a replay's check, but for a topic in use: behind its fresh
// records, old ones last as long as those do.
func (g *leg) checkIdleRetention(ctx context.Context) error {
	census, to, now := &g.manifest.Census, g.output, time.Now().UnixMilli()
	ms, limited := to.retention(now)
	if !limited || g.plan.Target.Timestamps != plan.KeepTimestamps || !census.Timed() || census.Oldest > now-ms {
		return nil
	}
	if to.exists {
		fresh, err := g.target.OffsetsAt(ctx, to.Topic, now-ms+min(ms/2, time.Hour.Milliseconds()))
		if err != nil {
			return err
		}
		ends, err := g.target.Ends(ctx, to.Topic)
		if err != nil || slices.EqualFunc(fresh, ends, func(first, end int64) bool { return first < end }) {
			return err
		}
	}
	g.checkRetentionTime(census.Oldest, now)
	return nil
}

// newConverter returns what takes each letter to its leg's converter.
func (d *drain) newConverter() func(*source.Batch, []outcome) {
	sort, converters := d.newSorter(), map[*leg]*converter{}
	return func(batch *source.Batch, outcomes []outcome) {
		sort(batch, outcomes)
		begun := map[*converter]bool{}
		for i := range outcomes {
			o := &outcomes[i]
			l, own := o.letter, d.legs[o.letter.way]
			if o.filtered {
				continue
			}
			if o.rejection = l.obstacle; o.rejection == nil {
				o.rejection = own.bars(l)
			}
			if o.held = o.rejection != nil; o.held {
				continue
			}
			c := converters[own]
			if c == nil {
				c = own.converter()
				converters[own] = c
			}
			if !begun[c] {
				begun[c] = true
				c.begin()
			}
			c.convertLetter(d.reader, l, o)
		}
	}
}
