package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// fixRange decides, at the first start, which records the job is about. Later it
// checks that those still to come can be read.
func (p *preparation) fixRange(ctx context.Context) error {
	m := &p.manifest
	if p.resuming() {
		return p.checkRest(ctx)
	}
	if s := p.surveyed; s != nil && s.Source == m.Source && s.Table == m.Table {
		m.Selection, m.Census, m.Missing, m.Ends = s.Selection, s.Census, s.Missing, s.Ends
		return p.checkRest(ctx)
	}
	err := p.selectRange(ctx)
	if err != nil || p.mistakes != nil {
		return err
	}
	if m.Census, m.Selection, err = p.survey(ctx, m.Selection); err == nil && m.Census.Records == 0 && m.Missing == nil && p.rehearse == nil {
		p.warnf("the range holds no records")
	}
	return err
}

// selectRange holds the plan's range against what the source has now.
func (p *preparation) selectRange(ctx context.Context) error {
	m := &p.manifest
	offsets, times := map[int32]record.Range(p.plan.Source.Offsets), p.plan.Source.Times(m.Started)
	if times.Empty() {
		p.mistakes.Addf(p.plan.Locate("source", "until"), plan.EmptyRange)
		return nil
	}
	coarse := source.Selection{Offsets: p.source.Whole(offsets), Times: times}
	retention, limited := p.output.retention(m.Started.UnixMilli())
	if limited = limited && p.plan.Source.Retained(); limited {
		coarse.Times.From = m.Started.UnixMilli() - retention
	}
	// Finding the range takes reading, so the files come first.
	err := p.checkFiles(ctx, coarse)
	if err == nil && limited {
		if offsets, err = p.source.Retained(ctx, coarse.Times.From); err == nil {
			err = p.checkFiles(ctx, source.Selection{Offsets: offsets, Times: times})
		}
	}
	if err != nil {
		return err
	}
	selection, short, err := p.source.Select(ctx, offsets, times)
	if err != nil {
		return err
	}
	p.findGaps(short.Missing)
	p.warnOfShortfall(short, times)
	m.Selection, m.Missing, m.Ends = selection, short.Missing, map[int32]int64{}
	for partition, selected := range selection.Offsets {
		m.Ends[partition] = max(selected.From, selected.Until)
	}
	return nil
}

// checkRest checks that what is left of a range that is already fixed can be read.
func (p *preparation) checkRest(ctx context.Context) error {
	m := &p.manifest
	rest := m.Selection
	if !p.options.DryRun {
		rest = rest.After(p.earlier.Checkpoint.Positions)
	}
	if err := p.checkFiles(ctx, rest); err != nil {
		return err
	}
	missing := p.source.Missing(rest)
	p.findGaps(missing)
	m.Selection.Gaps, m.Missing = slices.Concat(m.Selection.Gaps, missing), slices.Concat(m.Missing, missing)
	return nil
}

func (p *preparation) survey(ctx context.Context, selection source.Selection) (source.Census, source.Selection, error) {
	return p.source.Survey(ctx, selection, source.SurveyOptions{
		Expected: p.expected(),
		Workers:  p.workers(),
		Watcher:  p.watcher,
		Progress: func(done, total int64) { p.options.Progress(Progress{Checking: true, Done: done, Total: total}) },
	})
}

// warnOfShortfall says where the job will be less than the user may take it for.
func (p *preparation) warnOfShortfall(short source.Shortfall, times record.Range) {
	topic := p.plan.Source.Topic
	if len(short.Outside) > 0 {
		p.warnf("%s no longer has %s; as far as can be told, they were outside the time range", topic, listGaps(short.Outside))
	}
	if len(short.Expired) > 0 {
		p.warnf("%s no longer has %s%s; the range begins after them", topic, listGaps(short.Expired), p.whetherPruned(short.Expired))
	}
	if p.source.Archived() {
		if _, table := p.source.Table(); table.ThinnedBefore != nil && times.From < table.ThinnedBefore.UnixMilli() {
			p.warnf("before %s the archive of %s was pruned to each key's last value", units.Time(table.ThinnedBefore.UnixMilli()), topic)
		}
	}
	if len(short.Undecided) > 0 {
		p.warnf("a transaction that is still open on %s hides %s; the range ends before them", topic, listGaps(short.Undecided))
	}
	if len(short.Beyond) > 0 {
		p.warnf("the source ends before %s of %s; so does the range", listGaps(short.Beyond), topic)
	}
	switch {
	case p.plan.Source.Until == nil:
	case p.source.Live():
		if times.Until > time.Now().UnixMilli() {
			p.warnf("until is in the future; the range ends where %s does now", topic)
		}
	default:
		if _, table := p.source.Table(); table.Newest != nil && table.Newest.UnixMilli() < times.Until-1 {
			p.warnf("the archive of %s ends at %s, before the range does; any later records were not archived", topic, units.Time(table.Newest.UnixMilli()))
		}
	}
}

func (p *preparation) findGaps(gaps []source.Gap) {
	if len(gaps) == 0 {
		return
	}
	f := Finding{Check: checkGap, Hint: "choose a range that leaves them out", Override: "replays the rest"}
	where := "neither the archive nor the topic has"
	switch {
	case !p.source.Archived():
		where, f.Hint = "the topic no longer has", "name an archive that has them (--archive), or "+f.Hint
	case !p.source.Live():
		where = "the archive does not have"
	}
	f.Message = fmt.Sprintf("%s %s %s%s, which may have held records of the range", where, p.plan.Source.Topic, listGaps(gaps), p.whetherPruned(gaps))
	p.find(f)
}

// whetherPruned tells history that was given up from history that was lost.
func (p *preparation) whetherPruned(gaps []source.Gap) string {
	for _, gap := range gaps {
		if before, pruned := p.source.Pruned(gap); pruned {
			return " (the archive was pruned before " + units.Time(before.UnixMilli()) + ")"
		}
	}
	return ""
}

func listGaps(gaps []source.Gap) string {
	const most = 20
	var names []string
	for _, gap := range gaps[:min(len(gaps), most)] {
		names = append(names, gap.String())
	}
	if len(gaps) > most {
		names = append(names, fmt.Sprintf("and %d more ranges", len(gaps)-most))
	}
	return strings.Join(names, ", ")
}
