// Package replay publishes a range of a topic, or of its archive, to another
// topic: upcast, revalidated and at a set rate.
//
// A replay is a job with a name. Its checkpoint is written in the same Kafka
// transaction as its output, so it can be killed anywhere and run again from any
// machine, and a read_committed consumer still sees each record once, in its
// source partition's order. Every record read is published, filtered, rejected or
// a duplicate. What can be known beforehand is reported before anything is written.
//
// [Load] a plan, then [Run] it. Several plans may run at once in one process.
package replay

import (
	"context"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

// The kinds of error, for errors.Is, that are more than a plain failure.
var (
	// ErrRefused marks a bad plan or option, or a refusal before anything was written.
	ErrRefused = fault.ErrRefused
	// ErrHistory marks a damaged archive, or records that no source still has.
	ErrHistory = fault.ErrHistory
)

type (
	// A Plan says what to read, how to change it and where to publish it.
	Plan = engine.Plan
	// A Setting gives a plan's Key, such as "target.rate", its Values from outside the file.
	Setting = engine.Setting
	// Options holds what is not part of a plan: the Source and Target clusters, DryRun, the
	// preflight checks to Allow, the Funcs that the plan names, and the like.
	Options = engine.Options
	// A Cluster says how to reach Kafka's Brokers and its schema Registry.
	Cluster = engine.Cluster
	// Progress says how far a stage of a run has come.
	Progress = engine.Progress
)

// Load reads a plan file and lays the settings over it. With no path, the
// settings are the whole plan. The error lists every mistake, with its position.
func Load(path string, settings ...Setting) (*Plan, error) { return engine.Load(path, settings...) }

// LoadDrain is [Load] for a plan that must drain a dead-letter topic. A replay's plan
// becomes the drain of its own rejects.
func LoadDrain(path string, settings ...Setting) (*Plan, error) {
	return engine.LoadDrain(path, settings...)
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
func Run(ctx context.Context, p *Plan, o Options) (*Report, error) { return engine.Run(ctx, p, o) }
