package security

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/fileurl"
	"github.com/reprise-stream/reprise/internal/properties"
	"github.com/reprise-stream/reprise/internal/retry"
)

// ErrNoCredentials means that whoever issues tokens or AWS credentials did not.
var ErrNoCredentials = errors.New("cannot get credentials")

// A tokenSource returns a bearer token that is good now.
type tokenSource func(context.Context) (string, error)

func staticToken(token string) tokenSource {
	return func(context.Context) (string, error) { return token, nil }
}

// fileToken reads the file each time, since something else keeps it fresh.
func fileToken(p property, path string) (tokenSource, error) {
	read := func(context.Context) (string, error) {
		data, err := properties.ReadFile(path)
		token := strings.TrimSpace(string(data))
		if err == nil && token == "" {
			err = fmt.Errorf("%s is empty", path)
		}
		if err != nil {
			return "", fmt.Errorf("%w: %w", ErrNoCredentials, err)
		}
		return token, nil
	}
	if _, err := read(context.Background()); err != nil {
		return nil, p.refusef("%w", err)
	}
	return read, nil
}

// A grant is OAuth's client credentials grant.
type grant struct{ endpoint, id, secret, scope, audience property }

func (g grant) tokens(own, cluster settings) (tokenSource, error) {
	u, err := url.Parse(g.endpoint.value)
	if err == nil && u.Scheme == "file" {
		return fileToken(g.endpoint, fileurl.Path(u))
	}
	u, ok := parseHTTP(g.endpoint.value)
	if !ok {
		return nil, g.endpoint.refusef("it is not an http, https or file URL")
	}
	if err := g.endpoint.need(g.id, g.secret); err != nil {
		return nil, err
	}
	if u.Scheme == "http" {
		own, cluster = settings{}, settings{}
	}
	secured, err := newServiceTLS(own, cluster)
	if err != nil {
		return nil, err
	}
	i := &issuer{
		name: Public(u), tls: secured,
		client: &http.Client{
			Transport: secured.transport(u), Timeout: 10 * time.Second,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		config: clientcredentials.Config{TokenURL: u.String(), ClientID: g.id.value, ClientSecret: g.secret.value, Scopes: strings.Fields(g.scope.value)},
	}
	if g.audience.given() {
		i.config.EndpointParams = url.Values{"audience": {g.audience.value}}
	}
	return i.token, nil
}

// An issuer is a token endpoint, and the last token that it gave.
type issuer struct {
	name   string
	tls    *TLS
	client *http.Client
	config clientcredentials.Config

	mu      sync.Mutex
	current *oauth2.Token
	renewAt time.Time
}

// token renews a token when four fifths of its life are over. Until it expires, the
// old one stands in for an endpoint that is down.
func (i *issuer) token(ctx context.Context) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if time.Now().Before(i.renewAt) {
		return i.current.AccessToken, nil
	}
	for backoff := (retry.Backoff{Patience: 4 * time.Second}); ; {
		token, err := i.config.Token(context.WithValue(ctx, oauth2.HTTPClient, i.client))
		switch {
		case err == nil:
			if token.Expiry.IsZero() {
				token.Expiry = time.Now().Add(time.Minute)
			}
			i.current, i.renewAt = token, time.Now().Add(time.Until(token.Expiry)/5*4)
			return token.AccessToken, nil
		case i.current != nil && time.Now().Before(i.current.Expiry):
			return i.current.AccessToken, nil
		}
		if passing, err := i.explain(err); !passing || !backoff.Wait(ctx) {
			return "", cmp.Or(ctx.Err(), err)
		}
	}
}

// explain leaves out the reply's body, which may repeat the request.
func (i *issuer) explain(err error) (passing bool, _ error) {
	advice := "check the token endpoint's URL, and that it is up"
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		passing, err = status >= http.StatusInternalServerError || status == http.StatusTooManyRequests, fmt.Errorf("status %d", status)
		if word.MatchString(refusal.ErrorCode) {
			err = fmt.Errorf("%w, %s", err, refusal.ErrorCode)
		}
		if status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden {
			advice = "check the OAuth client's id, secret and scope"
		}
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
		passing = i.tls.Advice(err) == ""
		advice = cmp.Or(i.tls.Advice(err), advice)
	}
	return passing, fault.WithHint(fmt.Errorf("%w from %s: %w", ErrNoCredentials, i.name, err), "%s", advice)
}
