package archiver

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	repeatAfter = 15 * time.Minute
	maxAlike    = 20
)

// warnings keeps hundreds of topics, and a process that runs for months, from
// flooding the log. It is safe for concurrent use.
type warnings struct {
	log *slog.Logger

	mu    sync.Mutex
	since time.Time
	said  map[string]map[string]bool // by message, then by what it was about
}

// say logs a warning about the thing that key and name identify, unless they are
// empty. For a while it then keeps quiet about that one, and past maxAlike about
// any other. It reports whether it spoke.
func (w *warnings) say(ctx context.Context, message, key, name string, args ...any) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.since) > repeatAfter {
		w.since, w.said = time.Now(), map[string]map[string]bool{}
	}
	if w.said[message] == nil {
		w.said[message] = map[string]bool{}
	}
	said := w.said[message]
	if said[name] || len(said) > maxAlike {
		return false
	}
	if said[name] = true; len(said) > maxAlike {
		w.log.WarnContext(ctx, "more warnings of this kind are left out", "kind", message)
		return false
	}
	if key != "" {
		args = append([]any{key, name}, args...)
	}
	w.log.WarnContext(ctx, message, args...)
	return true
}

func (j *job) warn(ctx context.Context, message string, args ...any) bool {
	return j.warnings.say(ctx, message, "topic", j.name, args...)
}
