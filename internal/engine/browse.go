package engine

import (
	"context"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
)

// noTarget is the origin of the target that stands in for none.
const noTarget = "--topic"

// LoadRange makes a plan of settings that need name no target. It is for [Inspect], [Cat]
// and [DraftPlan], and cannot be run.
func LoadRange(settings ...Setting) (*Plan, error) {
	p, err := Load("", append([]Setting{{Key: "target.topic", Values: []string{"{topic}"}, Origin: noTarget}}, settings...)...)
	if err == nil {
		p.plan.RangeOnly = true
	}
	return p, err
}

// browse opens each of a plan's topics in turn, for a command that has no target.
func browse(ctx context.Context, p *plan.Plan, o Options, visit func(*preparation) error) error {
	switch {
	case p.Drains():
		return fault.WithHint(fault.Refusedf("the plan is a drain"), "see its letters with reprise dlq ls, and what becomes of them with reprise dlq drain --dry-run")
	case len(o.Source.Brokers) == 0 && p.Source.Archive == "":
		return fault.WithHint(fault.Refusedf("there is neither an archive nor a broker to read from"), "pass --brokers HOST:PORT or --archive URL, or set REPRISE_BROKERS")
	}
	s, o, err := connectSource(ctx, p, o)
	if err != nil {
		return err
	}
	defer s.close()
	plans, err := s.plansOf(ctx, p)
	if err != nil {
		return err
	}
	began := time.Now()
	for _, one := range plans {
		prep := newReading(s, one, o, began)
		prep.source, err = prep.openSource(ctx)
		if onlyMatched(p, one, err) {
			continue
		} else if err != nil {
			return err
		}
		if prep.checkSource(); one.Source.Retained() {
			prep.warnf("with no target to ask about its retention, the range begins at the oldest record")
		}
		if err := visit(prep); err != nil {
			return err
		}
	}
	return nil
}

// connectSource leaves out the target's cluster, and keeps its registry for the schemas
// that a plan takes from there.
func connectSource(ctx context.Context, p *plan.Plan, o Options) (*servers, Options, error) {
	o = o.withDefaults()
	o.Target.Brokers, o.DryRun = nil, true
	s, err := connect(ctx, o, p.Source.Archive)
	return s, o, err
}

// newReading starts a preparation that has no job and no target.
func newReading(s *servers, p *plan.Plan, o Options, began time.Time) *preparation {
	r := &runner{servers: s, plan: p, options: o, log: o.Log, report: newReport(p, Options{DryRun: true}), began: began}
	return &preparation{runner: r, manifest: job.Manifest{Started: began.UTC()}, output: &destination{}}
}

// misread is refusal for a command that only reads, which no finding stops but that of
// payloads that cannot be decoded.
func (p *preparation) misread() error {
	if err := p.mistaken(); err != nil {
		return err
	}
	for _, f := range p.report.Findings {
		if p.unreadable && f.Check == checkFraming {
			return fault.WithHint(fault.Refusedf("%s", f.Message), "%s", f.Hint)
		}
	}
	return nil
}

// warnOfFindings says what would stop a job, and does not stop a look at its records.
func (p *preparation) warnOfFindings() {
	for _, f := range p.report.Findings {
		p.warnf("%s", oneLine(f.Message))
	}
	p.report.Findings = nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
