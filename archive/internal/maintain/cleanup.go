package maintain

import (
	"context"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/table"
)

// abandonedAfter is when a file that was never committed is given up. A shorter
// time would be as safe, but would have writers at work upload their files again.
const abandonedAfter = 24 * time.Hour

// Swept counts the objects that a table no longer needs.
type Swept struct {
	Deleted, DeletedBytes int64
	Waiting, WaitingBytes int64
}

// cleanUp deletes what the table has not listed for long enough.
func (r *revision) cleanUp(ctx context.Context) (swept Swept, err error) {
	inventory, err := r.table.Inventory(ctx)
	if err != nil {
		return swept, err
	}
	if err := r.survey(ctx, inventory.Doubtful, 0); err != nil {
		return swept, err
	}
	due := r.due(inventory, &swept)
	if !r.DryRun {
		if due, err = r.table.Condemn(ctx, due); err != nil {
			return swept, err
		}
	}
	var tasks []task
	for _, stray := range due {
		tasks = append(tasks, task{files: 1, run: func(ctx context.Context) error { return r.remove(ctx, stray, &swept) }})
	}
	if err := r.perform(ctx, tasks); err != nil || r.DryRun {
		return swept, err
	}
	return swept, r.table.Forget(ctx, inventory, due)
}

// due returns the strays that may go, and counts the others. Those of a partition with
// a damaged file all stay, since they may hold the only sound copy of its records.
func (r *revision) due(inventory *table.Inventory, swept *Swept) []table.Stray {
	damaged := map[int32]bool{}
	for _, o := range r.obstacles {
		damaged[o.File.Partition] = damaged[o.File.Partition] || !o.Cold()
	}
	return slices.DeleteFunc(inventory.Strays, func(s table.Stray) bool {
		wait := r.Grace
		switch s.Standing {
		case table.Uncommitted:
			wait = min(wait, abandonedAfter)
		case table.Temporary:
			wait = abandonedAfter // its writer would fail without it
		default:
		}
		stays := wait > 0 && time.Since(s.Since) < wait || s.Standing == table.Unmatched || damaged[s.Partition]
		if stays {
			swept.Waiting, swept.WaitingBytes = swept.Waiting+1, swept.WaitingBytes+s.Size
		}
		return stays
	})
}

func (r *revision) remove(ctx context.Context, s table.Stray, swept *Swept) error {
	if !r.DryRun {
		if err := r.table.Delete(ctx, s); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	swept.Deleted, swept.DeletedBytes = swept.Deleted+1, swept.DeletedBytes+s.Size
	return nil
}
