package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/fault"
)

// A runner does one job, and fills in its report.
type runner struct {
	*servers
	plan    *plan.Plan
	options Options
	log     *slog.Logger
	report  *Report
	store   *job.Store

	began time.Time
	// rehearse, if it is set, takes the place of all that follows preflight.
	rehearse func(*preparation)
	// surveyed is the manifest that a rehearsal made for a job's first start.
	surveyed *job.Manifest
	// publishedBefore is by earlier runs, and does not count towards the limit.
	publishedBefore int64
	paused          bool            // by the job's orders
	rotten          []source.Damage // the files that were read and found damaged
}

func newRunner(s *servers, p *plan.Plan, o Options, report *Report) *runner {
	name := p.Name
	if p.Drains() {
		name = job.DrainName(p.Source.Topic)
	}
	return &runner{servers: s, plan: p, options: o, log: o.Log, report: report, store: job.NewStore(s.target, name, o.Log), began: time.Now()}
}

// readState does not claim the job, so that a refused plan cannot stop a good run.
// Nor does it wait for a killed run's transaction, if a claim is going to end that.
func (r *runner) readState(ctx context.Context) (job.State, error) {
	if r.options.DryRun {
		return r.store.Read(ctx)
	}
	return r.store.Peek(ctx)
}

func (r *runner) run(ctx context.Context) error {
	state, err := r.readState(ctx)
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		err := r.runFrom(ctx, state, first)
		stale, again := errors.AsType[staleError](err)
		if !again {
			return err
		}
		state = stale.current
	}
}

// A staleError means that the job is not as preflight saw it, which must run again.
type staleError struct{ current job.State }

func (staleError) Error() string { return "the job's state has changed" }

// runFrom does the job as state describes it.
func (r *runner) runFrom(ctx context.Context, state job.State, first bool) error {
	if state.Manifest != nil && !r.options.DryRun {
		r.setManifest(state.Manifest)
		r.report.setCounts(state.Of(r.options.Shard))
	}
	prep, err := r.prepare(ctx, state)
	switch {
	case errors.Is(err, fault.ErrRefused) || errors.Is(err, fault.ErrHistory):
		return r.confirmRefusal(ctx, state, first, err)
	case err != nil:
		return err
	case r.rehearse != nil:
		r.rehearse(prep)
		return nil
	case r.options.DryRun:
		return prep.dryRun(ctx)
	case prep.finished():
		r.report.AlreadyDone = true
		return nil
	}
	// A survey can take an hour, in which another run may have started the job.
	current, err := r.store.Peek(ctx)
	if err != nil {
		return err
	}
	if !current.Manifest.Equal(state.Manifest) {
		return staleError{current}
	}
	if err := prep.provision(ctx); err != nil {
		return err
	}
	return (&publisher{preparation: prep}).run(ctx)
}

// confirmRefusal makes sure that a refusal does not rest on a stale peek.
func (r *runner) confirmRefusal(ctx context.Context, judged job.State, first bool, refusal error) error {
	current, err := r.store.Read(ctx)
	if err != nil {
		return errors.Join(refusal, err)
	}
	// A run in progress moves the checkpoint for ever, so that counts only the first time.
	moved := current.Checkpoint.Done != judged.Checkpoint.Done || current.Checkpoint.Counts.Read != judged.Checkpoint.Counts.Read
	if (first && moved) || !current.Manifest.Equal(judged.Manifest) {
		return staleError{current}
	}
	return refusal
}

// workers is how many batches are read at once: enough to keep every core busy
// while some wait on the network, and no more than memory has room for.
func (r *runner) workers() int {
	const perWorker = 16 << 20
	return int(max(1, min(int64(runtime.GOMAXPROCS(0)+2), r.options.Memory/perWorker)))
}

func (r *runner) setManifest(m *job.Manifest) {
	r.report.setManifest(m)
	r.report.setSpans(r.own(m.Selection))
	if r.report.Total = m.Total(r.options.Shard, r.options.Shards); m.AtLeastOnce {
		r.report.Delivery = atLeastOnce
	}
}

func (r *runner) warnf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(r.report.Warnings, message) {
		r.report.Warnings = append(r.report.Warnings, message)
		r.log.Warn(message)
	}
}
