// Package replay publishes a range of a topic, or of its archive, to another
// topic: upcast, revalidated and at a set rate.
//
// A replay is a job with a name. Its checkpoint is written in the same Kafka
// transaction as its output, so it can be killed anywhere and run again from any
// machine, and a read_committed consumer still sees each record once, in its
// source partition's order. Every record read is published, filtered, rejected or
// a duplicate. What can be known beforehand is reported before anything is written.
//
// Load a plan, then Run it. Several plans may run at once in one process.
package replay

import (
	"context"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/vitals"
	"github.com/reprise-stream/reprise/replay/internal/plan"
)

// The kinds of error, for errors.Is, that are more than a plain failure.
var (
	// ErrRefused marks a bad plan or option, or a refusal before anything was written.
	ErrRefused = fault.ErrRefused
	// ErrHistory marks a damaged archive, or records that no source still has.
	ErrHistory = fault.ErrHistory
)

// A Plan says what to read, how to change it and where to publish it.
type Plan struct{ plan *plan.Plan }

// A Setting gives a plan key its value from outside the file.
type Setting struct {
	Key    string   // such as "target.rate"
	Values []string // several make a list
	Origin string   // what errors call it, such as "--rate"
}

// Load reads a plan file and lays the settings over it. With no path, the
// settings are the whole plan. The error lists every mistake, with its position.
func Load(path string, settings ...Setting) (*Plan, error) {
	return loadWith(plan.Load, path, settings)
}

// LoadDrain is Load for a plan that must drain a dead-letter topic. A replay's plan
// becomes the drain of its own rejects.
func LoadDrain(path string, settings ...Setting) (*Plan, error) {
	return loadWith(plan.LoadDrain, path, settings)
}

func loadWith(load func(string, ...plan.Setting) (*plan.Plan, error), path string, settings []Setting) (*Plan, error) {
	p, err := load(path, forPlan(settings)...)
	if err != nil {
		return nil, fault.Refusedf("%w", err)
	}
	return &Plan{p}, nil
}

func forPlan(settings []Setting) []plan.Setting {
	converted := make([]plan.Setting, len(settings))
	for i, s := range settings {
		converted[i] = plan.Setting(s)
	}
	return converted
}

// Run starts the plan's job, or resumes it, and returns when it is done. If ctx
// ends, the transaction under way is finished first.
//
// A plan whose source is a glob or a list has a job for each topic. All of them
// pass preflight before any writes, and then one that fails does not stop the others.
//
// A plan whose source is a dead-letter topic is a drain. It takes the letters that
// no drain has taken before, under any name, and its report covers this run.
//
// The report is never nil, and with an error says how far the job had come. A
// job that ends with rejects, within its budget, is not an error.
func Run(ctx context.Context, p *Plan, o Options) (*Report, error) {
	began, report := time.Now(), newReport(p.plan, o)
	o.vitals = vitals.From(ctx)
	o.vitals.Named(report.Job)
	err := run(ctx, p.plan, o.withDefaults(), report)
	report.finish(ctx, err, time.Since(began))
	if report.State == Limited {
		err = nil
	}
	return report, err
}

func run(ctx context.Context, p *plan.Plan, o Options, report *Report) error {
	if err := o.check(p); err != nil {
		return err
	}
	s, err := connect(ctx, o, p.Source.Archive)
	if err != nil {
		return err
	}
	defer s.close()
	switch {
	case p.Several():
		return (&fleet{servers: s, plan: p, options: o, report: report}).run(ctx)
	case p.Drains():
		return newRunner(s, p, o, report).runDrain(ctx)
	default:
		return newRunner(s, p, o, report).run(ctx)
	}
}
