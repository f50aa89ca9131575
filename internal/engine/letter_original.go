package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
)

// fetchOriginal fills a hollow letter, or gives it an obstacle.
func (d *drain) fetchOriginal(ctx context.Context, fetcher *source.Fetcher, l *letter) error {
	const clockSkew = time.Minute
	origin, known := l.Origin()
	switch {
	case !known:
		l.obstacle = because(reasonNoOriginal, "it has no payload, and its headers do not say where the original is")
		return nil
	case internal(origin.Topic):
		l.obstacle = because(reasonInternal, "its original would be in %s, which is an internal topic", origin.Topic)
		return nil
	}
	original, via, schemas, err := fetcher.Original(ctx, origin)
	switch {
	case errors.Is(err, source.ErrNoOriginal):
		l.obstacle = because(reasonNoOriginal, "it has no payload, and %v", err)
	case err != nil:
		return err
	case l.view.Key != nil && !bytes.Equal(l.view.Key, original.Key):
		l.obstacle = because(reasonNoOriginal, "it has no payload, and the record now at %s has another key", origin)
	case original.Timestamp > l.view.Timestamp+clockSkew.Milliseconds() && !slices.Contains(d.options.Allow, checkSourceRecreated):
		l.obstacle = because(reasonNoOriginal, "it has no payload, and the record now at %s is stamped after it, as if the topic had been recreated; --allow %s takes that record", origin, checkSourceRecreated)
	default:
		// No census has what the survey did not find.
		if d.fill(l, &original, via, schemas); l.obstacle == nil && d.unfetched.Has(l.at.Partition, l.at.Offset) {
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
	original, via, schemas, err := fetcher.Original(ctx, origin)
	if errors.Is(err, source.ErrNoOriginal) {
		return nil
	}
	if err == nil && bytes.Equal(l.view.Key, original.Key) && bytes.Equal(l.view.Value, original.Value) {
		l.Bare = false
		d.fill(l, &original, via, schemas)
	}
	return err
}

func (d *drain) fill(l *letter, original *record.Record, via *source.Source, schemas map[string]string) {
	attempts := d.reader.Read(original).Attempts // the letter may have none of the original's headers
	l.view.Key, l.view.Value, l.view.Headers, l.view.Timestamp = original.Key, original.Value, original.Headers, original.Timestamp
	l.Attempts, l.way.via, l.schemas = max(l.Attempts, attempts), via, schemas
	l.obstacle = d.obstacle(l)
}
