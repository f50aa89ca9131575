package archiver

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
)

// A followed is a topic in a follower's care.
type followed struct {
	seen    sighting    // the latest
	gone    bool        // no glob finds it
	failing atomic.Bool // err is set
	stale   bool        // a thorough survey has been made since the last pass began

	// While busy, a pass owns the fields below.
	busy    atomic.Bool
	job     *job
	err     error // of the last pass
	logged  bool  // err, or one before it, and no recovery since
	pause   time.Duration
	retryAt time.Time
}

func (t *followed) update(ctx context.Context, now sighting, thorough bool) {
	switch {
	case !now.found() || !t.seen.found():
	case !now.Topic.Same(t.seen.Topic):
		if !t.busy.Load() && t.job.topic.Same(t.seen.Topic) {
			t.job.sayGone(ctx, t.seen.Offsets)
		}
	case !thorough:
		now.settings, now.groups = t.seen.settings, t.seen.groups
	}
	t.seen, t.stale, t.gone = now, t.stale || thorough, false
}

// due reports whether a topic needs a pass, and whether for all of its backlog or
// only for what fills files.
func (f *follower) due(t *followed, last bool) (due, whole bool) {
	j, offsets := t.job, t.seen.Offsets
	switch {
	case t.gone:
		return false, false
	case t.err != nil:
		return last || time.Now().After(t.retryAt), true
	case j.table == nil || !t.seen.Topic.Same(j.topic) || j.pastEnd(offsets):
		return true, true
	case j.backlog(offsets) == 0:
		j.caughtUp = t.seen.at
		return t.stale || t.seen.Topic.Partitions > j.topic.Partitions, false
	case last || time.Since(j.caughtUp)+f.poll >= f.flush:
		return true, true
	}
	for p := range offsets {
		if j.density.fills(offsets[p].Until-j.cursor(p), f.Limits.FileBytes) {
			return true, false
		}
	}
	return t.stale, false
}

// settle notes how a pass ended.
func (f *follower) settle(ctx context.Context, t *followed, err error) {
	t.failing.Store(err != nil)
	t.job.tellEnd(ctx, err)
	if t.err = err; err == nil {
		if t.logged {
			f.Log.InfoContext(ctx, "the topic is being archived again", "topic", t.job.name)
		}
		t.pause, t.logged = 0, false
		return
	}
	t.pause = min(max(2*t.pause, f.poll), f.refresh)
	t.retryAt = time.Now().Add(t.pause)
	args := []any{"error", err}
	if hint := fault.Hint(err); hint != "" {
		args = append(args, "hint", hint)
	}
	t.logged = t.job.warn(ctx, "the topic is not being archived, and is tried again", args...) || t.logged
}
