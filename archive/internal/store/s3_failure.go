package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	codeCold   = "InvalidObjectState"
	codeSkewed = "RequestTimeTooSkewed"
)

// A reply is a store's refusal. It is zero where there was no answer.
type reply struct {
	status        int
	code, message string
	header        http.Header
}

func replyIn(err error) reply {
	var r reply
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		r.status, r.header = response.HTTPStatusCode(), response.Response.Header
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = api.ErrorCode(), api.ErrorMessage()
	}
	return r
}

func (r reply) is(codes ...string) bool { return slices.Contains(codes, r.code) }

func (r reply) throttled() bool {
	return r.status == http.StatusTooManyRequests || strings.HasPrefix(r.code, "SlowDown") || strings.Contains(r.code, "Throttl") ||
		r.is("RequestLimitExceeded") || (r.status == http.StatusServiceUnavailable && r.header.Get("Retry-After") != "")
}

func (r reply) retryAfter() time.Duration {
	value := r.header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32)
	return time.Duration(seconds) * time.Second
}

func (r reply) expired() bool {
	return r.is("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
}

// unknownCaller reports whether the store could not tell who was asking.
func (r reply) unknownCaller() bool {
	return r.status == http.StatusUnauthorized ||
		r.is("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "InvalidSecurity")
}

// region returns where the store says that the bucket is.
func (r reply) region() string { return r.header.Get("X-Amz-Bucket-Region") }

// A failure is an attempt that went wrong.
type failure struct {
	reply
	err      error
	sent     time.Time
	conn     *connection
	endpoint string // "" if nothing was sent
	token    string
}

func (f failure) wrongRegion() bool {
	return f.region() != f.conn.region &&
		(f.status == http.StatusMovedPermanently || f.is("AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "InvalidRegion"))
}

func (f failure) untrusted() bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](f.err)
	return ok
}

// passing reports whether the same attempt may fare better in a moment.
func (f failure) passing() bool {
	switch f.status {
	case http.StatusRequestTimeout, http.StatusConflict:
		return true
	case http.StatusNotImplemented:
		return false
	default:
		garbled := f.is("RequestTimeout", "BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch")
		return garbled || f.status >= http.StatusInternalServerError || (f.status < http.StatusMultipleChoices && !f.untrusted())
	}
}

// words returns what the store said, or else the SDK, without secrets. The SDK's
// error is never wrapped, so that no caller can print it.
func (f failure) words() string {
	text := f.err.Error()
	if f.endpoint != "" && f.status >= http.StatusMultipleChoices {
		text = fmt.Sprintf("%d %s", f.status, f.code)
		if f.message != "" && f.message != f.code && f.message != http.StatusText(f.status) {
			text += ": " + strings.TrimSuffix(f.message, ".")
		}
		if id := f.header.Get("X-Amz-Request-Id"); id != "" {
			text += ", request " + id
		}
	}
	return append(secrets{f.token}, f.conn.secrets...).hide(text)
}
