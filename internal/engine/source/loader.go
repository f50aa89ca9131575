package source

import (
	"context"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/internal/record"
)

type readFunc func(ctx context.Context, into *record.Buffer, partition int32, offset int64) (*Batch, error)

// A loader is a Stream's workers. Each takes the lane that is furthest behind in
// event time, reads its next batch, frees the lane for the next reader, and only
// then processes the batch, so that a single partition can use every core.
type loader[T any] struct {
	lanes   []*lane[T]
	memory  int64
	ahead   int // how many chunks may be queued behind others of their lanes
	read    readFunc
	prepare func(context.Context, *Batch) ([]T, error)
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	used    int64
	rooms   []*room[T] // that were recycled
	err     error
}

func startLoader[T any](ctx context.Context, lanes []*lane[T], o StreamOptions[T], read readFunc) *loader[T] {
	ld := &loader[T]{lanes: slices.Clone(lanes), memory: o.Memory, ahead: (o.Workers + 1) / 2, read: read, prepare: o.Prepare}
	ld.changed.L = &ld.mu
	ctx, ld.cancel = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { ld.fail(ctx.Err()) })
	for range o.Workers {
		ld.workers.Go(func() { ld.work(ctx, o.NewProcessor()) })
	}
	return ld
}

func (ld *loader[T]) work(ctx context.Context, process func(*Batch, []T)) {
	for {
		l, offset, room := ld.claim()
		if l == nil {
			return
		}
		var results []T
		batch, err := ld.read(ctx, &room.read, l.partition, offset)
		if err == nil && ld.prepare != nil {
			results, err = ld.prepare(ctx, batch)
		}
		if err != nil {
			ld.fail(err)
			return
		}
		c := newChunk(batch, room)
		ld.update(func() {
			l.reading, l.unread.From, l.queue = false, batch.Next, append(l.queue, c)
			if n := len(batch.Records); n > 0 {
				l.horizon = min(batch.Records[n-1].Timestamp, batch.Records[max(n-2, 0)].Timestamp)
			}
			ld.used += c.weight
		})
		if ld.prepare == nil {
			results = c.room.results.Take(len(batch.Records))
			clear(results)
		}
		process(batch, results)
		ld.update(func() { c.results, c.done = results, true })
	}
}

// claim waits for memory and for a lane to read. It returns nil once stopped.
func (ld *loader[T]) claim() (*lane[T], int64, *room[T]) {
	ld.mu.Lock()
	defer ld.mu.Unlock()
	for ; ld.err == nil; ld.changed.Wait() {
		if ld.used >= ld.memory {
			continue
		}
		if l := ld.furthestBehind(); l != nil {
			l.reading = true
			return l, l.unread.From, ld.takeRoom()
		}
	}
	return nil, 0, nil
}

// furthestBehind returns the lane to read next, or nil. Reading further ahead than keeps
// the workers busy would only take memory.
func (ld *loader[T]) furthestBehind() (best *lane[T]) {
	ahead := 0
	for _, l := range ld.lanes {
		if n := len(l.queue); n > 0 && l.reading {
			ahead += n
		} else if n > 0 {
			ahead += n - 1
		}
	}
	for _, l := range ld.lanes {
		if !l.reading && !l.unread.Empty() && (len(l.queue) == 0 || ahead < ld.ahead) && (best == nil || l.horizon < best.horizon) {
			best = l
		}
	}
	return best
}

func (ld *loader[T]) takeRoom() *room[T] {
	last := len(ld.rooms) - 1
	if last < 0 {
		return new(room[T])
	}
	r := ld.rooms[last]
	ld.rooms = slices.Delete(ld.rooms, last, last+1)
	return r
}

// fill puts a chunk in the hand of each lane, and drops lanes that have ended.
// It waits for chunks that are on their way, but not for those that memory has
// no room for: their lanes are returned as still waiting. If needOne, it returns
// no lane filled only when all have ended.
func (ld *loader[T]) fill(lanes []*lane[T], needOne bool) (filled, waiting []*lane[T], err error) {
	ld.mu.Lock()
	defer ld.mu.Unlock()
	for ld.err == nil {
		coming, before := ld.used < ld.memory, len(filled)
		lanes = slices.DeleteFunc(lanes, func(l *lane[T]) bool {
			if len(l.queue) > 0 && l.queue[0].done {
				l.hand, l.at = l.queue[0], 0
				l.queue = slices.Delete(l.queue, 0, 1)
				filled = append(filled, l)
				return true
			}
			coming = coming || l.reading || len(l.queue) > 0
			return len(l.queue) == 0 && l.unread.Empty()
		})
		if len(filled) > before {
			ld.changed.Broadcast() // their queues have room again
		}
		if len(lanes) == 0 || (!coming && (!needOne || len(filled) > 0)) {
			return filled, lanes, nil
		}
		ld.changed.Wait()
	}
	return nil, nil, ld.err
}

// release takes a chunk off the budget, and returns the function that recycles it.
func (ld *loader[T]) release(c *chunk[T]) (recycle func()) {
	ld.update(func() { ld.used -= c.weight })
	r := c.room
	return func() {
		r.reset()
		ld.mu.Lock()
		defer ld.mu.Unlock()
		if len(ld.rooms) < 4*ld.ahead { // these are outside the budget
			ld.rooms = append(ld.rooms, r)
		}
	}
}

func (ld *loader[T]) fail(err error) {
	ld.update(func() {
		if ld.err == nil {
			ld.err = err
		}
	})
}

func (ld *loader[T]) update(change func()) {
	ld.mu.Lock()
	defer ld.mu.Unlock()
	change()
	ld.changed.Broadcast()
}

func (ld *loader[T]) stop() {
	ld.cancel()
	ld.workers.Wait()
}
