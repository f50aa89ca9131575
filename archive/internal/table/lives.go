package table

import (
	"context"
	"errors"
	"strconv"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
)

// Places returns, oldest first, the directories that may hold the topic's tables.
// It opens none, so that one which is damaged does not hide the others.
func (l Layout) Places(ctx context.Context, topic string) ([]store.Store, error) {
	if l.Single {
		return []store.Store{l.Store}, nil
	}
	numbers, err := l.numbers(ctx, topic)
	var places []store.Store
	for _, n := range numbers {
		places = append(places, store.Sub(l.Store, topic+"/"+strconv.Itoa(n)))
	}
	return places, err
}

// Audit is like Open, but reads the whole log and returns all that is wrong with
// it. The table is nil if the damage keeps it from being opened.
func Audit(ctx context.Context, s store.Store) (t *Table, damage []error, err error) {
	log, damage, err := delta.Audit(ctx, s)
	if log == nil {
		return nil, damage, err
	}
	if !log.Exists() {
		if err := checkUnwritten(ctx, s); errors.Is(err, fault.ErrHistory) {
			return nil, append(damage, err), nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	return &Table{Objects: Objects{store: s}, log: log}, damage, nil
}

// Entries returns the number of the log's entries that t has read or written.
func (t *Table) Entries() int64 { return t.log.Entries() }
