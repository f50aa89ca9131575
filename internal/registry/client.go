// Package registry is a client for Confluent-compatible schema registries.
//
// It tells a definite "not found" from every other failure. Only the first makes
// a schema unknown; an outage is retried for a few seconds and is then an error.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/retry"
	"github.com/reprise-stream/reprise/internal/security"
)

// ErrNotFound is the registry's own word that it has no such schema or subject.
var ErrNotFound = errors.New("not in the registry")

const (
	requestTimeout = 5 * time.Second
	patience       = 4 * time.Second
)

// Config says how to reach a registry.
type Config struct {
	URL string // may have a path, and a user and password; commas separate the servers of one registry
	// Properties are Java's or librdkafka's client properties, for TLS and credentials.
	Properties map[string]string
}

// A Client talks to one registry, and remembers the schemas that it was given.
// It is safe for concurrent use.
type Client struct {
	sr       *sr.Client
	name     string
	security *security.Registry
	throttle *throttle

	mu       sync.Mutex
	byID     map[framing.ID]*Schema // nil for an id that the registry does not have
	versions map[Use]Version
}

// New returns a client. It makes no request.
func New(config Config) (*Client, error) {
	secured, err := security.ForRegistry(config.URL, config.Properties)
	if err != nil {
		return nil, err
	}
	var urls []string
	for _, u := range secured.URLs {
		urls = append(urls, u.String())
	}
	transport := &throttle{RoundTripper: secured.Transport()}
	httpClient := &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if from := via[0].URL; req.URL.Host != from.Host || (from.Scheme == "https" && req.URL.Scheme != "https") || len(via) > 5 {
			return http.ErrUseLastResponse // contact nothing that the user did not name
		}
		return nil
	}}
	client, err := sr.NewClient(sr.URLs(urls...), sr.HTTPClient(httpClient), sr.UserAgent("reprise"), sr.PreReq(secured.Authorize))
	if err != nil {
		return nil, fault.Refusedf("schema registry: %w", err)
	}
	return &Client{
		sr:       client,
		name:     security.Public(secured.URLs[0]),
		security: secured,
		throttle: transport,
		byID:     map[framing.ID]*Schema{},
		versions: map[Use]Version{},
	}, nil
}

// String returns the registry's URL without credentials.
func (c *Client) String() string { return c.name }

// Ping checks that a schema registry answers at the address.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.versionNumbers(ctx, "reprise-ping")
	if errors.Is(err, ErrNotFound) || errors.Is(err, errForbidden) { // nobody is granted that subject
		return nil
	}
	return err
}

// A request is a body that the REST API takes.
type request interface{ isRequest() }

func (*document) isRequest()     {}
func (subjectConfig) isRequest() {}

// call makes a request, and decodes the reply into *into. Every request of this
// package can be repeated safely.
func call[T any](ctx context.Context, c *Client, method, path string, body request, into *T) error {
	outage, throttled := retry.Backoff{Patience: patience}, retry.Backoff{Patience: throttlePatience}
	for {
		if err := c.throttle.wait(ctx); err != nil {
			return err
		}
		err := c.sr.Do(ctx, method, path, body, into)
		if err == nil {
			return nil
		}
		reply, answered := errors.AsType[*sr.ResponseError](err)
		backoff := &outage
		if answered && (reply.StatusCode == http.StatusTooManyRequests || c.throttle.left() > 0) {
			backoff = &throttled
		}
		switch {
		case answered && notFound(reply):
			return ErrNotFound
		case errors.Is(err, security.ErrNoCredentials):
			return fmt.Errorf("logging in to the schema registry: %w", errors.Unwrap(err))
		case answered && !passing(reply.StatusCode):
			return c.refusal(reply, path)
		case c.tlsAdvice(err) == "" && backoff.Wait(ctx):
		case ctx.Err() != nil:
			return ctx.Err()
		case answered:
			return c.refusal(reply, path)
		default:
			return c.unreachable(err)
		}
	}
}

// notFound wants the registry's own error code: a proxy or a wrong base path
// answers 404 too.
func notFound(reply *sr.ResponseError) bool {
	return reply.StatusCode == http.StatusNotFound && reply.ErrorCode > 40400 && reply.ErrorCode < 40500
}

func passing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

func subjectPath(subject string) string { return "/subjects/" + url.PathEscape(subject) }
