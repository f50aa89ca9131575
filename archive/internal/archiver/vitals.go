package archiver

import (
	"context"
	"time"

	"github.com/reprise-stream/reprise/internal/vitals"
)

// tell says how the topic is doing, given how many offsets the table lacks. Only the
// goroutine that owns the job may call it.
func (j *job) tell(ctx context.Context, backlog int64) {
	v := vitals.Table{
		Topic: j.name, Records: j.report.Records, Bytes: j.report.Bytes, Gaps: int64(len(j.report.Gaps)),
		Failing: j.failing, CaughtUp: j.caughtUp, Deadline: j.expires,
	}
	if j.partitions != nil {
		v.Backlog = &backlog
	}
	if j.settings != nil {
		v.Retention = retentionOf(*j.settings).age
	}
	// With nothing waiting, the next to expire is a record that came just afterwards.
	if v.Retention == 0 {
		v.Deadline = time.Time{}
	} else if next := j.caughtUp.Add(v.Retention); !j.caughtUp.IsZero() && next.After(v.Deadline) {
		v.Deadline = next
	}
	vitals.From(ctx).Table(v)
}

// tellEnd is tell for a pass that has ended with err.
func (j *job) tellEnd(ctx context.Context, err error) {
	j.failing = err != nil
	j.tell(ctx, j.backlog(j.offsets))
}

// left returns how many offsets the pass has yet to copy.
func (j *job) left() int64 {
	j.progress.Lock()
	defer j.progress.Unlock()
	return j.total - j.done
}
