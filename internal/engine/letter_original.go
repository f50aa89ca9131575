package engine

import (
	"context"
	"errors"

	"github.com/reprise-stream/reprise/internal/engine/source"
)

// fetchOriginal fills a hollow letter, or gives it an obstacle.
func (d *drain) fetchOriginal(ctx context.Context, fetcher *source.Fetcher, l *letter) error {
	origin, known := l.Origin()
	switch {
	case !known:
		l.obstacle = because(reasonNoOriginal, "it has no payload, and its headers do not say where the original is")
		return nil
	case internal(origin.Topic):
		l.obstacle = because(reasonInternal, "its original would be in %s, which is an internal topic", origin.Topic)
		return nil
	}
	original, err := d.findOriginal(ctx, fetcher, l, origin)
	switch {
	case errors.Is(err, source.ErrNoOriginal):
		l.obstacle = because(reasonNoOriginal, "it has no payload, and %v", err)
	case err != nil:
		return err
	default:
		// No census has what the survey did not find.
		if d.fill(l, original); l.obstacle == nil && d.unfetched.Has(l.at.Partition, l.at.Offset) {
			l.obstacle = because(reasonNoOriginal, "it has no payload, and %s could not be read when this drain began; run it again", origin)
		}
	}
	return nil
}

// completeCopy gives a bare letter its original's headers and timestamp. If the
// original is gone, the copy is all that is left of it, and stays bare.
func (d *drain) completeCopy(ctx context.Context, fetcher *source.Fetcher, l *letter) error {
	origin, known := l.Origin()
	if !known || internal(origin.Topic) {
		return nil
	}
	original, err := d.findOriginal(ctx, fetcher, l, origin)
	if errors.Is(err, source.ErrNoOriginal) {
		return nil
	}
	if err == nil {
		l.Bare = false
		d.fill(l, original)
	}
	return err
}

func (d *drain) fill(l *letter, original *source.Original) {
	attempts := d.reader.Read(&original.Record).Attempts // the letter may have none of the original's headers
	l.view.Key, l.view.Value, l.view.Headers, l.view.Timestamp = original.Key, original.Value, original.Headers, original.Timestamp
	l.Attempts, l.way.via, l.schemas = max(l.Attempts, attempts), original.Source, original.Schemas
	l.obstacle = d.obstacle(l)
}
