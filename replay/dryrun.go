package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/replay/internal/job"
)

// dryRun takes every step of the job but the writes. It goes on past the point
// where the job would stop, to count all that is wrong.
func (p *preparation) dryRun(ctx context.Context) error {
	const reportEvery = 1 << 12
	p.logProvisions()
	t := tally{preparation: p, Checkpoint: job.Checkpoint{}.Clone()}
	steps := p.open(ctx, t.Checkpoint)
	defer steps.Close()
	defer func() { p.account(t.Checkpoint) }()

	var stop error
	for n := 0; ; n++ {
		s, more, err := t.next(steps)
		if errors.Is(err, errLimited) && stop != nil {
			break
		} else if err != nil {
			return err
		}
		if t.Done = !more; t.Done {
			break
		}
		if objection := t.objection(s); stop == nil {
			stop = objection
		}
		t.add(s)
		p.sample(s)
		if n%reportEvery == 0 {
			p.account(t.Checkpoint)
		}
	}
	if t.Done {
		p.reconcile(t.Checkpoint)
	}
	if stop == nil {
		return nil
	}
	hint := "mend the plan, or raise the error budget (--max-rejects)"
	if p.rejects == nil {
		hint = "mend the plan, or add a rejects topic (--rejects)"
	}
	return fault.WithHint(fmt.Errorf("the job would have %w", stop), "%s", hint)
}

func (p *preparation) logProvisions() {
	if p.surveyed == nil {
		p.restoration.logPlan()
	}
	registrations := p.registrations
	if p.drain != nil {
		for _, l := range p.drain.sending() {
			registrations = append(registrations, l.registrations...)
		}
	}
	for _, b := range registrations {
		p.log.Info("would register a schema", "subject", b.subject)
	}
	for _, d := range p.destinations() {
		if d.create != nil && p.options.DryRun {
			p.log.Info("would create topic", "topic", d.Name, "partitions", d.Partitions)
		}
	}
}

// sample keeps the first event of each version that would be published.
func (p *preparation) sample(s step) {
	if s.Record == nil || !s.Result.published() {
		return
	}
	o, rt, read := s.Result, s.Result.route, s.Record
	if rt == nil || rt.upcaster == nil || rt.counted == "" || slices.ContainsFunc(p.report.Samples, func(have Sample) bool { return have.Version == rt.counted }) {
		return
	}
	if o.letter != nil {
		read = &o.letter.view
	}
	sample := Sample{Partition: s.Partition, Offset: s.Record.Offset, Version: rt.counted, Before: read.Value}
	// The upcaster has just read the one and written the other, so neither can fail.
	if !rt.json {
		sample.Before, _ = rt.upcaster.JSON(rt.in, bodyOf(read, rt.id.Kind(), framing.Value, rt.schema != nil, rt.Message != ""))
	}
	if sample.After = sample.Before; rt.program != nil {
		written := &record.Record{Value: o.message.Value, Headers: o.message.Headers}
		sample.After = rt.showWritten(written, p.targetRegistry.Style().Kind, framing.Value)
	}
	p.report.Samples = append(p.report.Samples, sample)
	slices.SortFunc(p.report.Samples, func(a, b Sample) int { return units.CompareNumbered(a.Version, b.Version) })
}

// showWritten decodes what the route's program has just written, which cannot fail.
func (r *route) showWritten(written *record.Record, kind framing.Kind, part framing.Part) []byte {
	shown, _ := r.upcaster.JSON(r.program.target.label, bodyOf(written, kind, part, r.binding != nil, r.program.index != ""))
	return shown
}

// bodyOf returns a payload without the id and the message index that it is known to have.
func bodyOf(r *record.Record, kind framing.Kind, part framing.Part, framed, indexed bool) []byte {
	frame, _ := kind.Parse(r, part)
	switch {
	case !framed:
		return part.Of(r)
	case indexed:
		_, frame.Body = frame.Message(r, part)
	}
	event, _ := frame.Event()
	return event
}
