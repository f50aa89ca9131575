package archiver

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-stream/reprise/internal/retry"
	"github.com/reprise-stream/reprise/internal/units"
)

const (
	// grace is the time allowed, once a follower is told to stop, to flush what waits.
	grace = 5 * time.Second
	// digestEvery is how often a follower says how it is doing.
	digestEvery = 5 * time.Minute
)

// A follower makes a pass over a topic whenever it is due. Kafka is its buffer: a
// topic that waits holds no records in memory, only its cursors.
type follower struct {
	*run
	flush   time.Duration // how long a record may wait
	poll    time.Duration // between surveys
	refresh time.Duration // between thorough ones, and the longest pause after a failure

	topics   map[string]*followed
	passes   sync.WaitGroup
	thorough time.Time // of the last such survey

	records  atomic.Int64 // since the last digest
	digested time.Time
}

// Follow archives until ctx ends, so that no record waits much longer than flush. It
// then flushes for a moment more, and reports on each topic in order: its gaps, and
// its failure if it has not recovered. Once started, it outlasts any outage.
func Follow(ctx context.Context, c Config, flush time.Duration) ([]Report, error) {
	c.Limits.Turn = min(c.Limits.Turn, flush/10)
	c.Limits.FileAge = min(c.Limits.FileAge, flush)
	f := &follower{
		run:      newRun(ctx, c),
		flush:    flush,
		poll:     min(max(flush/10, 20*time.Millisecond), c.Limits.Poll),
		refresh:  min(6*min(flush, time.Hour), 5*time.Minute),
		topics:   map[string]*followed{},
		digested: time.Now(),
	}
	if err := f.probe(); err != nil {
		return nil, err
	}
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })()

	f.Log.InfoContext(ctx, "following", "flush_interval", units.Duration(flush), "flush_size", units.Bytes(int64(c.Limits.FileBytes)))
	for ctx.Err() == nil {
		if f.look(ctx) {
			f.startPasses(working, false)
		}
		f.digest(ctx)
		_ = retry.Sleep(ctx, f.poll) // the loop sees why it ended
	}
	if !f.flushAll(working) {
		f.Log.WarnContext(ctx, "stopped before all that waited was stored; the next run goes on from the last commit")
	}

	var reports []Report
	for _, name := range slices.Sorted(maps.Keys(f.topics)) {
		reports = append(reports, f.topics[name].job.finish(f.topics[name].err))
	}
	return reports, nil
}

// flushAll makes the last passes, and reports whether there was time for them.
func (f *follower) flushAll(ctx context.Context) bool {
	answered := f.look(ctx)
	if answered {
		// Topics that are busy get their last pass after the others, not in their way.
		busy := f.startPasses(ctx, true)
		f.passes.Wait()
		for _, t := range busy {
			f.start(ctx, t, true)
		}
	}
	f.passes.Wait()
	return answered && ctx.Err() == nil
}

// look surveys the cluster, and reports whether that worked.
func (f *follower) look(ctx context.Context) bool {
	thorough := time.Since(f.thorough) >= f.refresh
	names, err := f.choose(ctx, false)
	var seen map[string]sighting
	if err == nil {
		seen, err = f.survey(ctx, names, thorough)
	}
	if err != nil {
		if ctx.Err() == nil {
			f.warnings.say(ctx, "Kafka does not answer, so archiving waits for it", "", "", "error", err)
		}
		return false
	}
	if thorough {
		f.thorough = time.Now()
	}
	for _, name := range names {
		if f.topics[name] == nil {
			f.topics[name] = &followed{job: f.newJob(name)}
		}
	}
	for name, t := range f.topics {
		if _, chosen := slices.BinarySearch(names, name); chosen {
			t.update(ctx, seen[name], thorough)
		} else {
			f.drop(ctx, name, t)
		}
	}
	return true
}

// drop lets go of a topic that no glob finds any more. Topics may come and go for
// years, so it is remembered only if it has a gap to report.
func (f *follower) drop(ctx context.Context, name string, t *followed) {
	if t.gone = true; t.busy.Load() {
		return
	}
	if t.job.topic.Name != "" {
		t.job.sayGone(ctx, t.seen.Offsets)
	}
	t.seen, t.err = sighting{}, nil
	t.failing.Store(false)
	if len(t.job.report.Gaps) == 0 {
		delete(f.topics, name)
	}
}

// startPasses starts one for each topic that is due, and returns those that are busy.
func (f *follower) startPasses(ctx context.Context, last bool) (busy []*followed) {
	for _, t := range f.topics {
		if t.busy.Load() {
			busy = append(busy, t)
		} else {
			f.start(ctx, t, last)
		}
	}
	return busy
}

func (f *follower) start(ctx context.Context, t *followed, last bool) {
	due, whole := f.due(t, last)
	if !due {
		t.job.tell(ctx, t.job.backlog(t.seen.Offsets))
		return
	}
	seen := t.seen
	t.stale = false
	t.busy.Store(true)
	f.passes.Go(func() {
		defer t.busy.Store(false)
		before := t.job.report.Records
		err := t.job.archive(ctx, seen, whole)
		f.records.Add(t.job.report.Records - before)
		if err == nil || ctx.Err() == nil {
			f.settle(ctx, t, err)
		}
	})
}

func (f *follower) digest(ctx context.Context) {
	if time.Since(f.digested) < digestEvery {
		return
	}
	f.digested = time.Now()
	var failing []string
	for name, t := range f.topics {
		if t.failing.Load() {
			failing = append(failing, name)
		}
	}
	args := []any{"topics", len(f.topics), "records", f.records.Swap(0), "failing", len(failing)}
	if slices.Sort(failing); len(failing) > 0 {
		args = append(args, "among_them", strings.Join(failing[:min(len(failing), maxAlike)], ","))
	}
	f.Log.InfoContext(ctx, "still following", args...)
}
