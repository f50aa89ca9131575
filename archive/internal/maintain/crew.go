// Package maintain verifies, compacts and prunes tables, and deletes what they no
// longer list.
//
// It takes no lock. Each change is planned on a snapshot and committed only if its
// files are all still in the table, so it may overlap with any reader or writer, and
// be killed at any point.
package maintain

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/reprise-stream/reprise/archive/internal/table"
)

// Config is what a command's tables have in common.
type Config struct {
	Memory int64
	DryRun bool
	// Grace is how long a replaced file stays for the readers that still know it.
	Grace time.Duration
	// Checkpoint is the number of entries from one checkpoint to the next.
	Checkpoint int64
	// Progress is told how many of the files planned so far are done. Calls never overlap.
	Progress func(done, total int64)
}

// A Crew works on any number of tables at once, within one budget of memory.
type Crew struct {
	Config
	memory *semaphore.Weighted

	mu          sync.Mutex
	done, total int64
}

// NewCrew returns an idle crew.
func NewCrew(c Config) *Crew { return &Crew{Config: c, memory: semaphore.NewWeighted(c.Memory)} }

// A task is work on some files that needs about so much memory.
type task struct {
	files  int
	memory int64
	run    func(context.Context) error
}

const (
	concurrentTasks = 16
	// codecMemory is what a row group and its buffers take, to decode or to encode.
	codecMemory = 6 << 20
)

func scanMemory(f *table.File) int64 { return min(f.Size, 2*table.ScanWindow) + codecMemory }

// copyMemory is what it takes to make one file out of others.
func copyMemory(files ...*table.File) int64 {
	var scan int64
	for _, f := range files {
		scan = max(scan, scanMemory(f))
	}
	return scan + codecMemory + sizeOf(files)
}

func sizeOf(files []*table.File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// perform runs tasks until one fails. One that exceeds the budget runs alone.
func (c *Crew) perform(ctx context.Context, tasks []task) error {
	for _, t := range tasks {
		c.advance(0, t.files)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentTasks)
	for _, t := range tasks {
		memory := min(t.memory, c.Memory)
		if err := c.memory.Acquire(ctx, memory); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer c.memory.Release(memory)
			defer c.advance(t.files, 0)
			return t.run(ctx)
		})
	}
	return group.Wait()
}

func (c *Crew) advance(done, planned int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done, c.total = c.done+int64(done), c.total+int64(planned)
	c.Progress(c.done, c.total)
}
