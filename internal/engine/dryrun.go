package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/fault"
)

// dryRun takes every step of the job but the writes. It goes on past the point
// where the job would stop, to count all that is wrong.
func (p *preparation) dryRun(ctx context.Context) error {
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
