package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/retry"
	"github.com/reprise-stream/reprise/internal/security"
)

const (
	requestTimeout = 5 * time.Second
	patience       = 4 * time.Second
	// maxReply has room for a million subjects, or for the largest schema with every character escaped.
	maxReply = 64 << 20
)

// errForbidden is the registry's own word that the user, whom it knows, lacks a permission.
var errForbidden = errors.New("permission denied")

// A link carries JSON requests to the servers of a registry of any kind.
type link struct {
	sr       *sr.Client
	name     string
	prefix   string // of every path
	dialect  dialect
	security *security.Registry
	throttle *throttle
}

// A dialect reads the failures of one kind of registry.
type dialect interface {
	// judge also returns the registry's message, if there is one.
	judge(reply *sr.ResponseError) (verdict, string)
	// advise says what to do about a refusal, or returns "".
	advise(l *link, reply *sr.ResponseError, path string) string
}

type verdict int

const (
	refused verdict = iota
	forbidden
	missing
	passing
	throttled
)

func byStatus(status int) verdict {
	switch {
	case status == http.StatusTooManyRequests:
		return throttled
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return passing
	}
	return refused
}

func newLink(secured *security.Registry, authorize func(*http.Request) error, d dialect) (*link, error) {
	var urls []string
	for _, u := range secured.URLs {
		urls = append(urls, u.String())
	}
	transport := &throttle{RoundTripper: bounded{secured.Transport()}}
	httpClient := &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: func(req *http.Request, via []*http.Request) error {
		if from := via[0].URL; req.URL.Host != from.Host || (from.Scheme == "https" && req.URL.Scheme != "https") || len(via) > 5 {
			return http.ErrUseLastResponse // contact nothing that the user did not name
		}
		return nil
	}}
	client, err := sr.NewClient(sr.URLs(urls...), sr.HTTPClient(httpClient), sr.UserAgent("reprise"), sr.PreReq(func(req *http.Request) error {
		if e, ok := req.Context().Value(extrasKey{}).(extras); ok {
			maps.Copy(req.Header, e.header)
			req.URL.RawQuery = e.query.Encode()
		}
		return authorize(req)
	}))
	if err != nil {
		return nil, fault.Refusedf("schema registry: %w", err)
	}
	return &link{sr: client, name: security.Public(secured.URLs[0]), dialect: d, security: secured, throttle: transport}, nil
}

// bounded is a transport whose replies fail past maxReply, counted after decompression.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.RoundTripper.RoundTrip(req)
	if err == nil {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxReply)
	}
	return resp, err
}

func (l *link) String() string { return l.name + l.prefix }

// extras are the parts of a request that Confluent's API has no use for.
type (
	extras struct {
		header http.Header
		query  url.Values
	}
	extrasKey struct{}
)

func (e extras) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, extrasKey{}, e)
}

// A request is a body that an API takes.
type request interface{ isRequest() }

func (*document) isRequest()         {}
func (subjectConfig) isRequest()     {}
func (glueRequest) isRequest()       {}
func (apicurioContent) isRequest()   {}
func (apicurioArtifact) isRequest()  {}
func (apicurioRule) isRequest()      {}
func (apicurioCandidate) isRequest() {}

// call makes a request, and decodes the reply into *into. Every request of this
// package can be repeated safely.
func call[T any](ctx context.Context, l *link, method, path string, body request, into *T) error {
	// An escape leaves dots as they are, so these would lead to another resource, such as the global settings.
	if steps := strings.Split(path, "/"); slices.Contains(steps, ".") || slices.Contains(steps, "..") {
		return fault.Refusedf("a schema registry's URLs cannot name a subject that is only one or two dots")
	}
	outage, quota := retry.Backoff{Patience: patience}, retry.Backoff{Patience: throttlePatience}
	for {
		if err := l.throttle.wait(ctx); err != nil {
			return err
		}
		err := l.sr.Do(ctx, method, l.prefix+path, body, into)
		if err == nil {
			return nil
		}
		if _, endless := errors.AsType[*http.MaxBytesError](err); endless {
			return fault.WithHint(fmt.Errorf("schema registry: %s %s%s: the reply is larger than %d MiB", method, l, path, maxReply>>20),
				"check that the address is that of a schema registry")
		}
		reply, answered := errors.AsType[*sr.ResponseError](err)
		verdict, backoff := passing, &outage
		if answered {
			if verdict, _ = l.dialect.judge(reply); verdict == throttled || l.throttle.left() > 0 {
				backoff = &quota
			}
		}
		switch {
		case verdict == missing:
			return ErrNotFound
		case errors.Is(err, security.ErrNoCredentials):
			return fmt.Errorf("logging in to the schema registry: %w", errors.Unwrap(err))
		case verdict == refused || verdict == forbidden:
			return l.refusal(reply, path)
		case l.tlsAdvice(err) == "" && backoff.Wait(ctx):
		case ctx.Err() != nil:
			return ctx.Err()
		case answered:
			return l.refusal(reply, path)
		default:
			return l.unreachable(err)
		}
	}
}

// tlsAdvice says what to check if err is a failure of TLS, and is otherwise empty.
func (l *link) tlsAdvice(err error) string {
	if errors.Is(err, http.ErrSchemeMismatch) {
		return "the registry does not speak TLS on that port: check the port, or write http://"
	}
	return l.security.TLS.Advice(err)
}

func (l *link) unreachable(err error) error {
	advice := cmp.Or(l.tlsAdvice(err), "check the address, whether it should be http or https, and that the registry is up")
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the whole URL, whose query may hold a key
	}
	return fault.WithHint(fmt.Errorf("cannot reach the schema registry at %s: %w", l, err), "%s", advice)
}

// A refusalError is a registry's answer that it will not do as it was asked.
type refusalError struct {
	request string
	status  int
	message string
}

func (e *refusalError) Error() string {
	return fmt.Sprintf("schema registry: %s: status %d: %.300s", e.request, e.status, e.message)
}

func (l *link) refusal(reply *sr.ResponseError, path string) error {
	verdict, message := l.dialect.judge(reply)
	if message == "" || reply.StatusCode == http.StatusUnauthorized { // which may quote the credentials
		message = http.StatusText(reply.StatusCode)
	}
	var err error = &refusalError{request: reply.Method + " " + l.String() + path, status: reply.StatusCode, message: message}
	if verdict == forbidden {
		err = fmt.Errorf("%w: %w", errForbidden, err)
	}
	advice := l.dialect.advise(l, reply, path)
	switch {
	case verdict == throttled:
		advice = "run the command again later, or have the registry's quota raised"
	case reply.StatusCode == http.StatusBadRequest && strings.Contains(string(reply.Raw), "HTTPS"):
		advice = "the registry speaks TLS on that port: write https://"
	case advice == "":
		return err
	}
	return fault.WithHint(err, "%s", advice)
}

func (l *link) loginAdvice(reply *sr.ResponseError) string {
	switch status := reply.StatusCode; {
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && !l.security.HasLogin():
		return "the registry wants credentials: set basic.auth.user.info or bearer.auth.token, with -X or in a --command-config file"
	case status == http.StatusUnauthorized:
		return "check the registry's user and password, or its token; they are often not Kafka's"
	}
	return ""
}

// unlessRefused keeps the failure to reach a registry, and drops any answer of its own.
func unlessRefused(ctx context.Context, err error) error {
	if _, refused := errors.AsType[*refusalError](err); refused {
		return ctx.Err()
	}
	return unlessMissing(err)
}
