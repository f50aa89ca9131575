package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/replay/internal/job"
	"github.com/reprise-stream/reprise/replay/internal/plan"
	"github.com/reprise-stream/reprise/replay/internal/source"
)

// checkSourceID reports whether the job's offsets belong to the source.
func (p *preparation) checkSourceID() bool {
	t := p.source.Topic
	if !p.resuming() {
		p.manifest.Source = job.Topic{Name: t.Name, ID: t.ID, Partitions: t.Partitions}
	}
	if t.ID != p.manifest.Source.ID {
		p.find(Finding{
			Check:   checkSourceRecreated,
			Message: fmt.Sprintf("job %s reads the %s that had id %s, and this one has id %s", p.plan.Name, t.Name, p.manifest.Source.ID, t.ID),
			Hint:    "to resume, pass --archive with the location of that topic's table (see reprise archive ls); " + hintNewName,
		})
	}
	return t.ID == p.manifest.Source.ID
}

// checkSource names the topics of the same name that the job will not read.
func (p *preparation) checkSource() {
	s := p.source
	// A topic that is restored under its own name is the target, not a source.
	if s.Stranger != nil && !p.output.is(*s.Stranger) {
		p.find(Finding{
			Check:    checkSourceRecreated,
			Message:  fmt.Sprintf("the archive holds the %s that had id %s; the cluster's has id %s, so it cannot continue the archive", s.Topic.Name, s.Topic.ID, s.Stranger.ID),
			Hint:     "replay the archived topic and the live one as two jobs",
			Override: "replays the archive alone",
		})
	}
	for _, table := range s.Earlier {
		p.warnf("the archive also holds %s of an earlier topic called %s, which this job does not read; to replay them, pass --archive %s and another --name",
			units.Plural(table.Records, "record"), s.Topic.Name, table.Location)
	}
	if !s.Live() && len(p.options.Source.Brokers) > 0 {
		p.log.Info("the archived topic is not on the cluster; reading the archive alone", "topic", s.Topic.Name)
	}
}

// fixRange decides, at the first start, which records the job is about. Later it
// checks that those still to come can be read.
func (p *preparation) fixRange(ctx context.Context) error {
	m := &p.manifest
	if p.resuming() {
		rest := m.Selection
		if !p.options.DryRun {
			rest = rest.After(p.earlier.Checkpoint.Positions)
		}
		missing := p.source.Missing(rest)
		p.findGaps(missing)
		m.Selection.Gaps, m.Missing = slices.Concat(m.Selection.Gaps, missing), slices.Concat(m.Missing, missing)
		return nil
	}
	times := p.plan.Source.Times(m.Started)
	if times.Empty() {
		p.mistakes.Addf(p.plan.Locate("source", "until"), plan.EmptyRange)
		return nil
	}
	selection, short, err := p.source.Select(ctx, p.plan.Source.Offsets, times)
	if err != nil {
		return err
	}
	p.findGaps(short.Missing)
	p.warnOfShortfall(short, times)
	m.Missing = short.Missing
	if m.Census, m.Selection, err = p.survey(ctx, selection); err == nil && m.Census.Records == 0 {
		p.warnf("the range holds no records")
	}
	return err
}

func (p *preparation) survey(ctx context.Context, selection source.Selection) (source.Census, source.Selection, error) {
	return p.source.Survey(ctx, selection, source.SurveyOptions{
		Subjects: p.subjects(),
		Workers:  p.workers(),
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
		p.warnf("%s no longer has %s; the range begins after them", topic, listGaps(short.Expired))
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
	case p.source.Newest() != nil && p.source.Newest().UnixMilli() < times.Until-1:
		p.warnf("the archive of %s ends at %s, before the range does; any later records were not archived", topic, units.Time(p.source.Newest().UnixMilli()))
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
	f.Message = fmt.Sprintf("%s %s %s, which may have held records of the range", where, p.plan.Source.Topic, listGaps(gaps))
	p.find(f)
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
