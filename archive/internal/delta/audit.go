package delta

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
)

// Audit reads every entry from the first, and compares the last checkpoint with
// them. It returns an error from [Damaged] for each thing that is wrong, and the
// log as a reader would have it, or nil if a reader cannot open it.
func Audit(ctx context.Context, s store.Store) (l *Log, damage []error, err error) {
	// note keeps damage, and passes on any other failure.
	note := func(err error) error {
		if errors.Is(err, fault.ErrHistory) {
			damage = append(damage, err)
			return nil
		}
		return err
	}
	// The checkpoint comes first, so that the listing has all the entries that it sums up.
	l = newLog(s)
	err = l.readCheckpoint(ctx)
	opens := err == nil || errors.Is(err, errUnsound)
	if err := note(err); err != nil {
		return nil, nil, err
	}
	newest, err := l.newest(ctx)
	if err != nil {
		return nil, nil, err
	}
	checkpoint, replayed := l.version, newLog(s)
	for e := range l.entries(ctx, 0, newest) {
		if err := note(e.err); err != nil {
			return nil, nil, err
		}
		switch {
		case e.version > checkpoint:
			if opens = opens && e.err == nil; opens {
				l.apply(e.version, e.actions)
			}
		case e.err == nil && e.version == replayed.Entries():
			if replayed.apply(e.version, e.actions); e.version == checkpoint && !l.agrees(replayed) {
				damage = append(damage, fault.WithHint(Damaged(s.URL(checkpointKey(checkpoint)), errors.New("it disagrees with the log's entries")),
					"readers trust it, so delete it and _last_checkpoint at once; a writer then stores new ones"))
				l = replayed
			}
		}
	}
	if opens {
		err = l.CatchUp(ctx)
	}
	if !opens || err != nil {
		err = note(err)
		return nil, damage, err
	}
	return l, damage, nil
}

// agrees leaves out the removes, which writers keep for different lengths of time.
func (l *Log) agrees(o *Log) bool {
	if l.protocol == nil || o.protocol == nil || l.Metadata == nil || o.Metadata == nil {
		return false
	}
	return l.protocol.MinWriterVersion == o.protocol.MinWriterVersion && slices.Equal(l.protocol.WriterFeatures, o.protocol.WriterFeatures) &&
		l.Metadata.ID == o.Metadata.ID && l.Metadata.Schema == o.Metadata.Schema && maps.Equal(l.Metadata.Properties, o.Metadata.Properties) &&
		maps.Equal(l.Domains, o.Domains) &&
		maps.EqualFunc(l.Files, o.Files, func(a, b *Add) bool { return a.Size == b.Size && a.Stats == b.Stats && maps.Equal(a.Tags, b.Tags) })
}
