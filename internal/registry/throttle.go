package registry

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/retry"
)

const (
	// throttlePatience is how long a request may go on being told to slow down.
	throttlePatience = time.Minute
	// longestRetryAfter is the longest single pause that is worth sitting out.
	longestRetryAfter = 5 * time.Minute
)

// A throttle is a transport that notes Retry-After. A quota is the client's, so
// every request waits, and not only the one that was told to.
type throttle struct {
	http.RoundTripper

	mu    sync.Mutex
	until time.Time
}

func (t *throttle) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(req)
	if err == nil && byStatus(resp.StatusCode) != refused {
		until := time.Now().Add(retryAfter(resp.Header))
		t.mu.Lock()
		defer t.mu.Unlock()
		if until.After(t.until) {
			t.until = until
		}
	}
	return resp, err
}

// retryAfter measures a date by the server's clock, if the reply shows it.
func retryAfter(h http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(h.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(h.Get("Date")); err == nil {
		return date.Sub(now)
	}
	return time.Until(date)
}

func (t *throttle) left() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return max(0, time.Until(t.until))
}

// wait returns once the registry is willing again.
func (t *throttle) wait(ctx context.Context) error {
	for left := t.left(); left > 0; left = t.left() {
		if left > longestRetryAfter {
			return fault.WithHint(fmt.Errorf("the schema registry is throttling requests, and asks for a pause of %v", left.Round(time.Second)),
				"run the command again after that, or have the registry's quota raised")
		}
		if err := retry.Sleep(ctx, left); err != nil {
			return err
		}
	}
	return nil
}
