package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/replay/internal/job"
	"github.com/reprise-stream/reprise/replay/internal/source"
)

// checkSource makes sure that offsets mean what they are taken to. It reports
// false if the job's own do not.
func (p *preparation) checkSource() bool {
	s := p.source
	if p.resuming() && s.Topic.ID != p.manifest.Source.ID {
		p.find(Finding{
			Check:   checkSourceRecreated,
			Message: fmt.Sprintf("job %s reads the %s that had id %s, and this one has id %s", p.plan.Name, s.Topic.Name, p.manifest.Source.ID, s.Topic.ID),
			Hint:    "pass --archive with the location of that topic's table (see reprise archive ls); or, " + hintNewName,
		})
		return false
	}
	if !p.resuming() {
		p.manifest.Source = job.Topic{Name: s.Topic.Name, ID: s.Topic.ID, Partitions: s.Topic.Partitions}
	}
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
		p.warnf("the archive also holds %s of an earlier topic called %s, which this job does not read; to replay them, pass --archive %s",
			units.Plural(table.Records, "record"), s.Topic.Name, table.Location)
	}
	if !s.Live() && len(p.options.Source.Brokers) > 0 {
		p.log.Info("the archived topic is not on the cluster; reading the archive alone", "topic", s.Topic.Name)
	}
	return true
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
		m.Selection.Gaps = slices.Concat(m.Selection.Gaps, missing)
		return nil
	}
	selection, short, err := p.source.Select(ctx, p.plan.Source.Offsets, p.plan.Source.Times(m.Started))
	if err != nil {
		return err
	}
	p.findGaps(short.Missing)
	if len(short.Doubtful) > 0 {
		p.warnf("%s no longer has %s; going by the records around them, they were outside the time range", m.Source.Name, listGaps(short.Doubtful))
	}
	if len(short.Unwritten) > 0 {
		p.warnf("%s does not have %s yet; the range ends where the topic does", m.Source.Name, listGaps(short.Unwritten))
	}
	m.Census, m.Selection, err = p.source.Survey(ctx, selection, source.SurveyOptions{
		Subjects: p.subjects(),
		Workers:  p.workers(),
		Progress: func(done, total int64) { p.options.Progress(Progress{Checking: true, Done: done, Total: total}) },
	})
	if err == nil && m.Census.Records == 0 {
		p.warnf("the range holds no records")
	}
	return err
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
	f.Message = fmt.Sprintf("history is missing from the range: %s %s %s", where, p.plan.Source.Topic, listGaps(gaps))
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
