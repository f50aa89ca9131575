package source

import (
	"container/heap"
	"context"
	"math"
	"time"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

// StreamOptions sets up a Stream.
type StreamOptions[T any] struct {
	// Memory bounds the batches that are being read, processed or waiting. It is
	// overshot by at most one batch per worker, so that some batch is always admitted.
	Memory  int64
	Workers int
	// Prepare, if it is set, starts a result for each record of a batch. It may drop
	// records and end the batch early, since its partition waits for it.
	Prepare func(context.Context, *Batch) ([]T, error)
	// NewProcessor is called once per worker. The function that it returns fills in
	// the result of each record of a batch.
	NewProcessor func() func(*Batch, []T)
}

// A Step moves one partition forward.
type Step[T any] struct {
	Partition int32
	Next      int64          // the partition's position after this step
	Record    *record.Record // nil when the step passes only offsets that hold nothing
	Result    *T
	Weight    int64 // the step's share of the memory that its batch keeps alive
	// Pinned is set on the last step of a batch, which keeps all of it alive. It is
	// the weight of the batch's steps before the stream's last Cut.
	Pinned int64
	// Recycle is set on the last step of a batch. It may be called, from any goroutine,
	// once nothing refers to the record or the result of any of that batch's steps.
	Recycle func()
}

// A Stream reads and processes batches in parallel, and hands their records to
// one goroutine: each partition in offset order, and the partitions together in
// event time as far as memory allows.
type Stream[T any] struct {
	loader  *loader[T]
	ready   laneHeap[T] // lanes that have a chunk in hand
	waiting []*lane[T]  // lanes that have none
	refill  bool
}

// NewStream starts reading sel. The caller must Close the stream.
func NewStream[T any](ctx context.Context, s *Source, sel Selection, o StreamOptions[T]) *Stream[T] {
	// Small batches let many partitions have one in hand at once.
	limit := int(min(max(o.Memory/int64(8*max(len(sel.Offsets), 1)), 64<<10), rowGroupSize))
	return newStream(ctx, sel, o, func(ctx context.Context, into *record.Buffer, p int32, offset int64) (*Batch, error) {
		batch, err := s.readInto(ctx, into, sel, p, offset, limit)
		if err == nil && s.Framing(batch.Schemas) == framing.Glue {
			batch.allowForInflation()
		}
		return batch, err
	})
}

func newStream[T any](ctx context.Context, sel Selection, o StreamOptions[T], read readFunc) *Stream[T] {
	st := &Stream[T]{refill: true}
	for _, p := range sel.Partitions() {
		offsets := sel.Offsets[p]
		st.waiting = append(st.waiting, &lane[T]{partition: p, unread: offsets, horizon: math.MinInt64, last: math.MinInt64})
	}
	st.loader = startLoader(ctx, st.waiting, o, read)
	return st
}

// Next returns the next step, or false at the end of the selection.
func (st *Stream[T]) Next() (Step[T], bool, error) {
	if st.refill {
		st.refill = false
		filled, waiting, err := st.loader.fill(st.waiting, len(st.ready) == 0)
		if err != nil {
			return Step[T]{}, false, err
		}
		st.waiting = waiting
		for _, l := range filled {
			l.tick()
			heap.Push(&st.ready, l)
		}
	}
	if len(st.ready) == 0 {
		return Step[T]{}, false, nil
	}
	l := st.ready[0]
	step := l.take()
	if l.at < len(l.hand.batch.Records) {
		l.tick()
		st.ready.sink()
		return step, true, nil
	}
	heap.Pop(&st.ready)
	step.Recycle = st.loader.release(l.hand)
	l.hand, st.waiting, st.refill = nil, append(st.waiting, l), true
	return step, true, nil
}

// Cut tells the stream that the steps so far will be let go before those to come.
func (st *Stream[T]) Cut() {
	for _, l := range st.ready {
		l.hand.cutOff = int64(l.at) * l.hand.share
	}
}

// Close stops the workers and waits for them.
func (st *Stream[T]) Close() { st.loader.stop() }

// A lane is one partition's way through the stream.
type lane[T any] struct {
	partition int32

	// The loader's, under its lock.
	unread  record.Range
	reading bool
	horizon int64 // about the latest event time read
	queue   []*chunk[T]

	// The consumer's.
	hand  *chunk[T]
	at    int   // the next record of hand
	clock int64 // when that record is due
	last  int64 // the timestamp of the record before it
}

func (l *lane[T]) take() Step[T] {
	batch := l.hand.batch
	step := Step[T]{Partition: l.partition, Next: batch.Next}
	if len(batch.Records) == 0 {
		return step
	}
	step.Record, step.Result = &batch.Records[l.at], &l.hand.results[l.at]
	step.Weight = l.hand.share
	l.last = l.timeAt(l.at)
	if l.at++; l.at < len(batch.Records) {
		step.Next = step.Record.Offset + 1
	} else {
		step.Pinned = l.hand.cutOff
	}
	return step
}

// tick sets the clock to the median of the next record's timestamp and its two
// neighbours'. That is the timestamp itself while they are in order, and ignores
// an outlier, which would otherwise hold its partition back to the very end.
func (l *lane[T]) tick() {
	a, b, c := l.last, l.timeAt(l.at), l.timeAt(l.at+1)
	l.clock = max(min(a, b), min(max(a, b), c))
}

// timeAt stands the last timestamp in for one that is not there, or that was
// still in the future when it was read.
func (l *lane[T]) timeAt(i int) int64 {
	if records := l.hand.batch.Records; i < len(records) && records[i].Timestamp <= l.hand.readAt {
		return records[i].Timestamp
	}
	return l.last
}

// A chunk is a batch and its results.
type chunk[T any] struct {
	batch   *Batch
	readAt  int64
	weight  int64
	share   int64 // of the weight, for each record
	cutOff  int64 // of the weight, for the records before the stream's last Cut
	results []T
	done    bool
	room    *room[T]
}

// A room is the memory of a chunk, which can outlive it and serve another.
type room[T any] struct {
	results       record.Arena[T]
	read, written record.Buffer
}

func (r *room[T]) reset() {
	r.results.Reset()
	r.read.Reset()
	r.written.Reset()
}

func (r *room[T]) size() int64 { return r.results.Size() + r.read.Size() + r.written.Size() }

func newChunk[T any](batch *Batch, r *room[T]) *chunk[T] {
	// A record costs its bytes as read and as rewritten, and a few structs.
	const perRecord, perChunk = 512, 1024
	c := &chunk[T]{batch: batch, readAt: time.Now().UnixMilli(), weight: perChunk, room: r}
	if n := int64(len(batch.Records)); n > 0 {
		c.weight += max(2*batch.held+n*perRecord, r.size())
		c.share = c.weight / n
	} else {
		batch.Records, c.room = nil, new(room[T]) // let go of what was filtered out
	}
	batch.Room = &c.room.written
	return c
}

type laneHeap[T any] []*lane[T]

func (h laneHeap[T]) Len() int           { return len(h) }
func (h laneHeap[T]) Less(i, j int) bool { return h[i].clock < h[j].clock }
func (h laneHeap[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *laneHeap[T]) Push(l any)        { *h = append(*h, l.(*lane[T])) }

// sink is heap.Fix for the first lane, without the calls that would be made for each record.
func (h laneHeap[T]) sink() {
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h.Less(child+1, child) {
			child++
		}
		if !h.Less(child, i) {
			return
		}
		h.Swap(i, child)
	}
}

func (h *laneHeap[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
