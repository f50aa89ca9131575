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
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/retry"
)

// ErrNotFound is the registry's own word that it has no such schema or subject.
var ErrNotFound = errors.New("not in the registry")

const (
	requestTimeout = 5 * time.Second
	patience       = 4 * time.Second
)

// Config says how to reach a registry.
type Config struct {
	URL string // may have a path, and a user and password
	// Properties are Java's or librdkafka's client properties, for TLS and credentials.
	Properties map[string]string
}

// A Client talks to one registry, and remembers the schemas that it was given.
// It is safe for concurrent use.
type Client struct {
	sr   *sr.Client
	name string

	mu       sync.Mutex
	byID     map[framing.ID]*Schema // nil for an id that the registry does not have
	versions map[Use]Version
}

// New returns a client. It makes no request.
func New(config Config) (*Client, error) {
	u, err := url.Parse(config.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		// The text is not repeated: it may hold a password.
		return nil, fault.WithHint(fault.Refusedf("the schema registry's address is not an http or https URL"),
			"write it like http://registry.example.com:8081")
	}
	httpClient := &http.Client{Timeout: requestTimeout, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if req.URL.Host != u.Host || len(via) > 5 {
			return http.ErrUseLastResponse // contact nothing that the user did not name
		}
		return nil
	}}
	client, err := sr.NewClient(sr.URLs(config.URL), sr.HTTPClient(httpClient), sr.UserAgent("reprise"))
	if err != nil {
		return nil, fault.Refusedf("schema registry: %w", err)
	}
	u.User = nil
	return &Client{
		sr:       client,
		name:     strings.TrimRight(u.String(), "/"),
		byID:     map[framing.ID]*Schema{},
		versions: map[Use]Version{},
	}, nil
}

// String returns the registry's URL without credentials.
func (c *Client) String() string { return c.name }

// Ping checks that a schema registry answers at the address.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.versionNumbers(ctx, "reprise-ping")
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// call makes a request, and decodes the reply into *into. Every request of this
// package can be repeated safely.
func call[T any](ctx context.Context, c *Client, method, path string, body *document, into *T) error {
	var payload any // a nil *document would be sent as "null"
	if body != nil {
		payload = body
	}
	for backoff := (retry.Backoff{Patience: patience}); ; {
		err := c.sr.Do(ctx, method, path, payload, into)
		if err == nil {
			return nil
		}
		reply, answered := errors.AsType[*sr.ResponseError](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case answered && notFound(reply):
			return ErrNotFound
		case answered && !passing(reply.StatusCode):
			return c.refusal(reply)
		case backoff.Wait(ctx):
		case answered:
			return c.refusal(reply)
		default:
			return fault.WithHint(fmt.Errorf("cannot reach the schema registry at %s: %w", c, err),
				"check the address, and that the registry is up")
		}
	}
}

func (c *Client) refusal(reply *sr.ResponseError) error {
	message := reply.Message
	if message == "" {
		message = http.StatusText(reply.StatusCode)
	}
	err := fmt.Errorf("schema registry: %s %s: status %d: %.300s", reply.Method, reply.URL, reply.StatusCode, message)
	if reply.StatusCode == http.StatusNotFound {
		return fault.WithHint(err, "check that %s is the base URL of a Confluent-compatible API", c)
	}
	return err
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
