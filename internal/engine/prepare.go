package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/upcast"
)

// A preparation is a job that is ready to run. A dry run and a real one share it,
// and making it writes nothing.
type preparation struct {
	*runner

	// earlier is the job's state as preflight saw it. Its Manifest is nil at the
	// first start; manifest is the one that this run goes by.
	earlier  job.State
	manifest job.Manifest

	source    *source.Source
	output    *destination
	rejects   *destination // nil without a rejects topic
	mistakes  yamldoc.Mistakes
	byMessage bool           // the census counts Protobuf by message, whatever the plan
	watcher   source.Watcher // of the survey; nil in a job

	entries  []*entry
	messages map[string]messages // by their schema's hash
	// rendered has the subject of each part that a drain's letters have as plain JSON.
	rendered map[framing.Part]string
	// Among several event types: whether where fits any, and why it does not fit the others.
	whereFits     bool
	whereProblems upcast.Problems

	routing       routing
	published     []*route // those that have a schema
	unreadable    bool     // the plan decodes what cannot be in its framing, so routing is incomplete
	registrations []*binding
	restoration   *restoration // nil unless the job restores its topic's subjects
	drain         *drain       // nil in a replay, and in a drain's legs
}

// prepare runs preflight. It goes on past a finding for as long as the later
// checks still mean something, so that the user sees them all at once.
func (r *runner) prepare(ctx context.Context, state job.State) (*preparation, error) {
	// What a rehearsal allowed stands: its survey is not made again, to find it anew.
	r.report.Findings = slices.DeleteFunc(r.report.Findings, func(f Finding) bool { return !f.Allowed || r.surveyed == nil })
	p := &preparation{runner: r, earlier: state}
	if state.Manifest != nil {
		p.manifest = *state.Manifest
	} else {
		p.manifest = r.newManifest()
	}
	p.manifest.Fingerprint, p.manifest.AtLeastOnce = r.plan.Fingerprint(), p.manifest.AtLeastOnce || r.options.AtLeastOnce

	if err := p.preflight(ctx); err != nil {
		return nil, err
	}
	return p, p.refusal()
}

func (r *runner) newManifest() job.Manifest {
	return job.Manifest{
		Started: r.began.UTC(), Shards: r.options.Shards, Scope: r.plan.Scope(), Fingerprint: r.plan.Fingerprint(),
		Rate: job.Rate(r.plan.Target.Rate), AtLeastOnce: r.options.AtLeastOnce,
	}
}

// finished reports whether the run has nothing to do.
func (p *preparation) finished() bool {
	return p.earlier.Of(p.options.Shard).Done && !p.options.DryRun && !p.options.Follow
}

// refusal returns why the job cannot start, by what preflight has found, or nil.
func (p *preparation) refusal() error {
	return cmp.Or(p.mistaken(), verdict(p.report.Findings))
}

// mistaken refuses a plan in which mistakes have been found.
func (p *preparation) mistaken() error {
	if err := p.mistakes.Err(); err != nil {
		return fault.Refusedf("%w", err)
	}
	return nil
}

func (p *preparation) preflight(ctx context.Context) (err error) {
	if err := p.findDestinations(ctx); err != nil {
		return err
	}
	if sameJob := p.checkJob() && p.checkShards(); !sameJob {
		return nil
	}
	finished := p.finished()
	if p.source, err = p.openSource(ctx); err != nil && finished {
		return ctx.Err() // a finished job needs no source, only not to be taken for another's
	} else if err != nil {
		return err
	}
	if sameSource := p.checkSourceID(); !sameSource || finished {
		return nil
	}
	p.checkSource()
	if err := p.checkFollow(); err != nil {
		return err
	}
	if err := p.checkTopics(ctx); err != nil {
		return err
	}
	if err := p.checkGroups(ctx); err != nil {
		return err
	}
	// The plan is compiled before the survey, which can take a while.
	if err := p.compile(ctx); err != nil || p.mistakes != nil {
		return err
	}
	if err := p.fixRange(ctx); err != nil || p.mistakes != nil {
		return err
	}
	p.setManifest(&p.manifest)
	p.warnOfOtherJobs(ctx)
	p.checkWindows()
	if err := p.route(ctx); err != nil {
		return err
	}
	return p.checkRecords(ctx)
}

// resuming reports whether an earlier run started the job.
func (p *preparation) resuming() bool { return p.earlier.Manifest != nil }

// expected tells a survey what the plan makes of schema ids.
func (p *preparation) expected() source.Expected {
	e := source.Expected{Subjects: map[framing.Part][]string{}, Messages: p.byMessage || p.plan.Upcast != nil || p.plan.Contract != nil || p.plan.Source.Where != ""}
	for _, u := range p.plan.Upcast {
		e.Subjects[u.Part] = append(e.Subjects[u.Part], u.Subject)
	}
	for _, part := range framing.Parts {
		if e.Subjects[part] == nil || p.plan.Selective() {
			e.Subjects[part] = append(e.Subjects[part], part.Subject(p.plan.Source.Topic))
		}
	}
	return e
}

// provision registers the schemas and creates the topics that preflight found
// missing. Schemas go first, as the registry is the likelier to refuse.
func (p *preparation) provision(ctx context.Context) error {
	if err := p.restoration.carryOut(ctx); err != nil {
		return err
	}
	if err := p.register(ctx); err != nil {
		return err
	}
	for _, d := range p.destinations() {
		if d.create == nil {
			continue
		}
		topic, err := p.target.Create(ctx, *d.create)
		if err != nil {
			return err
		}
		d.Topic = topic
		p.log.Info("created topic", "topic", d.Name, "partitions", d.Partitions)
	}
	p.manifest.Target, p.manifest.Rejects = p.output.frozen(), p.rejects.frozen()
	return p.markDestinations(ctx)
}

// markDestinations notes, at the first start, where the job's output will begin. A topic
// that has been recreated since loses its marks.
func (p *preparation) markDestinations(ctx context.Context) (err error) {
	if was := p.earlier.Manifest; was != nil {
		p.manifest.Marks = maps.Clone(was.Marks)
		maps.DeleteFunc(p.manifest.Marks, func(topic string, _ []int64) bool {
			return (topic == was.Target.Name && was.Target.ID != p.manifest.Target.ID) || (topic == was.Rejects.Name && was.Rejects.ID != p.manifest.Rejects.ID)
		})
		return nil
	}
	p.manifest.Marks = map[string][]int64{}
	for _, d := range p.destinations() {
		if p.manifest.Marks[d.Name], err = p.target.Ends(ctx, d.Topic); err != nil {
			return err
		}
	}
	return nil
}
