package archiver

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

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

	mu     sync.Mutex
	roster *registry.Roster // nil if the registry would not list its ids
	listed time.Time
}

// begin is called once it is settled which records are to be copied. Their schemas
// may be newer than all that the registry has said so far.
func (f *finder) begin() time.Time {
	if f.registry != nil {
		f.registry.Forget()
	}
	return time.Now()
}

// find returns the schema that has the id, or nil.
func (f *finder) find(ctx context.Context, id framing.ID) (*registry.Schema, error) {
	schema, err := f.registry.Schema(ctx, id)
	if !errors.Is(err, registry.ErrNotFound) {
		return schema, err
	}
	if f.misses.Add(1)%forgetEvery == 0 {
		f.registry.Forget()
	}
	return nil, nil
}

// rulesOut reports whether id is ruled out by a list of the registry's ids
// that was made no earlier than since.
func (f *finder) rulesOut(ctx context.Context, id framing.ID, since time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listed.Before(since) {
		now := time.Now()
		roster, err := f.registry.Roster(ctx)
		if ctx.Err() != nil {
			return false
		}
		if err != nil {
			f.log.WarnContext(ctx, "many records only seem to carry schema ids, and the registry must be asked about each", "error", err)
		}
		f.roster, f.listed = roster, now
	}
	return f.roster.RulesOut(id)
}
