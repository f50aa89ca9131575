package campaign

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/internal/campaign/model"
	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/replay"
)

// A job is the story's replay.
type job struct {
	*story
	path       string
	options    replay.Options
	quarantine bool // its rejects are drained

	started  chan struct{} // closed once it has its topics
	starting sync.Once
	mu       sync.Mutex
	reports  []*replay.Report // of each shard, once it is done
}

func (s *story) castReplay() {
	d := s.dice
	j := &job{story: s, path: s.write("plan.yaml", s.plan.YAML()), started: make(chan struct{})}
	s.write(model.ContractFile, s.plan.Contract())
	j.options = replay.Options{Shards: model.Pick(d, 1, 1, 1, 1, 2), Memory: s.memory(), Allow: s.allowed(), AtLeastOnce: d.Percent(5)}
	if j.options.Follow = s.plan.Endless() && d.Percent(15); !j.options.Follow && d.Percent(10) {
		j.options.Limit = int64(d.Between(10, 30))
	}
	j.reports = make([]*replay.Report, j.options.Shards)
	s.logf("shards %d, follow %t, limit %d, at least once %t", j.options.Shards, j.options.Follow, j.options.Limit, j.options.AtLeastOnce)

	j.provision()
	if s.gap || d.Percent(20) {
		j.forewarn()
	}
	for shard := range j.options.Shards {
		s.scene(s.actor("replay", 4, func(ctx context.Context, r *run) error { return j.run(ctx, r, shard) }).act)
	}
	if j.quarantine = s.plan.Rule && !j.options.AtLeastOnce && d.Percent(40); j.quarantine {
		j.castQuarantine()
	}
	if s.plan.Rate > 0 && d.Percent(10) {
		s.scene(s.await(j.started), s.actor("operator", 1, j.steer).act)
	}
	s.checks = append(s.checks, j.check)
}

func (s *story) allowed() []string {
	if s.gap {
		return []string{"gap"}
	}
	return nil
}

// provision makes what the plan does not.
func (j *job) provision() {
	if j.plan.Provision {
		return
	}
	j.target.create(model.Target, cmp.Or(j.plan.Hashed, j.history.Partitions))
	j.target.create(model.Rejects, j.history.Partitions)
	for _, v := range j.history.Versions {
		_, _, err := j.registries[j.targetRegistry].RegisterSchema(model.Target+"-value", schemaOf(j.history, v))
		j.must(err)
	}
}

func (j *job) connected(r *run) replay.Options {
	o := j.options
	o.Source, o.Target = r.reach(j.source, sourceRegistry), r.reach(j.target, j.targetRegistry)
	return o
}

func (r *run) replay(ctx context.Context, path string, fromArchive bool, o replay.Options, settings ...replay.Setting) (*replay.Report, error) {
	if fromArchive {
		settings = append(settings, setting("source.archive", r.archiveURL()))
	}
	plan, err := replay.Load(path, settings...)
	if err != nil {
		return nil, err
	}
	return r.execute(ctx, plan, o)
}

// execute puts in the journal what the run finds and warns of.
func (r *run) execute(ctx context.Context, plan *replay.Plan, o replay.Options) (*replay.Report, error) {
	report, err := replay.Run(ctx, plan, o)
	for _, f := range report.Findings {
		r.logf("%s finds: [%s] %s", r.name, f.Check, f.Message)
	}
	for _, warning := range report.Warnings {
		r.logf("%s warns: %s", r.name, warning)
	}
	return report, err
}

func setting(key, value string) replay.Setting {
	return replay.Setting{Key: key, Values: []string{value}, Origin: key}
}

// forewarn makes a run that must write nothing: one that has to be refused, or a dry one.
func (j *job) forewarn() {
	var mistakes []replay.Setting
	want, dry := replay.ErrRefused, false
	switch {
	case j.gap:
		want = replay.ErrHistory
	case j.dice.Percent(30):
		want, dry = nil, true
	case j.plan.Provision:
		mistakes = append(mistakes, setting("target.create", "false"))
	default:
		mistakes = append(mistakes, setting("rejects.topic", model.Pick(j.dice, "no-such-topic", model.Target)))
	}
	j.actor("preflight", 1, func(ctx context.Context, r *run) error {
		o := j.connected(r)
		o.Allow, o.DryRun, o.Follow = nil, dry, false
		_, err := r.replay(ctx, j.path, j.cast.archive, o, mistakes...)
		if writes, _, _ := r.fate(); writes > 0 {
			j.failf("wrote before it failed: %s made %d writes, and ended with %v", r.name, writes, err)
		}
		if errors.Is(err, want) {
			return nil
		}
		return cmp.Or(err, errors.New("it was not refused"))
	}).act()
}

// run is one of a shard's. A follower is interrupted once it has read all that will ever come.
func (j *job) run(ctx context.Context, r *run, shard int) error {
	var all int64
	for p := int32(shard); p < j.history.Partitions; p += int32(j.options.Shards) {
		all += j.plan.Selects(p)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	o, caughtUp := j.connected(r), false
	o.Shard = shard
	o.Progress = func(p replay.Progress) {
		if p.Checking {
			return
		}
		j.starting.Do(func() { close(j.started) })
		if o.Follow && p.Done >= all {
			caughtUp = true
			stop()
		}
	}
	report, err := r.replay(ctx, j.path, j.cast.archive, o)
	if caughtUp && errors.Is(err, context.Canceled) {
		err = nil
	}
	if _, _, dead := r.fate(); err != nil || dead {
		return err
	}
	if report.State == replay.Limited {
		return errAgain
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.reports[shard] = report
	return nil
}

// steer gives orders, each of which has the job's runs start over from their checkpoints.
func (j *job) steer(ctx context.Context, r *run) error {
	jobs, err := engine.OpenJobs(ctx, j.connected(r))
	if err != nil {
		return err
	}
	defer jobs.Close()
	_, err = jobs.SetRate(ctx, []string{"80/s"}, j.plan.Name)
	return err
}

func (s *story) finalEnds() map[int32]int64 {
	ends := map[int32]int64{}
	for p, end := range s.history.Waves[len(s.history.Waves)-1].Ends {
		ends[int32(p)] = end
	}
	return ends
}

func (j *job) check() {
	var counts model.Counts
	ends := map[int32]int64{}
	for _, r := range j.reports {
		counts.Read += r.Read
		counts.Published += r.Published
		counts.Filtered += r.Filtered
		counts.Duplicates += r.Duplicates
		counts.Rejected += r.Rejected
		for _, span := range r.Offsets {
			ends[span.Partition] = span.Until
		}
		j.wantGaps("the report", each(r.Gaps, func(g replay.Gap) model.Gap { return model.Gap{Partition: g.Partition, From: g.From, Until: g.Until} }))
	}
	if j.options.Follow {
		ends = j.finalEnds()
	}
	want := j.plan.Outcome(ends, j.idsIn(j.targetRegistry, j.history))
	if j.quarantine {
		want.Streams = slices.Concat(want.Streams, want.Drained)
	}
	j.breached("in the replay's topics", model.Compare(want.Streams, j.target.consume(model.Target, model.Rejects), j.options.AtLeastOnce))
	if counts != want.Counts {
		j.failf("the reports count %+v, and not %+v", counts, want.Counts)
	}
}
