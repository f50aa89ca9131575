package delta

import "context"

// A Tail keeps up with a log without holding its files, which are nearly all of
// its size. It is for a writer that only appends, and may do so for years.
type Tail struct {
	log       *Log
	intervals int64 // as of the last time that the files were known
}

// Tail takes l over. From then on its Files say nothing, and only the tail may
// checkpoint it.
func (l *Log) Tail() *Tail {
	t := &Tail{log: l, intervals: l.intervals()}
	t.shed()
	return t
}

func (t *Tail) shed() { t.log.Files, t.log.Removed = map[string]*Add{}, map[string]*Remove{} }

// CatchUp applies the entries that other writers have made.
func (t *Tail) CatchUp(ctx context.Context) error {
	defer t.shed()
	return t.log.CatchUp(ctx)
}

// CheckpointDue reports whether Checkpoint is likely to store one.
func (t *Tail) CheckpointDue(interval int64) bool {
	return t.log.version-t.log.checkpointed >= interval*t.intervals
}

// Checkpoint is like [Log.Checkpoint], but first reads the whole log again.
func (t *Tail) Checkpoint(ctx context.Context, interval int64) error {
	t.shed()
	whole, err := Open(ctx, t.log.store)
	if err != nil {
		return err
	}
	err = whole.Checkpoint(ctx, interval)
	t.log.checkpointed, t.intervals = whole.checkpointed, whole.intervals()
	return err
}
