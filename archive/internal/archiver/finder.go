package archiver

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
)

const (
	// maxMisses is how many unknown ids it takes to suspect that a topic's keys or
	// values are not framed at all, but binary data that starts with a zero.
	maxMisses = 256
	// forgetEvery bounds the misses that the registry's client remembers.
	forgetEvery = 100_000
)

// A finder asks the registry about ids, for all topics of a run.
type finder struct {
	registry *registry.Client
	log      *slog.Logger
	misses   atomic.Int64

	list sync.Once
	ids  map[framing.ID]bool // nil if the registry would not list them
}

// find returns the schema that has the id, or nil. A doubtful id is first looked
// up in a list of all ids, which is fetched once.
func (f *finder) find(ctx context.Context, id framing.ID, doubtful bool) (*registry.Schema, error) {
	if doubtful && !id.IsGUID() && f.unlisted(ctx, id) {
		return nil, nil
	}
	schema, err := f.registry.Schema(ctx, id)
	if !errors.Is(err, registry.ErrNotFound) {
		return schema, err
	}
	if f.misses.Add(1)%forgetEvery == 0 {
		f.registry.Forget()
	}
	return nil, nil
}

func (f *finder) unlisted(ctx context.Context, id framing.ID) bool {
	f.list.Do(func() {
		var err error
		if f.ids, err = f.registry.IDs(ctx); err != nil && ctx.Err() == nil {
			f.log.WarnContext(ctx, "many records only seem to carry schema ids, and the registry must be asked about each", "error", err)
		}
	})
	return f.ids != nil && !f.ids[id]
}
