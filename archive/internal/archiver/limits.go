package archiver

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// filesPerShare is how many times its file a worker needs. It uploads one while it
// makes the next, and tiny records take some forty times their size once decoded.
// What is left is for the encoder and for garbage, which is as much again as all
// the rest.
const filesPerShare = 10

// Limits say how work is cut up. They never change what a table holds.
type Limits struct {
	Workers     int           // partitions being copied at once, among all topics
	Logs        int           // tables whose whole logs are in memory at once
	FetchBytes  int           // of one fetch, decompressed
	FileBytes   int           // of one file, compressed
	FileAge     time.Duration // how long a file is kept open
	Turn        time.Duration // how long a topic keeps a worker for which another waits
	Poll        time.Duration // the longest between a follower's looks at the cluster
	CommitEvery time.Duration // how long uploaded files wait for company
	Checkpoint  int64         // entries from one checkpoint to the next, or files of a run that ends with one
}

// LimitsFor shares out a budget of memory.
func LimitsFor(memory int64) Limits {
	workers := min(max(memory/(64<<20), 1), 8)
	share := memory / workers
	return Limits{
		Workers:     int(workers),
		Logs:        int(min(max(memory/(16<<20), 2), 32)),
		FetchBytes:  int(min(max(share/128, 16<<10), 4<<20)),
		FileBytes:   int(min(share/filesPerShare, 64<<20)),
		FileAge:     30 * time.Second,
		Turn:        30 * time.Second,
		Poll:        10 * time.Second,
		CommitEvery: time.Second,
		Checkpoint:  32,
	}
}

// WithFiles trades workers for files of that size, or as near to it as fits in memory.
func (l Limits) WithFiles(size, memory int64) Limits {
	size = max(min(size, memory/filesPerShare, 1<<30), 1)
	l.Workers = int(max(min(int64(l.Workers), memory/filesPerShare/size), 1))
	l.FileBytes = int(size)
	l.FetchBytes = min(l.FetchBytes, max(l.FileBytes, 16<<10))
	return l
}

// A seat is one worker's share of memory. Seats go to those who have waited longest.
type seat struct {
	seats *semaphore.Weighted
	turn  time.Duration
	since time.Time // zero while it is not held
}

func (s *seat) take(ctx context.Context) error {
	err := s.seats.Acquire(ctx, 1)
	if err == nil {
		s.since = time.Now()
	}
	return err
}

func (s *seat) leave() {
	if !s.since.IsZero() {
		s.since = time.Time{}
		s.seats.Release(1)
	}
}

// share goes to the back of the queue once the turn is over. It is called between
// files, and has the memory vacated first.
func (s *seat) share(ctx context.Context, vacate func() error) error {
	if time.Since(s.since) < s.turn {
		return nil
	}
	if err := vacate(); err != nil {
		return err
	}
	s.leave()
	return s.take(ctx)
}
