package maintain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
)

// An Outcome is what was done to a table, or in a dry run would be. It is valid
// beside an error.
type Outcome struct {
	Rewrites  []*table.Rewrite
	Obstacles []Obstacle
	Swept     Swept
}

// A revision is an inspection that also replaces files.
type revision struct {
	*inspection
	sweep     string // as of the plan, and so from before any upload
	pending   []*table.Rewrite
	committed time.Time
	taken     []*table.Rewrite
}

func (c *Crew) revision(t *table.Table) *revision {
	return &revision{inspection: c.inspect(t), committed: time.Now()}
}

const (
	maxOvertaken = 8
	// Rewrites share an entry, but not so many that a kill would waste much.
	maxPending  = 64
	commitEvery = 30 * time.Second
)

// A planner returns the tasks that a table needs, given the files set aside so far.
type planner func(context.Context, *revision, table.Snapshot) ([]task, error)

// revise carries out a plan, and then cleans up.
func (c *Crew) revise(ctx context.Context, t *table.Table, plan planner) (out Outcome, err error) {
	if err := t.Writable(); err != nil {
		return Outcome{}, err
	}
	r := c.revision(t)
	if err = r.settle(ctx, plan); err == nil {
		out.Swept, err = r.cleanUp(ctx)
	}
	if err == nil && !c.DryRun {
		err = t.Checkpoint(ctx, c.Checkpoint)
	}
	out.Rewrites, out.Obstacles = r.taken, r.found()
	return out, err
}

// settle plans again whenever a file proves unreadable or another writer gets in first.
func (r *revision) settle(ctx context.Context, plan planner) error {
	for overtaken := 0; overtaken < maxOvertaken; {
		snapshot, err := r.table.Snapshot()
		if err != nil {
			return err
		}
		if r.sweep, r.overtaken = snapshot.Sweep, false; r.DryRun {
			r.taken = nil // the table is as it was, so the plan is whole again
		}
		tasks, err := plan(ctx, r, snapshot)
		if err != nil {
			return err
		}
		known := len(r.obstacles)
		err = r.perform(ctx, tasks)
		if err := cmp.Or(err, r.commit(ctx)); err != nil {
			return err
		}
		if r.overtaken {
			overtaken++
		} else if len(r.obstacles) == known {
			return nil
		}
	}
	return fault.WithHint(fmt.Errorf("other writers have changed the same files %d times over", maxOvertaken),
		"nothing is lost; run it again when no other compact or prune is at work")
}

// propose queues a rewrite, whose new file is uploaded unless this is a dry run.
func (r *revision) propose(ctx context.Context, rewrite *table.Rewrite) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending = append(r.pending, rewrite); len(r.pending) < maxPending && time.Since(r.committed) < commitEvery {
		return nil
	}
	return r.commit(ctx)
}

func (r *revision) commit(ctx context.Context) (err error) {
	taken, proposed := r.pending, len(r.pending)
	if !r.DryRun && proposed > 0 {
		taken, err = r.table.Rewrite(ctx, r.sweep, r.pending)
	}
	r.pending, r.committed = nil, time.Now()
	r.taken, r.overtaken = append(r.taken, taken...), r.overtaken || len(taken) < proposed
	return err
}
