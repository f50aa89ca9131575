package source

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/reprise-stream/reprise/internal/record"
)

// A fakeLog is timestamps by partition and offset. A negative one is a hole.
type fakeLog struct {
	times     [][]int64
	batchSize int64
	reads     atomic.Int64
}

func (f *fakeLog) read(_ context.Context, _ *record.Buffer, p int32, offset int64) (*Batch, error) {
	f.reads.Add(1)
	batch := &Batch{Partition: p, Next: min(offset+f.batchSize, int64(len(f.times[p])))}
	for ; offset < batch.Next; offset++ {
		if ms := f.times[p][offset]; ms >= 0 {
			batch.Records = append(batch.Records, record.Record{Partition: p, Offset: offset, Timestamp: ms})
		}
	}
	return batch, nil
}

// open streams the log, with each record's offset as its result.
func (f *fakeLog) open(t *testing.T, memory int64, workers int, read readFunc) *Stream[int64] {
	sel := Selection{Offsets: map[int32]record.Range{}}
	for p, times := range f.times {
		sel.Offsets[int32(p)] = record.Range{Until: int64(len(times))}
	}
	st := newStream(t.Context(), sel, StreamOptions[int64]{Memory: memory, Workers: workers, NewProcessor: func() func(*Batch, []int64) {
		return func(b *Batch, offsets []int64) {
			for i, r := range b.Records {
				offsets[i] = r.Offset
			}
		}
	}}, read)
	t.Cleanup(st.Close)
	return st
}

// drain returns the records in the order they came, having checked each step.
func (f *fakeLog) drain(t *testing.T, memory int64, workers int) (records []record.Record) {
	st, positions := f.open(t, memory, workers, f.read), make([]int64, len(f.times))
	for {
		s, more, err := st.Next()
		if err != nil {
			t.Fatal(err)
		}
		if !more {
			break
		}
		for offset := positions[s.Partition]; offset < s.Next; offset++ {
			if given := s.Record != nil && s.Record.Offset == offset && *s.Result == offset; given != (f.times[s.Partition][offset] >= 0) {
				t.Fatalf("step %+v from %d is wrong about offset %d", s, positions[s.Partition], offset)
			}
		}
		if s.Next <= positions[s.Partition] {
			t.Fatalf("step %+v goes back from %d", s, positions[s.Partition])
		}
		if positions[s.Partition] = s.Next; s.Record != nil {
			records = append(records, *s.Record)
		}
		if s.Recycle != nil {
			s.Recycle()
		}
	}
	for p, times := range f.times {
		if positions[p] != int64(len(times)) {
			t.Fatalf("partition %d ended at %d of %d", p, positions[p], len(times))
		}
	}
	return records
}

func TestStreamGivesEachRecordOnceWhateverTheSettings(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		f := &fakeLog{times: make([][]int64, rng.IntN(20)), batchSize: 1 + rng.Int64N(12)}
		for p := range f.times {
			for range rng.IntN(60) {
				f.times[p] = append(f.times[p], rng.Int64N(1000)-300)
			}
		}
		// In a bubble, a deadlock fails at once.
		synctest.Test(t, func(t *testing.T) { f.drain(t, 1<<rng.IntN(20), 1+rng.IntN(5)) })
	}
}

func TestTheLastStepOfABatchAnswersForWhatWasCutOff(t *testing.T) {
	f := &fakeLog{times: [][]int64{{1, 3, 5, 7}, {2, 4, 6, 8}}, batchSize: 4}
	st := f.open(t, 1<<20, 1, f.read)
	pinned := make([][]int64, 2) // in steps, by partition
	for n := range 8 {
		if n == 3 {
			st.Cut()
		}
		s, _, err := st.Next()
		if err != nil {
			t.Fatal(err)
		}
		pinned[s.Partition] = append(pinned[s.Partition], s.Pinned/s.Weight)
	}
	if want := [][]int64{{0, 0, 0, 2}, {0, 0, 0, 1}}; !slices.EqualFunc(pinned, want, slices.Equal) {
		t.Errorf("the steps pin %v others, want %v", pinned, want)
	}
}

func TestPartitionsAdvanceTogetherInEventTime(t *testing.T) {
	const farFuture, ancient = 1 << 60, 0
	f := &fakeLog{times: make([][]int64, 4), batchSize: 16}
	for i := range int64(3000) {
		p := []int{0, 0, 0, 0, 1, 1, 2}[i%7] // partition 3 stays empty
		if p != 2 || i < 1000 {              // and partition 2 ends early
			f.times[p] = append(f.times[p], 1000+i)
		}
	}
	outliers := map[int64]bool{farFuture: true, ancient: true, 999_999: true}
	f.times[0][20], f.times[0][21], f.times[0][22], f.times[1][40], f.times[1][100] = farFuture, farFuture, farFuture, ancient, 999_999

	latest := int64(0)
	for _, r := range f.drain(t, 1<<30, 3) {
		if outliers[r.Timestamp] {
			continue
		}
		if latest = max(latest, r.Timestamp); latest-r.Timestamp > 14 {
			t.Fatalf("partition %d's record of %d came after one of %d", r.Partition, r.Timestamp, latest)
		}
	}
}

func TestReadingPausesAtTheMemoryBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers, batches = 3, 10
		f := &fakeLog{times: slices.Repeat([][]int64{make([]int64, 100)}, 1000), batchSize: 10}
		weight := newChunk(&Batch{Records: make([]record.Record, 10)}, new(room[int64])).weight
		f.open(t, batches*weight, workers, f.read)
		synctest.Wait()
		if reads := f.reads.Load(); reads < batches || reads >= batches+workers {
			t.Errorf("%d batches were read with room for %d", reads, batches)
		}
	})
}

func TestAFailedReadEndsTheStream(t *testing.T) {
	f, broken := &fakeLog{times: [][]int64{make([]int64, 100)}, batchSize: 10}, errors.New("broken")
	st := f.open(t, 1<<20, 2, func(ctx context.Context, into *record.Buffer, p int32, offset int64) (*Batch, error) {
		if offset == 50 {
			return nil, broken
		}
		return f.read(ctx, into, p, offset)
	})
	for {
		s, more, err := st.Next()
		if errors.Is(err, broken) {
			return
		}
		if !more || s.Next > 50 {
			t.Fatalf("got step %+v, %v, %v; want the error", s, more, err)
		}
	}
}
