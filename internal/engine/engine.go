// Package engine is the pipeline behind every command that reads a range: replay, dry run,
// drain, verify, inspect and cat. It also checks plans and contracts, and steers jobs.
//
// Package replay offers [Load], [LoadDrain] and [Run] to other programs, so the types that
// those reach are public. The rest is for the command line alone, and may change.
package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/vitals"
)

// A Plan says what to read, how to change it and where to publish it.
type Plan struct{ plan *plan.Plan }

// A Setting gives a plan key its value from outside the file.
type Setting struct {
	Key    string   // such as "target.rate"
	Values []string // several make a list
	Origin string   // what errors call it, such as "--rate"
}

// Load reads a plan file, if there is one, and lays the settings over it.
func Load(path string, settings ...Setting) (*Plan, error) {
	return loadWith(plan.Load, path, settings)
}

// LoadDrain is Load for a plan that must drain a dead-letter topic.
func LoadDrain(path string, settings ...Setting) (*Plan, error) {
	return loadWith(plan.LoadDrain, path, settings)
}

func loadWith(load func(string, ...plan.Setting) (*plan.Plan, error), path string, settings []Setting) (*Plan, error) {
	p, err := load(path, forPlan(settings)...)
	if err == nil {
		return &Plan{p}, nil
	}
	if _, absent := os.Stat(path); path != "" && errors.Is(absent, fs.ErrNotExist) {
		return nil, fault.WithHint(fault.Refusedf("%w", err), "give the path of a plan file, not the name of a job; a topic goes after --topic")
	}
	return nil, fault.Refusedf("%w", err)
}

func forPlan(settings []Setting) []plan.Setting {
	converted := make([]plan.Setting, len(settings))
	for i, s := range settings {
		converted[i] = plan.Setting(s)
	}
	return converted
}

// Run starts the plan's job or jobs, or resumes them. Package replay states what it promises.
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
