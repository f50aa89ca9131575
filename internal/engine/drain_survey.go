package engine

import (
	"context"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// survey sorts the pending letters into legs, and takes each leg's census.
func (d *drain) survey(ctx context.Context) error {
	unfetched, astray, chosen := job.NewLedger(), 0, 0
	var concerned, outlived int64
	err := d.pass(ctx, d.newSorter, func(s step) error {
		d.manifest.Census.Records++
		l := s.Result.letter
		if l.Hollow && l.obstacle != nil {
			unfetched.Add(s.Partition, record.Range{From: l.at.Offset, Until: l.at.Offset + 1})
		}
		if d.plan.Concerns(&l.Letter) {
			concerned++
		}
		if s.Result.filtered {
			return nil
		}
		if chosen++; l.obstacle == nil {
			d.warnOf(l)
			err := d.enlist(ctx, l)
			if d.outlivedLedger(s.Record, l) {
				outlived++
			}
			return err
		}
		if l.obstacle.Reason == reasonNoOrigin {
			astray++
		}
		return nil
	})
	d.unfetched = unfetched
	d.checkLostLedger(outlived)
	d.warnIfNoneConcerns(d.manifest.Census.Records, concerned)
	if err == nil && astray > 0 && astray == chosen {
		return fault.WithHint(fault.Refusedf("no header says where the %s of %s came from", units.Plural(int64(astray), "letter"), d.plan.Source.Topic),
			"name the topic to send them to with --to, or their headers under source.dialect in a plan")
	}
	return err
}

// warnOf says how a letter will be less than the user may expect.
func (d *drain) warnOf(l *letter) {
	if l.Bare {
		d.warnf("a share group's copies lack their originals' headers and timestamps, and some originals cannot be read; " +
			"those letters go as they are, unless --archive names an archive that has them")
	}
	if l.Dialect == dlq.Reprise && !d.plan.Quarantine && len(d.plan.Upcast) == 0 && len(d.plan.Contracts()) == 0 {
		d.warnf("%s holds a replay's rejects, and this drain has no upcast and no contract, so they go to their target just as they were rejected; "+
			"to mend and check them, give the replay's plan: reprise dlq drain PLAN", d.plan.Source.Topic)
	}
}

// pass gives each pending letter to visit, in order.
func (d *drain) pass(ctx context.Context, newProcessor func() func(*source.Batch, []outcome), visit func(step) error) error {
	return d.visit(d.stream(ctx, d.manifest.Selection, d.prepareBatch, newProcessor), visit)
}

// visit takes every step that has a record, and closes the stream.
func (d *drain) visit(steps *stream, visit func(step) error) error {
	defer steps.Close()
	progress, positions := Progress{Checking: true}, map[int32]int64{}
	for p, r := range d.manifest.Selection.Offsets {
		progress.Total, positions[p] = progress.Total+max(r.Until-r.From, 0), r.From
	}
	for n := 1; ; n++ {
		s, more, err := steps.Next()
		if err == nil && more && s.Record != nil {
			err = visit(s)
		}
		if err != nil || !more {
			return err
		}
		progress.Done, positions[s.Partition] = progress.Done+s.Next-positions[s.Partition], s.Next
		if n%reportEvery == 0 {
			d.options.Progress(progress)
		}
	}
}

// newSorter returns what filters the letters that can be without decoding them.
func (d *drain) newSorter() func(*source.Batch, []outcome) {
	screen := d.screen.NewWorker()
	return func(_ *source.Batch, outcomes []outcome) {
		for i := range outcomes {
			o := &outcomes[i]
			event := o.letter.event()
			o.filtered = !d.plan.Concerns(&o.letter.Letter) || !d.plan.Source.Sample.Takes(&o.letter.view) || screen.RulesOut(&event)
		}
	}
}
