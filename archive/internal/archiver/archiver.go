// Package archiver copies committed records from Kafka into tables.
//
// It keeps no state of its own: a table's log says where each partition stands.
// Workers turn ranges of offsets into uploaded files, and one committer for each
// table adds to the log those that still start at their partition's cursor. When
// another writer has moved a cursor, the work is planned again from the log.
//
// A pass takes one topic up to the ends that a survey of the cluster found. [Run]
// makes one pass over each topic, and [Follow] one whenever a topic is due.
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
	"github.com/reprise-stream/reprise/internal/topicset"
)

// Config is what a run works with.
type Config struct {
	Layout   table.Layout
	Kafka    *kafka.Client
	Registry *registry.Client // nil if there is none
	Topics   topicset.Set
	Shard    Shard
	Allow    Overrides
	Limits   Limits
	Log      *slog.Logger
	// Progress is told how many of a topic's offsets are copied. Calls never overlap.
	Progress func(topic string, done, total int64)
}

// A Report says what a run committed for one topic.
type Report struct {
	Topic                 string
	Location              string // "" if the run did not get as far as a table
	Records, Bytes, Files int64
	Gaps                  []table.Extent
	Previous              string         // the table that this run's new one follows, if it made one
	ChangedIDs            []string       // those that took new meanings, in order
	TimeLeft              *time.Duration // see job.assess; nil if nothing was at stake
	Err                   error
}

// A run is what all topics share.
type run struct {
	Config
	workers  *semaphore.Weighted
	logs     *semaphore.Weighted // held while a table is opened or checkpointed
	samples  *semaphore.Weighted
	finder   *finder
	warnings *warnings
	probe    func() error
	progress sync.Mutex
	// outsize is held while a fetch that is larger than a file is encoded and stored.
	// That takes several times its size, for which no worker's share has room.
	outsize sync.Mutex
}

func newRun(ctx context.Context, c Config) *run {
	return &run{
		Config:   c,
		workers:  semaphore.NewWeighted(int64(c.Limits.Workers)),
		logs:     semaphore.NewWeighted(int64(c.Limits.Logs)),
		samples:  semaphore.NewWeighted(int64(c.Limits.Workers)),
		finder:   &finder{registry: c.Registry, log: c.Log},
		warnings: &warnings{log: c.Log},
		probe:    sync.OnceValue(func() error { return store.Probe(ctx, c.Layout.Store) }),
	}
}

// Run archives each topic up to the last stable offsets that it finds at its start,
// and reports on each in order. One that fails does not stop the others. The error
// is for what kept it from starting, or for an interrupt.
func Run(ctx context.Context, c Config) ([]Report, error) {
	r := newRun(ctx, c)
	names, err := r.choose(ctx, true)
	if err != nil {
		return nil, err
	}
	seen, err := r.survey(ctx, names, true)
	if err != nil {
		return nil, err
	}
	reports := make([]Report, len(names))
	interrupts := make([]error, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			j := r.newJob(name)
			err := j.archive(ctx, seen[name], true)
			if err == nil && j.table != nil && j.report.Files >= j.Limits.Checkpoint {
				j.checkpoint(ctx, 1) // a few entries of many files cost readers as much as many of few
			}
			if err != nil && ctx.Err() != nil {
				err, interrupts[i] = nil, ctx.Err()
			}
			reports[i] = j.finish(err)
			j.tellEnd(ctx, reports[i].Err)
		})
	}
	wg.Wait()
	if errors.Join(interrupts...) != nil {
		return reports, ctx.Err() // said once for all topics
	}
	return reports, nil
}

// finish returns the job's report. Only this run reports its gaps, so no other
// error may hide them.
func (j *job) finish(err error) Report {
	report := j.report
	report.Err = errors.Join(err, report.lost())
	return report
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
