// Package archiver copies committed records from Kafka into tables.
//
// It keeps no state of its own: a table's log says where each partition stands.
// Workers turn ranges of offsets into uploaded files, and one committer for each
// table adds to the log those that still start at their partition's cursor. When
// another writer has moved a cursor, the work is planned again from the log.
package archiver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/registry"
)

// Limits say how work is cut up. They never change what a table holds.
type Limits struct {
	Workers     int           // partitions being copied at once, among all topics
	FetchBytes  int           // of one fetch, decompressed
	FileBytes   int           // of one file, compressed
	FileAge     time.Duration // how long a file is kept open
	CommitEvery time.Duration // how long uploaded files wait for company
	Checkpoint  int64         // entries from one checkpoint to the next
}

// LimitsFor shares out a budget of memory.
//
// A worker's buffer doubles as its file grows, and tiny records take some forty
// times their size once decoded. What is left of its share is for the encoder and
// for garbage, which is as much again as all the rest.
func LimitsFor(memory int64) Limits {
	workers := min(max(memory/(64<<20), 1), 8)
	share := memory / workers
	return Limits{
		Workers:     int(workers),
		FetchBytes:  int(min(max(share/128, 16<<10), 4<<20)),
		FileBytes:   int(min(share/10, 64<<20)),
		FileAge:     30 * time.Second,
		CommitEvery: time.Second,
		Checkpoint:  32,
	}
}

// Config is what a run works with.
type Config struct {
	Layout   table.Layout
	Kafka    *kafka.Client
	Registry *registry.Client // nil if there is none
	Limits   Limits
	Log      *slog.Logger
	// Progress is told how many of a topic's offsets are copied. Calls never overlap.
	Progress func(topic string, done, total int64)
}

// A Report says what a run committed to one table.
type Report struct {
	Topic, Location       string
	Records, Bytes, Files int64
	Gaps                  []table.Extent
}

// A run is what the topics of one call to Run share.
type run struct {
	Config
	workers  *semaphore.Weighted
	finder   *finder
	probe    func() error
	progress sync.Mutex
	// outsize is held while a fetch that is larger than a file is encoded and stored.
	// That takes several times its size, for which no worker's share has room.
	outsize sync.Mutex
}

// Run archives each topic up to the last stable offsets that it finds when it
// starts on that topic. One that fails does not stop the others. It reports, in
// order, on each topic that has a table.
func Run(ctx context.Context, c Config, topics []string) ([]Report, error) {
	r := &run{
		Config:  c,
		workers: semaphore.NewWeighted(int64(c.Limits.Workers)),
		finder:  &finder{registry: c.Registry, log: c.Log},
		probe:   sync.OnceValue(func() error { return store.Probe(ctx, c.Layout.Store) }),
	}
	all := make([]Report, len(topics))
	errs := make([]error, len(topics))
	var wg sync.WaitGroup
	slots := make(chan struct{}, c.Limits.Workers)
	for i, topic := range topics {
		slots <- struct{}{}
		wg.Go(func() {
			// Only the report outlives the job, which holds its table's whole log.
			j := job{run: r, report: Report{Topic: topic}}
			errs[i] = j.archive(ctx)
			all[i] = j.report
			<-slots
		})
	}
	wg.Wait()
	var reports []Report
	var interrupt error // said once for all topics
	for i, report := range all {
		if report.Location != "" {
			reports = append(reports, report)
		}
		if errs[i] != nil && ctx.Err() != nil {
			errs[i], interrupt = nil, ctx.Err()
		}
		// Only this run reports its gaps, so no other error may hide them.
		errs[i] = errors.Join(errs[i], report.lost())
	}
	return reports, errors.Join(errors.Join(errs...), interrupt)
}

func (r *Report) lost() error {
	if len(r.Gaps) == 0 {
		return nil
	}
	first, others := r.Gaps[0], ""
	if len(r.Gaps) > 1 {
		others = fmt.Sprintf(" (the first of %d gaps)", len(r.Gaps))
	}
	return fault.WithHint(fault.Historyf("%s/%d: Kafka deleted offsets %d..%d before they were archived%s",
		r.Topic, first.Partition, first.Offsets.From, first.Offsets.Until, others),
		"the archive has recorded what is missing and goes on after it; archive more often, or raise the topic's retention")
}
