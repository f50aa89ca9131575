package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/replay/internal/job"
	"github.com/reprise-stream/reprise/replay/internal/plan"
	"github.com/reprise-stream/reprise/replay/internal/source"
)

const (
	defaultMemory = 256 << 20
	leastMemory   = 1 << 20
)

// A runner is one call of Run: its connections, and the report it fills in.
type runner struct {
	plan    *plan.Plan
	options Options
	log     *slog.Logger
	report  *Report

	target         *kafka.Client
	targetRegistry *registry.Client // nil if none was named
	sourceRegistry *registry.Client // likewise
	store          *job.Store
	clients        []*kafka.Client
}

func newRunner(p *plan.Plan, o Options) *runner {
	if len(o.Target.Brokers) == 0 {
		o.Target.Brokers = o.Source.Brokers
	}
	o.Target.Registry = cmp.Or(o.Target.Registry, o.Source.Registry)
	o.Memory = cmp.Or(o.Memory, defaultMemory)
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	report := &Report{
		Job: p.Name, DryRun: o.DryRun, Rate: Rate(p.Target.Rate),
		Source: p.Source.Topic, Target: p.Target.Topic, RejectsTopic: p.Rejects.Topic,
		Gaps: []Gap{}, Findings: []Finding{}, Warnings: []string{}, Failures: []Failure{}, Samples: []Sample{},
	}
	report.setCounts(job.Checkpoint{})
	return &runner{plan: p, options: o, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), report: report}
}

func (r *runner) run(ctx context.Context) error {
	if err := r.checkOptions(); err != nil {
		return err
	}
	if err := r.connect(ctx); err != nil {
		return err
	}
	// Preflight does not claim the job, so that a refused plan cannot stop a good
	// run. Nor does it wait for a killed run's transaction, which the claim will end.
	read := r.store.Peek
	if r.options.DryRun {
		read = r.store.Read
	}
	state, err := read(ctx)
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
		r.report.setManifest(state.Manifest)
		r.report.setCounts(state.Checkpoint)
	}
	prep, err := r.prepare(ctx, state)
	switch {
	case errors.Is(err, ErrRefused) || errors.Is(err, ErrHistory):
		return r.confirmRefusal(ctx, state, first, err)
	case err != nil:
		return err
	case r.options.DryRun:
		return prep.dryRun(ctx)
	case state.Checkpoint.Done:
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

func (r *runner) checkOptions() error {
	switch {
	case len(r.options.Target.Brokers) == 0:
		return fault.WithHint(fault.Refusedf("no Kafka broker was given for the target"), "pass --brokers HOST:PORT, or set REPRISE_BROKERS")
	case len(r.options.Source.Brokers) == 0 && r.plan.Source.Archive == "":
		return fault.WithHint(fault.Refusedf("the source has neither an archive nor a broker"), "pass --brokers or --archive")
	case r.plan.Upcast != nil && r.options.Target.Registry == "":
		return fault.WithHint(fault.Refusedf("upcasting needs the target's schema registry, and none was given"), "pass --registry URL, or set REPRISE_REGISTRY")
	case r.options.Memory < leastMemory:
		return fault.Refusedf("the memory budget must be 1MiB or more")
	}
	return checkAllowed(r.options.Allow)
}

func (r *runner) connect(ctx context.Context) (err error) {
	from, to := r.options.Source.Registry, r.options.Target.Registry
	if to != "" {
		if r.targetRegistry, err = registry.New(registry.Config{URL: to}); err != nil {
			return err
		}
	}
	if from == to {
		r.sourceRegistry = r.targetRegistry
	} else if from != "" {
		if r.sourceRegistry, err = registry.New(registry.Config{URL: from}); err != nil {
			return err
		}
	}
	if r.target, err = r.dial(ctx, r.options.Target.Brokers); err != nil {
		return err
	}
	r.store = job.NewStore(r.target, r.plan.Name, r.log)
	return nil
}

func (r *runner) openSource(ctx context.Context) (*source.Source, error) {
	config := source.Config{Topic: r.plan.Source.Topic, Archive: r.plan.Source.Archive, Registry: r.sourceRegistry}
	switch brokers := r.options.Source.Brokers; {
	case slices.Equal(brokers, r.options.Target.Brokers):
		config.Cluster = r.target
	case len(brokers) > 0:
		var err error
		config.Cluster, err = r.dial(ctx, brokers)
		if err != nil && config.Archive != "" {
			return nil, fault.WithHint(err, "if that cluster is gone, leave out --brokers and REPRISE_BROKERS to replay from the archive alone")
		} else if err != nil {
			return nil, err
		}
	}
	return source.Open(ctx, config)
}

func (r *runner) dial(ctx context.Context, brokers []string) (*kafka.Client, error) {
	client, err := kafka.Connect(ctx, kafka.Config{Brokers: brokers})
	if err == nil {
		r.clients = append(r.clients, client)
	}
	return client, err
}

func (r *runner) close() {
	for _, client := range r.clients {
		client.Close()
	}
}

// workers is how many batches are read at once: enough to keep every core busy
// while some wait on the network, and no more than memory has room for.
func (r *runner) workers() int {
	const perWorker = 16 << 20
	return int(max(1, min(int64(runtime.GOMAXPROCS(0)+2), r.options.Memory/perWorker)))
}

func (r *runner) warnf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(r.report.Warnings, message) {
		r.report.Warnings = append(r.report.Warnings, message)
		r.log.Warn(message)
	}
}
