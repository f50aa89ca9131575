package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A crossing is the part of a translation that is about one job.
type crossing struct {
	*translation
	trace
	name  string
	state job.State
	out   *output
	// sourceOffsets is by partition, if the groups' positions are on the live source.
	sourceOffsets []record.Range

	bare     *runner // nil unless the job is known to have written no provenance
	labelled bool    // it is known to have written some
}

func (c *crossing) translate(ctx context.Context) error {
	m := c.state.Manifest
	topic, err := c.target.Topic(ctx, m.Target.Name)
	if errors.Is(err, kafka.ErrNoTopic) || (err == nil && topic.ID != m.Target.ID) {
		return fault.Refusedf("its target %s has been deleted since it ran", m.Target.Name)
	} else if err != nil {
		return err
	}
	if c.out, err = openOutput(ctx, c.target, topic, m); err != nil {
		return err
	}
	if err := c.findReaders(ctx); err != nil || c.readers == nil {
		return err
	}
	if err := c.checkStopped(ctx, c.target); err != nil {
		return err
	}
	for _, r := range c.readers {
		committed, err := c.target.StableOffsets(ctx, r.Group, topic.Name)
		if err != nil {
			return err
		}
		r.Current = map[int32]int64{}
		maps.Copy(r.Current, committed)
	}
	c.skipOthers = c.SkipOthers
	if err := c.follow(topic.Partitions, func() error { return c.traceTarget(ctx) }); err != nil {
		return err
	}
	for _, r := range c.readers {
		c.place(r)
		c.warn(r)
	}
	return nil
}

// traceTarget goes by the records' headers, or if they have none, by their contents.
func (c *crossing) traceTarget(ctx context.Context) error {
	offsets, err := c.target.Offsets(ctx, c.out.Topic)
	if err != nil {
		return err
	}
	for p, written := range c.out.written {
		if offsets[p].Until = written.Until; c.bare != nil {
			offsets[p].Until = written.From
		}
	}
	err = scan(ctx, c.target, c.options, c.out.Name, offsets, func(r *record.Record) {
		from, ours := originOf(r, c.name, c.state.Manifest.Source.Name)
		_, drained := r.Header(header.Attempts)
		switch {
		case from == match.Nowhere || r.Offset < c.out.written[r.Partition].From || (!ours && !drained):
			c.other(r.Partition, r.Offset)
		case !ours || (drained && c.fromOldTopic() && c.state.Checkpoint.Counts.Rejected > 0):
			// An old topic may never have had this reject, and not even SkipOthers passes one that is unread.
			c.labelled = c.labelled || ours
			c.other(r.Partition, r.Offset)
			c.absent(from, r.Partition, r.Offset)
		default:
			c.labelled = true
			c.own(from, r.Partition, r.Offset)
		}
	})
	switch {
	case err != nil:
		return err
	case c.bare != nil:
		return c.traceContents(ctx)
	case !c.labelled && c.others > 0 && c.state.Checkpoint.Counts.Published > 0:
		return fault.WithHint(fault.Refusedf("no record of %s has its provenance", c.out.Name),
			"if it ran with --no-provenance, give its plan or all of the replay's flags in place of its name")
	}
	return nil
}

func (c *crossing) traceContents(ctx context.Context) error {
	x, err := c.bare.examine(ctx)
	if errors.Is(err, errPreflight) {
		f := c.bare.report.Findings[slices.IndexFunc(c.bare.report.Findings, func(f Finding) bool { return !f.Allowed })]
		return fault.WithHint(fmt.Errorf("[%s] %s: %w", f.Check, f.Message, err), "%s", f.Hint)
	} else if err != nil {
		return err
	}
	if x.outputs[0].Partitions != c.out.Partitions {
		return fmt.Errorf("%s has just gained partitions; run this again", c.out.Name)
	}
	x.trace, x.outputs[0].written = &c.trace, c.out.written
	if err = x.compare(ctx); x.Missing+x.Changed > 0 {
		for _, r := range c.readers {
			r.warnf("%s lacks %s of the job's, or has them changed; reprise job verify names them", c.out.Name, units.Plural(x.Missing+x.Changed, "record"))
		}
	}
	return err
}

// place turns the spots into offsets. Where all is read, other records may still follow.
func (c *crossing) place(r *reader) {
	r.New = map[int32]int64{}
	for p, s := range r.spots {
		switch written := c.out.written[p]; {
		case s.first != math.MaxInt64:
		case c.SkipOthers:
			s.first = max(s.after, written.From)
		default:
			s.first = written.Until
		}
		r.New[int32(p)], r.Again = s.first, r.Again+s.again
	}
}
