package archiver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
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
		if todo := (record.Range{From: archived.Offsets.Until, Until: offsets.Until}); j.worthAFile(todo) {
			workers = append(workers, &worker{job: j, partition: int32(p), todo: todo, last: archived.Last, extents: extents})
			left += todo.Until - todo.From
		}
	}
	j.total = max(j.total, left) // no worker is running
	j.advance(j.total - left - j.done)
	return workers
}

// copyAll runs the workers in order, as many at once as the run has seats for.
func (j *job) copyAll(ctx context.Context, workers []*worker) error {
	queue := make(chan *worker, len(workers))
	for _, w := range workers {
		queue <- w
	}
	close(queue)
	group, copying := errgroup.WithContext(ctx)
	asking, enough := context.WithCancel(copying)
	defer enough()
	for range min(len(workers), j.Limits.Workers) {
		seat := &seat{seats: j.workers, turn: j.Limits.Turn}
		if seat.take(asking) != nil {
			break
		}
		group.Go(func() error {
			defer seat.leave()
			for w := range queue {
				if len(queue) == 0 {
					enough()
				}
				if err := w.copy(copying, seat); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || len(queue) == 0 {
		return err
	}
	return ctx.Err()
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
	change := table.Change{Partitions: j.topic.Partitions, Replicas: j.replicas, Settings: j.archivedSettings, Groups: j.groups, Framing: j.framing, Extents: extents, Sweep: sweep}
	change.Catalog, change.Rebound = j.catalog.learned()
	taken, err := j.table.Commit(ctx, change)
	if err != nil {
		// The entry may have been made all the same, and then no later run finds these gaps.
		for _, x := range extents {
			if x.File == nil && !x.Prehistory {
				j.logGap(ctx, x)
				err = errors.Join(err, fault.Historyf("Kafka deleted offsets %d..%d of partition %d before they were archived; the next run reports that only if it is not yet recorded",
					x.Offsets.From, x.Offsets.Until, x.Partition))
			}
		}
		return err
	}
	for _, x := range taken {
		j.account(ctx, x)
	}
	j.tell(ctx, j.left())
	j.sayRebound(ctx, change.Rebound)
	j.checkpoint(ctx, j.Limits.Checkpoint)
	if len(taken) < len(extents) {
		return errOvertaken
	}
	return nil
}

// account notes an extent that was committed.
func (j *job) account(ctx context.Context, x table.Extent) {
	switch {
	case x.File != nil:
		j.report.Records += x.File.Records
		j.report.Bytes += x.File.Size
		j.report.Files++
		j.density.add(x.File)
	case x.Prehistory:
		j.warn(ctx, "Kafka deleted the oldest records before the first run reached them, so the table starts later")
	default:
		j.report.Gaps = append(j.report.Gaps, x)
		j.logGap(ctx, x)
	}
}

func (j *job) logGap(ctx context.Context, x table.Extent) {
	j.Log.WarnContext(ctx, "Kafka deleted records before they were archived",
		"topic", j.name, "partition", x.Partition, "from", x.Offsets.From, "until", x.Offsets.Until)
}

// checkpoint stores one if that many entries have followed the last.
func (j *job) checkpoint(ctx context.Context, interval int64) {
	if !j.table.CheckpointDue(interval) || j.logs.Acquire(ctx, 1) != nil {
		return
	}
	defer j.logs.Release(1)
	if err := j.table.Checkpoint(ctx, interval); err != nil {
		j.warn(ctx, "no checkpoint was stored, so the table opens more slowly until the next", "error", err)
	}
}
