package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/retry"
)

// limits bound a request's attempts.
type limits struct {
	silence  time.Duration // for one attempt to go without progress
	patience time.Duration // for retrying, from the first failure
}

var (
	// At first a wrong address is likelier than an outage.
	firstContact = limits{silence: 4 * time.Second, patience: 2 * time.Second}
	inService    = limits{silence: 15 * time.Second, patience: 10 * time.Second}
)

// A request makes one attempt.
type request func(ctx context.Context) error

// do repeats a request through a short outage, and explains its failure.
func (b *bucket) do(ctx context.Context, verb, key string, send request) error {
	limit := b.first
	if b.answered.Load() {
		limit = b.later
	}
	for backoff := (retry.Backoff{Patience: limit.patience}); ; {
		w := watch{silence: limit.silence}
		err := w.run(ctx, send)
		if err == nil {
			b.answered.Store(true)
			return nil
		}
		if passing(err) && backoff.Wait(ctx) {
			continue
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("%s %s: %w", verb, b.URL(key), b.explain(err, w.endpoint))
	}
}

// status returns the HTTP status behind err, or 0 if there was no reply.
func status(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// passing reports whether another attempt may fare better.
func passing(err error) bool {
	switch s := status(err); s {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented:
		return false
	default:
		return s < http.StatusMultipleChoices || s >= http.StatusInternalServerError || code(err) == "RequestTimeout"
	}
}

func (b *bucket) explain(err error, endpoint string) error {
	switch s := status(err); {
	case endpoint == "":
		return fault.WithHint(err, "no request was sent: check the AWS credentials, AWS_ENDPOINT_URL and AWS_REGION")
	case code(err) == "NoSuchBucket":
		return fault.WithHint(fault.Refusedf("there is no bucket %s at %s", b.name, endpoint), "create the bucket, or check its name and AWS_ENDPOINT_URL")
	case code(err) == "NoSuchKey" || code(err) == "NotFound":
		return fs.ErrNotExist
	case code(err) == "InvalidObjectState":
		return fault.WithHint(ErrCold, "restore it with \"aws s3api restore-object\", then run the same command again")
	case s == http.StatusPreconditionFailed:
		return fs.ErrExist
	case s == http.StatusNotImplemented:
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	case s == http.StatusMovedPermanently || code(err) == "AuthorizationHeaderMalformed":
		return fault.WithHint(err, "set AWS_REGION to the region of bucket %s", b.name)
	case s == http.StatusForbidden:
		return fault.WithHint(err, "check the AWS credentials: reading takes s3:ListBucket and s3:GetObject, and archiving also s3:PutObject")
	case s == 0:
		return fault.WithHint(fmt.Errorf("cannot reach S3 at %s: %w", endpoint, err), "check AWS_ENDPOINT_URL, AWS_REGION and the network")
	}
	return fmt.Errorf("%s answered: %w", endpoint, err)
}
