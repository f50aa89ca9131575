package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

type (
	stream   = source.Stream[outcome]
	step     = source.Step[outcome]
	preparer = func(context.Context, *source.Batch) ([]outcome, error)
)

// open starts reading and converting what follows a checkpoint. Half of the
// memory budget is for that; the rest is for the transactions being gathered and
// sent, and for the garbage collector.
func (p *preparation) open(ctx context.Context, from job.Checkpoint) *stream {
	rest := p.own(p.manifest.Selection).After(from.Positions)
	if p.drain != nil {
		return p.stream(ctx, rest, p.drain.prepareBatch, p.drain.newConverter)
	}
	return p.stream(ctx, rest, nil, p.newConverter)
}

func (p *preparation) stream(ctx context.Context, sel source.Selection, prepare preparer, newProcessor func() func(*source.Batch, []outcome)) *stream {
	memory := (p.options.Memory - min(p.windowMemory(), p.options.Memory/2)) / 2
	return source.NewStream(ctx, p.source, sel, source.StreamOptions[outcome]{Memory: memory, Workers: p.workers(), Prepare: prepare, NewProcessor: newProcessor})
}

var (
	// errStopped marks a stop at a record that the plan does not allow.
	errStopped = errors.New("stopped")
	// errLimited ends a replay that has published as much as it was asked to.
	errLimited = errors.New("the limit is reached")
)

// A tally counts outcomes in order, and holds them to the error budget.
type tally struct {
	*preparation
	job.Checkpoint
	ledger   *job.Ledger // nil unless it is a drain that writes
	windows  windows
	calendar calendar
}

// next returns the next step, or false at the end of the stream. The limit is the end
// of a drain, which has no more to it than one run.
func (t *tally) next(steps *stream) (step, bool, error) {
	if limit := t.options.Limit; limit > 0 && t.Counts.Published-t.publishedBefore >= limit {
		if t.drain != nil {
			return step{}, false, nil
		} else if t.Counts.Read < t.total() || t.options.Follow {
			return step{}, false, errLimited
		}
	}
	s, more, err := steps.Next()
	t.markDuplicate(s)
	if t.drain != nil && s.Record != nil && s.Result.published() {
		s.Result.rejection = t.drain.recency.admit(s.Result)
		s.Result.held = s.Result.rejection != nil
	}
	return s, more, err
}

// objection returns why the job cannot take a step, or nil.
func (t *tally) objection(s step) error {
	if s.Record == nil || s.Result.rejection == nil {
		return nil
	}
	t.noteFailure(s, s.Result.rejection)
	why, message := s.Result.rejection, &s.Result.message
	stop := func(format string, args ...any) error {
		return fmt.Errorf("%w at %s/%d offset %d, %s: %s: %s", errStopped,
			t.plan.Source.Topic, s.Partition, s.Record.Offset, fmt.Sprintf(format, args...), why.Reason, why.Error())
	}
	total := t.total()
	if t.options.Follow {
		total = math.MaxInt64
	}
	switch budget := t.plan.Rejects.Max.Share(t.share()); {
	case s.Result.held:
	case t.rejects == nil:
		return fault.WithHint(stop("the first reject"), "add a rejects topic (--rejects) or mend the plan; then go on with --allow plan-changed")
	case !budget.Allows(t.Counts.Rejected-t.Counts.Held+1, t.Counts.Read+1, total):
		return fault.WithHint(stop("where reject %s of %s read is past the error budget of %s", units.Count(t.Counts.Rejected-t.Counts.Held+1), units.Count(t.Counts.Read+1), budget),
			"see them all with --dry-run; then raise the budget (--max-rejects) and run again, or mend the plan and go on with --allow plan-changed")
	case message.BatchSize() > t.rejects.maxBytes():
		return fault.WithHint(stop("a reject that is too large for %s", t.rejects.Name),
			"raise that topic's max.message.bytes to %d or more, and run again", message.BatchSize())
	case message.Key == nil && t.rejects.settings.Policy("compact"):
		return fault.WithHint(stop("a reject without a key, which %s cannot take", t.rejects.Name), "set that topic's cleanup.policy to delete, and run again")
	}
	return nil
}

// add counts a step, and moves its partition on.
func (t *tally) add(s step) {
	if t.ledger != nil {
		t.drain.settle(t.ledger, t.Positions[s.Partition], s)
	}
	t.Positions[s.Partition] = s.Next
	if s.Record == nil {
		return
	}
	o, counts := s.Result, &t.Counts
	counts.Read++
	if o.letter != nil && !o.filtered && !o.duplicate {
		t.addLetter(o)
	}
	if o.route != nil && o.route.counted != "" {
		counts.Versions[o.route.counted]++
	}
	t.addToTimeline(s)
	switch {
	case o.rejection != nil:
		counts.Rejected++
		counts.Reasons[o.rejection.Reason]++
	case o.filtered:
		counts.Filtered++
	case o.duplicate:
		counts.Duplicates++
	default:
		counts.Published++
		t.addJudgement(s)
		counts.Bytes += int64(o.size)
		counts.Pieces += int64(len(o.extras().more))
		for _, name := range o.extras().repairs {
			counts.Repairs[name]++
		}
		for _, name := range o.extras().warnings {
			counts.Warnings[name]++
		}
	}
}

func (t *tally) addLetter(o *outcome) {
	byTopic, topic := t.Counts.NotSent, o.letter.way.destination
	if o.published() {
		byTopic = t.Counts.Sent
	} else if byTopic[topic] == 0 && len(byTopic) >= maxLegs {
		topic = otherGroup
	}
	if byTopic[topic]++; o.held {
		t.Counts.Held++
	}
}

// finish marks the range as done, once the budget has been applied to all of it. That can
// object only if the range lost records, or the budget was lowered, after the last reject.
func (t *tally) finish() error {
	if t.Done {
		return nil
	}
	c, budget := t.Counts, t.plan.Rejects.Max.Share(t.share())
	if t.Done = t.drain != nil || t.options.Follow || budget.Allows(c.Rejected, c.Read, c.Read); t.Done { // those two have no end to judge it at
		t.reconcile(t.Checkpoint)
		return nil
	}
	return fault.WithHint(fmt.Errorf("%w at the end: %s of %s read is past the error budget of %s", errStopped, units.Plural(c.Rejected, "reject"), units.Count(c.Read), budget),
		"raise the budget (--max-rejects) and run again to finish the job")
}

// noteFailure keeps the first few rejects of each reason for the report.
func (t *tally) noteFailure(s step, why *upcast.Rejection) {
	const perReason = 3
	same := 0
	for _, f := range t.report.Failures {
		if f.Reason == why.Reason {
			same++
		}
	}
	if same >= perReason {
		return
	}
	f := Failure{Partition: s.Partition, Offset: s.Record.Offset, Reason: why.Reason, Field: why.Field, Message: why.Message, Observed: why != s.Result.rejection}
	if s.Result.route != nil {
		f.Version = s.Result.route.counted
	}
	if !slices.Contains(t.report.Failures, f) { // met again after a failed transaction
		t.report.Failures = append(t.report.Failures, f)
	}
}

// account puts a checkpoint in the report, and tells the user.
func (p *preparation) account(c job.Checkpoint) {
	p.report.setCounts(c)
	total := max(p.total(), c.Counts.Read)
	p.report.Total = total
	if p.drain != nil {
		allRead := c.Done && (p.options.Limit == 0 || c.Counts.Published < p.options.Limit)
		if p.report.setPending(c.Counts, allRead); !allRead && c.Counts.Read > 0 {
			*p.report.Pending -= p.drain.repeats - c.Counts.Duplicates // those are settled before their turn
		}
	}
	p.tellVitals(c.Pulse)
	p.options.Progress(Progress{Done: c.Counts.Read, Total: total, Rejected: c.Counts.Rejected})
}

// reconcile gives the warnings that are known only at the end, such as that the job
// has fewer records than it began with.
func (p *preparation) reconcile(c job.Checkpoint) {
	p.warnOfTerms(c.Counts)
	if short := p.total() - c.Counts.Read; short > 0 && p.drain == nil {
		p.warnf("%s left the source between the job's first start and their turn, by compaction or in an allowed gap", units.Plural(short, "record"))
	}
}
