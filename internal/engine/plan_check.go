package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/topicset"
	"github.com/reprise-stream/reprise/upcast"
)

// A Review is what [CheckPlan] found. Its JSON only gains fields.
type Review struct {
	Job string `json:"job"`
	// From and Until are the plan's range, as a job that started now would read it.
	From  *time.Time `json:"from,omitempty"`
	Until *time.Time `json:"until,omitempty"`
	Rate  Rate       `json:"rate"`

	Mistakes []Mistake `json:"mistakes"`
	Warnings []string  `json:"warnings"`
	Tests    int       `json:"tests"` // how many the plan has; all pass if it has no mistakes
	Lineages []Lineage `json:"lineages"`
}

// A Mistake is something wrong in a file. For a setting, File is its origin, and there is no Line.
type Mistake struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// A Lineage says how the events of one version become those of the target.
type Lineage struct {
	Subject string            `json:"subject"`
	Type    string            `json:"type,omitempty"`
	From    string            `json:"from"`
	To      string            `json:"to"`
	Repairs []string          `json:"repairs,omitempty"` // that may come first
	Fields  []upcast.Origin   `json:"fields"`
	Left    []string          `json:"not_carried,omitempty"`
	Masks   map[string]string `json:"masks,omitempty"`
}

// CheckPlan loads a plan as [Load] does, compiles it against its schemas and runs its
// tests. It reads no record and contacts no broker: the schemas come from files, the
// archive's log or a registry. The review is never nil, and the error lists its mistakes.
func CheckPlan(ctx context.Context, path string, o Options, settings ...Setting) (*Review, error) {
	review := &Review{Mistakes: []Mistake{}, Warnings: []string{}, Lineages: []Lineage{}}
	p, mistakes := plan.LoadPartly(path, forPlan(settings)...)
	var err error
	if p != nil {
		var more yamldoc.Mistakes
		more, err = review.compile(ctx, p, o)
		mistakes = mistakes.Then(more)
	}
	if mistakes == nil {
		return review, err
	}
	mistakes, _ = errors.AsType[yamldoc.Mistakes](mistakes.Err())
	for _, m := range mistakes {
		review.Mistakes = append(review.Mistakes, Mistake{File: m.Pos.Origin, Line: m.Pos.Line, Column: m.Pos.Column, Message: m.Message})
	}
	review.Lineages = []Lineage{}
	return review, fault.Refusedf("%w", mistakes)
}

func (r *Review) compile(ctx context.Context, whole *plan.Plan, o Options) (yamldoc.Mistakes, error) {
	now := time.Now()
	times := whole.Source.Times(now)
	r.Job, r.From, r.Until, r.Rate = whole.Name, instant(times.From), instant(times.Until), Rate(whole.Target.Rate)
	o.Source.Brokers = nil
	s, o, err := connectSource(ctx, whole, o)
	if err != nil {
		return nil, err
	}
	defer s.close()
	p := newReading(s, oneTopicOf(whole), o, now)
	defer func() { r.Warnings = p.report.Warnings }()
	if err := p.openSchemas(ctx); err != nil {
		return nil, err
	}
	if err := p.compile(ctx); errors.Is(err, source.ErrNoRegistry) {
		return p.mistakes, fault.WithHint(err, "pass --registry URL or --archive URL, or list the schemas as files under upcast.versions")
	} else if err != nil {
		return p.mistakes, err
	}
	for _, e := range p.entries {
		if err := r.trace(ctx, e); err != nil {
			return p.mistakes, err
		}
	}
	err = p.checkUnchanged(ctx)
	p.checkWhere()
	p.warnOfFindings()
	return p.mistakes, err
}

// oneTopicOf returns the plan of a job that stands for all of a plan's.
func oneTopicOf(p *plan.Plan) *plan.Plan {
	if !p.Drains() && !p.Several() {
		return p
	}
	topic := cmp.Or(append(slices.Clip(p.Source.Topics), p.Target.Topic, p.Source.Topic)...)
	return p.Leg(topic, "", p.Target.Partitioner)
}

// openSchemas opens the archive for its schemas, if it can. A plan is often checked where
// the archive is out of reach, or before there is one.
func (p *preparation) openSchemas(ctx context.Context) (err error) {
	config := source.Config{Topic: p.plan.Source.Topic, Registry: p.sourceRegistry}
	if p.needsSubjects() && !topicset.IsGlob(config.Topic) {
		if config.Archive, err = p.sourceArchive(); err == nil {
			p.source, err = source.Open(ctx, config)
		}
		if err == nil || ctx.Err() != nil || p.sourceRegistry == nil {
			return err
		}
		p.warnf("going by the registry alone: %v", err)
	}
	config.Archive = nil
	p.source, err = source.Open(ctx, config)
	return err
}

// needsSubjects reports whether the plan speaks of a schema that is not among its files.
func (p *preparation) needsSubjects() bool {
	if p.plan.Upcast == nil {
		return p.plan.Contract != nil || p.plan.Source.Where != ""
	}
	return slices.ContainsFunc(p.plan.Upcast, func(u plan.Upcast) bool {
		registered := slices.ContainsFunc(u.Versions, func(v plan.Version) bool { return v.File == "" })
		return registered || len(u.Versions) < 2 || !(&entry{Upcast: &u}).covers(nil)
	})
}

func (r *Review) trace(ctx context.Context, e *entry) error {
	for _, m := range e.Migrations {
		r.Tests += len(m.Tests)
	}
	repairs := map[string][]string{}
	for _, repair := range e.Repairs {
		r.Tests += len(repair.Tests)
		repairs[repair.Version] = append(repairs[repair.Version], repair.Name)
	}
	// Of a file with several messages, a job compiles those that its records have.
	if message, _ := e.message(); len(e.programs) == 0 {
		e.warnf("subject %s has several messages, and the plan was checked for %s alone; upcast.message can name another", e.Subject, message)
		if _, err := e.program(ctx, message); err != nil {
			return err
		}
	}
	if err := e.routeUnframed(ctx); err != nil {
		return err
	}
	e.report.Findings = slices.DeleteFunc(e.report.Findings, func(f Finding) bool { return f.Check == checkNoPath }) // said below
	for _, out := range e.programs {
		for _, v := range e.versions {
			if out.upcaster == nil || (v.label == out.target.label && len(e.versions) > 1 && repairs[v.label] == nil) {
				continue
			}
			lineage := Lineage{Subject: e.Subject, Type: out.name, From: v.label, To: out.target.label, Repairs: repairs[v.label]}
			var blocked error
			if lineage.Fields, lineage.Left, blocked = out.upcaster.Origins(v.label); blocked != nil {
				e.noteBlocked(v, blocked)
				continue
			}
			if c := e.Contract; c != nil {
				lineage.Masks = maps.Clone(c.PII)
			}
			r.Lineages = append(r.Lineages, lineage)
		}
	}
	return nil
}

// noteBlocked takes a version that cannot reach the target for a mistake if there is reason
// to think that records have it: the plan speaks of it, or the whole archive is to be read, and has some.
func (e *entry) noteBlocked(v version, blocked error) {
	expected := e.Listed(v.label) != nil ||
		slices.ContainsFunc(e.Migrations, func(m upcast.Migration) bool { return m.From == v.label || m.To == v.label }) ||
		slices.ContainsFunc(e.Repairs, func(r upcast.Repair) bool { return r.Version == v.label })
	if s := e.plan.Source; e.source.Archived() && e.Part == framing.Value && s.From == nil && s.Until == nil && s.Offsets == nil && !e.plan.Drains() {
		_, summary := e.source.Table()
		own := e.Subject == framing.Value.Subject(s.Topic)
		expected = expected || summary.Versions[e.Subject+":"+v.label] > 0 || (own && summary.Versions[v.label] > 0)
	}
	if expected {
		e.mistakef("to", "%s", oneLine(blocked.Error()))
	} else {
		e.warnf("if the range has any records of it, %s", oneLine(blocked.Error()))
	}
}

// checkUnchanged compiles where and the contract for values that keep their schemas. They
// must fit the subject's latest version, and may not fit those that the range is done with.
func (p *preparation) checkUnchanged(ctx context.Context) error {
	if p.plan.Upcasts(framing.Value) || !p.needsSubjects() {
		return nil
	}
	subject := framing.Value.Subject(p.plan.Source.Topic)
	versions, err := p.subjectVersions(ctx, subject, false)
	if len(versions) == 0 {
		p.compileSpec(nil, upcast.Spec{Where: p.plan.Source.Where, Schemaless: true}, "")
		if _, typed := upcast.Compile(upcast.Spec{Where: p.plan.Source.Where}); typed != nil || p.plan.Contract != nil {
			p.warnf("no version of subject %s is to be had, so where and the contract were not checked against a schema", subject)
		}
	}
	for i, v := range versions {
		before := len(p.mistakes)
		if err := p.routeChecked(ctx, []*route{{schema: v.schema, version: v.label}}); err != nil {
			return err
		}
		if i < len(versions)-1 {
			for _, m := range p.mistakes[before:] {
				p.warnf("%s", m)
			}
			p.mistakes = p.mistakes[:before]
		}
	}
	return err
}
