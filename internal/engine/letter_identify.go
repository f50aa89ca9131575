package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/source"
)

// A mismatchError shows that a letter does not mean the record that one life of a topic has at its place.
type mismatchError string

func (m mismatchError) Error() string { return string(m) }

// findOriginal returns the record that a letter means, or an error of kind source.ErrNoOriginal.
// The letter names a place, and not which of the topics that have had that name. So those that
// nothing rules out must all have the same record there.
func (d *drain) findOriginal(ctx context.Context, fetcher *source.Fetcher, l *letter, at header.Place) (found *source.Original, err error) {
	lives, err := fetcher.Lives(ctx, at.Topic)
	if err != nil {
		return nil, err
	}
	var why mismatchError
	for i, life := range slices.Backward(lives) {
		candidate, err := d.candidate(ctx, fetcher, l, life, at)
		if ruledOut, is := errors.AsType[mismatchError](err); is {
			why = cmp.Or(why, ruledOut)
			continue
		}
		switch {
		case err != nil:
			return nil, err
		case found == nil:
			found = candidate
		case found.Timestamp != candidate.Timestamp || !bytes.Equal(found.Key, candidate.Key) || !bytes.Equal(found.Value, candidate.Value):
			return nil, inDoubt("the topic was recreated, and %s has been two records", at)
		}
		if i == 0 || d.trustsOffsets() || d.past.lastBefore(life.Topic, at) != nil || postdates(candidate, lives[i-1], l) {
			break // the letter was written in this life
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%w: %s", source.ErrNoOriginal, string(why))
	}
	return found, nil
}

// candidate returns the record that one life of a topic has at a place, unless it cannot be the letter's.
func (d *drain) candidate(ctx context.Context, fetcher *source.Fetcher, l *letter, life *source.Source, at header.Place) (*source.Original, error) {
	const (
		clockSkew = time.Minute
		remedy    = "name an archive that has the earlier topic (--archive), or take the present record with --allow " + checkSourceRecreated
	)
	replay, wary := d.past.lastBefore(life.Topic, at), !d.trustsOffsets()
	if wary && replay != nil && replay.Started.UnixMilli() > l.written {
		if l.Backdated {
			return nil, inDoubt("%s was restored or replayed, and nothing says whether the letter is older than that", at.Topic)
		}
		return nil, mismatchError(fmt.Sprintf("%s was restored or replayed after the letter was written, so its offsets are new; %s", at.Topic, remedy))
	}
	found, err := fetcher.Fetch(ctx, life, at)
	switch {
	case errors.Is(err, source.ErrNotReached):
		return nil, mismatchError(fmt.Sprintf("the topic ends before %s; if it was recreated, name an archive that has the earlier one (--archive)", at))
	case err != nil:
		return nil, err
	case (l.Bare || l.view.Key != nil) && !bytes.Equal(l.view.Key, found.Key), l.Bare && !bytes.Equal(l.view.Value, found.Value):
		return nil, mismatchError(fmt.Sprintf("the record now at %s has another key or value", at))
	case wary && (found.Timestamp > l.Timestamp+clockSkew.Milliseconds() || (l.Stamped && found.Timestamp != l.Timestamp)):
		return nil, mismatchError(fmt.Sprintf("the timestamp of the record now at %s does not fit the letter, as if the topic had been recreated; %s", at, remedy))
	case wary && replay == nil && restored(&found.Record, at.Topic):
		return nil, inDoubt("%s was restored, and nothing says whether the letter is older than that", at.Topic)
	}
	return found, nil
}

func (d *drain) trustsOffsets() bool { return slices.Contains(d.options.Allow, checkSourceRecreated) }

// postdates reports whether a record is older than a letter, and too new to be a copy from an earlier life of its topic.
func postdates(r *source.Original, earlier *source.Source, l *letter) bool {
	_, table := earlier.Table()
	return r.Timestamp <= l.written && (table.Newest == nil || r.Timestamp > table.Newest.UnixMilli())
}

func inDoubt(format string, args ...any) error {
	return fmt.Errorf("%w: %s; --allow %s takes the present record", source.ErrNoOriginal, fmt.Sprintf(format, args...), checkSourceRecreated)
}
