package maintain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
)

// An Obstacle is a file of the table that cannot be read.
type Obstacle struct {
	File *table.File
	Err  error // damage, or store.ErrCold
}

// Cold reports whether the file may well be sound.
func (o Obstacle) Cold() bool { return errors.Is(o.Err, store.ErrCold) }

// An inspection is one table being read, and the files that have proved unreadable.
type inspection struct {
	*Crew
	table *table.Table

	mu        sync.Mutex // while tasks run, guards what follows and the table's log
	obstacles map[string]Obstacle
	overtaken bool // another writer has changed what the plan relied on
}

func (c *Crew) inspect(t *table.Table) *inspection {
	return &inspection{Crew: c, table: t, obstacles: map[string]Obstacle{}}
}

func (in *inspection) readable(f *table.File) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.obstacles[f.Path].Err == nil
}

// setAside takes note of an error in reading f. It returns one that is not f's fault.
func (in *inspection) setAside(ctx context.Context, f *table.File, cause error) error {
	if !errors.Is(cause, fault.ErrHistory) && !errors.Is(cause, store.ErrCold) {
		return cause
	}
	if errors.Is(cause, table.ErrMissing) {
		if err := in.catchUp(ctx); err != nil {
			return err
		}
	}
	in.note(f, cause)
	return nil
}

func (in *inspection) catchUp(ctx context.Context) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.table.CatchUp(ctx)
}

// note does not blame a file that has been replaced, and so may have been deleted.
func (in *inspection) note(f *table.File, cause error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.table.Has(f) {
		in.obstacles[f.Path] = Obstacle{File: f, Err: cause}
	} else {
		in.overtaken = true
	}
}

// survey sets aside the files that are missing, cold or of the wrong size, and
// downloads none. The table has total files in all.
func (in *inspection) survey(ctx context.Context, files []*table.File, total int) error {
	stored, err := in.table.Stat(ctx, files, total)
	if err == nil && len(stored) < len(files) {
		err = in.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	for _, f := range files {
		switch object, found := stored[f.Path]; {
		case !found:
			in.note(f, in.table.Damaged(f, table.ErrMissing))
		case object.Size != f.Size:
			in.note(f, in.table.Damaged(f, fmt.Errorf("it is %d bytes long, and the log says %d", object.Size, f.Size)))
		case object.Cold:
			in.note(f, store.ErrCold)
		}
	}
	return nil
}

// found returns the obstacles by partition and offset.
func (in *inspection) found() []Obstacle {
	return slices.SortedFunc(maps.Values(in.obstacles), func(a, b Obstacle) int { return a.File.Compare(b.File) })
}
