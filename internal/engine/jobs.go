package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// Jobs are those of one target cluster, to be watched and steered from any machine.
//
// Its methods take jobs' names, or globs of them. The drains of a topic are together
// the job "dlq/TOPIC". A name that matches no job is [fault.ErrRefused], and changes nothing.
type Jobs struct {
	cluster *kafka.Client
	log     *slog.Logger
}

// OpenJobs connects to the target of o, and uses nothing else of it but Log.
func OpenJobs(ctx context.Context, o Options) (*Jobs, error) {
	if o = o.withDefaults(); len(o.Target.Brokers) == 0 {
		return nil, errNoBroker
	}
	cluster, err := o.Target.dial(ctx, o.Memory)
	if err != nil {
		return nil, err
	}
	return &Jobs{cluster: cluster, log: o.Log}, nil
}

// Close releases the connections.
func (j *Jobs) Close() { j.cluster.Close() }

// Status describes the jobs, or with no name all of them, sorted by name.
func (j *Jobs) Status(ctx context.Context, names ...string) ([]Status, error) {
	found, err := j.find(ctx, names)
	statuses := []Status{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		statuses = append(statuses, statusOf(name, found[name]))
	}
	return statuses, err
}

// Pause has the jobs' runs wait, those that start later too. Like the other orders, it
// returns the jobs as they were before.
func (j *Jobs) Pause(ctx context.Context, names ...string) ([]Status, error) {
	return j.each(ctx, names, func(store *job.Store, state job.State) error { return store.Pause(state, true) })
}

// Resume ends a pause. It starts no run.
func (j *Jobs) Resume(ctx context.Context, names ...string) ([]Status, error) {
	return j.each(ctx, names, func(store *job.Store, state job.State) error { return store.Pause(state, false) })
}

// SetRate gives each job those limits, written as in a plan, in place of its own, also
// in later runs. With none, each run goes by its plan again.
func (j *Jobs) SetRate(ctx context.Context, limits []string, names ...string) ([]Status, error) {
	var rate *job.Rate
	if len(limits) > 0 {
		parsed, err := plan.ParseRate(limits)
		if err != nil {
			return nil, fault.Refusedf("%w", err)
		}
		rate = new(job.Rate(parsed))
	}
	return j.each(ctx, names, func(store *job.Store, state job.State) error { return store.SetRate(state, rate) })
}

// Reset ends a job's runs and forgets its progress, so that the next starts from the
// beginning. What it has published stays. It takes no glob, and no drain.
func (j *Jobs) Reset(ctx context.Context, name string) ([]Status, error) {
	if topicset.IsGlob(name) || job.IsDrain(name) {
		return nil, fault.Refusedf("a reset takes one replay, by its name; a drain's ledger is never forgotten")
	}
	return j.each(ctx, []string{name}, func(store *job.Store, state job.State) error {
		return store.Reset(ctx, cmp.Or(state.Manifest, &job.Manifest{Shards: 1}))
	})
}

func (j *Jobs) each(ctx context.Context, names []string, order func(*job.Store, job.State) error) (statuses []Status, err error) {
	if len(names) == 0 {
		return nil, fault.Refusedf("a job's name is needed")
	}
	found, err := j.find(ctx, names)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if err := order(job.NewStore(j.cluster, name, j.log), found[name].State); err != nil {
			return statuses, fmt.Errorf("job %s: %w", name, err)
		}
		statuses = append(statuses, statusOf(name, found[name]))
	}
	return statuses, err
}

func (j *Jobs) find(ctx context.Context, patterns []string) (map[string]job.Listed, error) {
	all, err := job.List(ctx, j.cluster, j.log)
	if err != nil || len(patterns) == 0 {
		return all, err
	}
	found := map[string]job.Listed{}
	for _, pattern := range patterns {
		matched := false
		for name, listed := range all {
			if matchesName(pattern, name) {
				found[name], matched = listed, true
			}
		}
		if !matched {
			hint := "reprise job ls lists them; check that --brokers is the job's target"
			if near, ok := spell.Closest(pattern, slices.Sorted(maps.Keys(all))); ok {
				hint = "did you mean " + near + "?"
			} else if extension := path.Ext(pattern); extension == ".yaml" || extension == ".yml" {
				hint = "give the job's name, which is the plan's name key, and not its file; reprise job ls lists them"
			}
			return nil, fault.WithHint(fault.Refusedf("no job %s has started on this cluster", pattern), "%s", hint)
		}
	}
	return found, nil
}

// matchesName is for jobs and consumer groups. Their names may have slashes, and a lone * matches those too.
func matchesName(pattern, name string) bool {
	matches, _ := path.Match(pattern, name)
	return matches || pattern == "*" || pattern == name
}
