package maintain

import (
	"context"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// WriteOff puts a gap in the place of each file that lost accepts. It reads them
// first, and refuses them all unless each proves to be missing or damaged.
func (c *Crew) WriteOff(ctx context.Context, t *table.Table, lost func(*table.File) bool) ([]*table.Rewrite, error) {
	if err := t.Writable(); err != nil {
		return nil, err
	}
	r := c.revision(t)
	err := r.settle(ctx, func(ctx context.Context, r *revision, s table.Snapshot) (tasks []task, err error) {
		for _, f := range s.All() {
			if !lost(f) {
				continue
			}
			if err := r.confirmLost(ctx, f); err != nil {
				return nil, err
			}
			tasks = append(tasks, task{files: 1, run: func(ctx context.Context) error { return r.writeOff(ctx, f) }})
		}
		return tasks, nil
	})
	return r.taken, err
}

func (r *revision) confirmLost(ctx context.Context, f *table.File) error {
	sound, err := r.read(ctx, f, func([]record.Record, []datafile.Label) error { return nil })
	switch {
	case sound:
		return fault.WithHint(fault.Refusedf("%s is sound, so it is not written off", r.table.URL(f)), `"reprise archive verify" names the files that are damaged`)
	case err == nil && r.obstacles[f.Path].Cold():
		return fault.WithHint(fault.Refusedf("%s is in cold storage and may be sound, so it is not written off", r.table.URL(f)), "restore it in S3")
	}
	return err
}

func (r *revision) writeOff(ctx context.Context, f *table.File) error {
	old := []*table.File{f}
	if f.Records == 0 { // so nothing is lost, and it can be written again
		return r.replace(ctx, &table.Rewrite{Old: old, New: successor(old, 0)}, nil, nil)
	}
	return r.propose(ctx, &table.Rewrite{Old: old})
}
