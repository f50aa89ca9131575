package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
)

// leastShare is the memory of a job that has little to read, and so sets how
// many run at once.
const leastShare = 32 << 20

// A fleet is the jobs of a plan for several topics.
type fleet struct {
	*servers
	plan    *plan.Plan
	options Options
	report  *Report
	members []*member

	mu       sync.Mutex
	subjects histories // of the topics that are being restored
}

// A member is one job of a fleet. It holds no table between its stages, since
// hundreds of logs need not fit in memory.
type member struct {
	*runner
	bytes    int64 // of its range
	progress Progress
	err      error
	took     time.Duration
}

// inFleet reports whether the job is one of several.
func (r *runner) inFleet() bool { return r.rehearse != nil || r.surveyed != nil }

func (f *fleet) run(ctx context.Context) error {
	plans, err := f.plansOf(ctx, f.plan)
	if err != nil {
		return err
	}
	began := time.Now()
	for _, p := range plans {
		options := f.options
		options.Log = f.options.Log.With("source", p.Source.Topic)
		r := newRunner(f.servers, p, options, newReport(p, options))
		r.began = began // so that -48h is the same instant for all
		f.members = append(f.members, &member{runner: r})
	}
	if err := f.rehearse(ctx); err != nil {
		return f.halt(ctx, err)
	}
	if err := f.restoreSubjects(ctx); err != nil {
		return f.halt(ctx, err)
	}
	f.each(ctx, f.share, func(m *member) error {
		m.options.Progress = func(p Progress) { f.advance(m, p) }
		return m.run(ctx)
	})
	f.sum(ctx)
	return f.failures(ctx, false)
}

// rehearse runs every job's preflight, and keeps what the surveys found.
func (f *fleet) rehearse(ctx context.Context) error {
	f.subjects = histories{}
	var checked int64
	f.each(ctx, func(*member) int64 { return min(leastShare, f.options.Memory) }, func(m *member) error {
		m.options.Progress = func(Progress) {}
		m.rehearse = func(p *preparation) { f.note(m, p) }
		err := m.run(ctx)
		m.rehearse = nil

		f.mu.Lock()
		defer f.mu.Unlock()
		checked++
		f.options.Progress(Progress{Checking: true, Done: checked, Total: int64(len(f.members))})
		return err
	})
	found := slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return onlyMatched(f.plan, m.plan, m.err) })
	if len(found) > 0 {
		f.members = found
	}
	return f.failures(ctx, true)
}

func (f *fleet) note(m *member, p *preparation) {
	m.surveyed, m.bytes = new(p.manifest), p.manifest.Census.Bytes
	m.progress = Progress{Done: m.report.Read, Total: m.report.Total, Rejected: m.report.Rejected}
	if p.finished() {
		m.bytes = 0
	}
	if p.restoration != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.subjects.add(p.restoration.histories)
	}
}

// restoreSubjects does for all jobs at once what each would do for itself, since
// topics share subjects, and versions have one order.
func (f *fleet) restoreSubjects(ctx context.Context) error {
	r, err := newRestoration(ctx, f.targetRegistry, f.subjects, f.options.Log, func(format string, args ...any) {
		message := fmt.Sprintf(format, args...)
		if !slices.ContainsFunc(f.members, func(m *member) bool { return slices.Contains(m.report.Warnings, message) }) {
			f.report.Warnings = append(f.report.Warnings, message)
			f.options.Log.Warn(message)
		}
	})
	if err != nil {
		return err
	}
	r.review(ctx)
	if f.options.DryRun {
		r.logPlan()
		return nil
	}
	return r.carryOut(ctx)
}

// share is the memory that a job runs with. One that has all of it runs alone, as
// each must where the rate is limited: the rate is that of the whole plan.
func (f *fleet) share(m *member) int64 {
	if f.plan.Target.Rate != (plan.Rate{}) && !f.options.DryRun {
		return f.options.Memory
	}
	return min(max(m.bytes, leastShare), f.options.Memory)
}

// each does a stage of every job, of as many at once as their shares allow.
func (f *fleet) each(ctx context.Context, share func(*member) int64, stage func(*member) error) {
	const mostAtOnce = 16
	memory := semaphore.NewWeighted(f.options.Memory)
	var wg sync.WaitGroup
	for _, m := range f.members {
		size := max(share(m), f.options.Memory/mostAtOnce)
		if m.err = memory.Acquire(ctx, size); m.err != nil {
			continue
		}
		wg.Go(func() {
			defer memory.Release(size)
			began := time.Now()
			m.options.Memory = size
			m.err = stage(m)
			m.took += time.Since(began)
		})
	}
	wg.Wait()
}

func (f *fleet) advance(m *member, p Progress) {
	if p.Checking {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	m.progress = p
	var sum Progress
	for _, m := range f.members {
		sum.Done, sum.Total, sum.Rejected = sum.Done+m.progress.Done, sum.Total+m.progress.Total, sum.Rejected+m.progress.Rejected
	}
	f.options.Progress(sum)
}

var errHeldBack = fault.Refusedf("it passed preflight, and was held back with the others")

// halt ends the run before any job has published.
func (f *fleet) halt(ctx context.Context, cause error) error {
	for _, m := range f.members {
		if m.err == nil {
			m.err = errHeldBack
		}
	}
	f.sum(ctx)
	return cause
}

func (f *fleet) sum(ctx context.Context) {
	for _, m := range f.members {
		m.report.finish(ctx, m.err, m.took)
		f.report.include(m.report)
	}
}

// failures joins the jobs' errors. After a rehearsal it gives one verdict for all findings.
func (f *fleet) failures(ctx context.Context, rehearsal bool) error {
	var errs []error
	var findings []Finding
	for _, m := range f.members {
		switch {
		case m.err == nil:
		case ctx.Err() != nil:
			return ctx.Err()
		case rehearsal && errors.Is(m.err, errPreflight):
			findings = append(findings, m.report.Findings...)
		case !rehearsal && (errors.Is(m.err, fault.ErrRefused) || errors.Is(m.err, errPreflight)):
			errs = append(errs, m.lateRefusal())
		default:
			errs = append(errs, fmt.Errorf("%s: %w", m.plan.Source.Topic, m.err))
		}
	}
	return errors.Join(append(errs, verdict(findings))...)
}

// lateRefusal drops the claim that nothing was written, since other jobs have.
func (m *member) lateRefusal() error {
	errorf := fmt.Errorf
	if errors.Is(m.err, fault.ErrHistory) {
		errorf = fault.Historyf
	}
	return fault.WithHint(errorf("%s: %s", m.plan.Source.Topic, m.err.Error()), "%s", fault.Hint(m.err))
}
