package archiver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

// farewell is the time allowed, after an interrupt, to commit what was uploaded.
const farewell = 3 * time.Second

var errOvertaken = errors.New("another writer changed the table")

// round copies what lies between the table's cursors and the job's end. It yields
// errOvertaken if another writer made some of that work void.
func (j *job) round(ctx context.Context) error {
	state, err := j.table.State()
	if err != nil {
		return err
	}
	copying, stop := context.WithCancel(ctx)
	defer stop()
	extents := make(chan table.Extent, 64)
	var copyErr error
	go func() {
		defer close(extents)
		copyErr = j.copyAll(copying, j.plan(state, extents))
	}()

	// An interrupt stops the workers, and then the committer.
	committing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(farewell, abandon) })()
	commitErr := j.commitAll(committing, state.Sweep, extents)

	stop()
	for range extents { // the workers have ended once it is closed
	}
	return cmp.Or(commitErr, copyErr)
}

// plan returns a worker for what is left of each partition.
func (j *job) plan(state table.State, extents chan<- table.Extent) []*worker {
	var workers []*worker
	var left int64
	for p, offsets := range j.offsets {
		archived := state.Partitions[int32(p)]
		if todo := (record.Range{From: archived.Offsets.Until, Until: offsets.Until}); !todo.Empty() {
			workers = append(workers, &worker{job: j, partition: int32(p), todo: todo, last: archived.Last, extents: extents})
			left += todo.Until - todo.From
		}
	}
	j.total = max(j.total, left) // no worker is running
	j.advance(j.total - left - j.done)
	return workers
}

// copyAll runs the workers, as many at once as the run has room for.
func (j *job) copyAll(ctx context.Context, workers []*worker) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		if err := j.workers.Acquire(ctx, 1); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer j.workers.Release(1)
			return w.copy(ctx)
		})
	}
	return group.Wait()
}

// commitAll commits extents until there are no more. They are gathered for a
// moment, so that a thousand partitions do not make a thousand entries.
func (j *job) commitAll(ctx context.Context, sweep string, extents <-chan table.Extent) error {
	var waiting []table.Extent
	var due <-chan time.Time
	for {
		select {
		case extent, more := <-extents:
			if !more {
				return j.commit(ctx, sweep, waiting)
			}
			if waiting = append(waiting, extent); due == nil {
				due = time.After(j.Limits.CommitEvery)
			}
		case <-due:
			if err := j.commit(ctx, sweep, waiting); err != nil {
				return err
			}
			waiting, due = nil, nil
		}
	}
}

func (j *job) commit(ctx context.Context, sweep string, extents []table.Extent) error {
	taken, err := j.table.Commit(ctx, table.Change{
		Partitions: j.topic.Partitions,
		Replicas:   j.replicas,
		Settings:   j.settings,
		Catalog:    j.catalog.learned(),
		Extents:    extents,
		Sweep:      sweep,
	})
	if err != nil {
		return err
	}
	for _, x := range taken {
		j.report.add(x)
		if x.Prehistory {
			j.warnLateStart.Do(func() {
				j.Log.WarnContext(ctx, "Kafka deleted the oldest records before the first run reached them, so the table starts later", "topic", j.topic.Name)
			})
		}
	}
	if err := j.table.Checkpoint(ctx, j.Limits.Checkpoint); err != nil {
		j.Log.WarnContext(ctx, "no checkpoint was stored, so the table opens more slowly until the next", "topic", j.topic.Name, "error", err)
	}
	if len(taken) < len(extents) {
		return errOvertaken
	}
	return nil
}

func (r *Report) add(x table.Extent) {
	switch {
	case x.File != nil:
		r.Records += x.File.Records
		r.Bytes += x.File.Size
		r.Files++
	case !x.Prehistory:
		r.Gaps = append(r.Gaps, x)
	}
}
