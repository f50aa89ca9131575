package store

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reprise-stream/reprise/internal/retry"
	"github.com/reprise-stream/reprise/internal/units"
)

// limits bound a request's attempts.
type limits struct {
	silence   time.Duration // for one attempt to go without progress
	patience  time.Duration // for retrying, from the first failure
	throttled time.Duration // the same, for a store that answers but wants less traffic
}

var (
	// At first a wrong address is likelier than an outage.
	firstContact = limits{silence: 4 * time.Second, patience: 2 * time.Second, throttled: time.Minute}
	inService    = limits{silence: 15 * time.Second, patience: 10 * time.Second, throttled: 2 * time.Minute}
)

// An operation is a kind of request, and the permission that it takes.
type operation struct{ verb, action string }

var (
	reading  = operation{"reading", "s3:GetObject"}
	writing  = operation{"writing", "s3:PutObject"}
	listing  = operation{"listing", "s3:ListBucket"}
	deleting = operation{"deleting", "s3:DeleteObject"}
)

// A request makes one attempt.
type request func(ctx context.Context, client *s3.Client) error

// do repeats a request while that may help, and explains its failure.
func (b *bucket) do(ctx context.Context, op operation, key string, send request) error {
	limit := b.first
	if b.answered.Load() {
		limit = b.later
	}
	r := retrier{bucket: b, began: time.Now(), limit: limit, outage: retry.Backoff{Patience: limit.patience}, throttling: retry.Backoff{Patience: limit.throttled}}
	for {
		if err := b.pace.wait(ctx); err != nil {
			return err
		}
		sent, conn, w := time.Now(), b.connector.current.Load(), watch{silence: limit.silence}
		err := w.run(ctx, func(ctx context.Context) error { return send(ctx, conn.client) })
		if err == nil {
			b.answered.Store(true)
			b.pace.succeeded()
			return nil
		}
		f := failure{err: err, reply: replyIn(err), sent: sent, conn: conn, endpoint: w.endpoint, token: w.token}
		if r.again(ctx, f) {
			continue
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("%s %s: %w", op.verb, b.URL(key), b.explain(op, f))
	}
}

// A retrier follows the failures of one request.
type retrier struct {
	bucket             *bucket
	began              time.Time
	limit              limits
	outage, throttling retry.Backoff
	remedies           int
}

// maxRemedies allows one request a new region, new credentials and a new clock.
const maxRemedies = 3

// again does what a failure calls for, and reports whether to make another attempt.
func (r *retrier) again(ctx context.Context, f failure) bool {
	switch {
	case f.throttled():
		r.bucket.pace.throttled(f.sent, min(f.retryAfter(), r.limit.throttled))
		if log := r.bucket.options.Log; log != nil && r.bucket.pace.worthAWarning(r.began) {
			log.WarnContext(ctx, "the store is throttling requests, so they are slowed down and tried again",
				"archive", r.bucket.URL(""), "status", f.status, "for_up_to", units.Duration(r.limit.throttled))
		}
		r.outage = retry.Backoff{Patience: r.limit.patience} // the store is there
		return r.throttling.Wait(ctx)
	case f.passing():
		return r.outage.Wait(ctx)
	case r.remedies == maxRemedies:
		return false
	}
	r.remedies++
	switch {
	case f.wrongRegion() && f.region() != "":
		return r.bucket.connector.connect(ctx, f.conn, f.region()) == nil
	case f.expired():
		return r.bucket.connector.connect(ctx, f.conn, f.conn.region) == nil
	}
	return f.code == codeSkewed // the SDK has taken the store's time from the reply
}
