package security

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/properties"
)

// A Registry is how to connect to a schema registry.
type Registry struct {
	URLs []*url.URL // the servers, without credentials
	TLS  *TLS

	user    *url.Userinfo
	token   tokenSource
	headers map[string]string
}

// nextURL finds a comma between two URLs, and not one in a password.
var nextURL = regexp.MustCompile(`,\s*(https?://)`)

// ForRegistry reads a registry's address, which may list several servers, and its properties.
func ForRegistry(address string, values map[string]string) (r *Registry, err error) {
	if err := properties.Check(values); err != nil {
		return nil, err
	}
	r = new(Registry)
	for text := range strings.SplitSeq(nextURL.ReplaceAllString(address, "\n$1"), "\n") {
		u, ok := parseHTTP(strings.TrimSpace(text))
		if !ok {
			// The text is not repeated: it may hold a password.
			return nil, fault.WithHint(fault.Refusedf("the schema registry's address is not an http or https URL"),
				"write it like http://registry.example.com:8081, with any / ? # or %% in a password percent-encoded")
		}
		if r.user == nil {
			r.user = u.User
		}
		u.User = nil
		r.URLs = append(r.URLs, u)
	}
	cluster, own := settings{values: values}, settings{values: values, prefix: properties.RegistryPrefix}
	if slices.ContainsFunc(r.URLs, func(u *url.URL) bool { return u.Scheme == "https" }) {
		r.TLS, err = newServiceTLS(own, cluster)
	} else {
		r.TLS, err = newTLS(settings{})
	}
	if err != nil {
		return nil, err
	}
	either := func(key string) property { return cluster.first(key, properties.RegistryPrefix+key) }
	if either("bearer.auth.credentials.source").or(either("bearer.auth.token"), either("bearer.auth.issuer.endpoint.url")).given() {
		return r, r.chooseBearer(either, own, cluster)
	}
	return r, r.chooseBasic(either, cluster)
}

func (r *Registry) chooseBasic(get func(string) property, cluster settings) error {
	named, info := get("basic.auth.credentials.source"), get("basic.auth.user.info")
	source, err := named.choice("URL", "USER_INFO", "SASL_INHERIT")
	switch {
	case err != nil:
		return err
	case source == "SASL_INHERIT":
		l, err := readLogin(cluster)
		if err != nil {
			return err
		}
		name, password, err := l.user(named)
		r.user = url.UserPassword(name, password)
		return err
	case source == "USER_INFO" || (source == "" && r.user == nil && info.given()):
		if err := named.need(info); err != nil {
			return err
		}
		name, password, ok := strings.Cut(info.value, ":")
		if !ok {
			return info.refusef("write it as USER:PASSWORD")
		}
		r.user = url.UserPassword(name, password)
	}
	return nil
}

func (r *Registry) chooseBearer(get func(string) property, own, cluster settings) error {
	const key = "bearer.auth."
	named, static, endpoint := get(key+"credentials.source"), get(key+"token"), get(key+"issuer.endpoint.url")
	source, err := named.choice("STATIC_TOKEN", "OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT")
	if err != nil {
		return err
	}
	r.headers = map[string]string{
		"Target-Sr-Cluster": get(key + "logical.cluster").value, "Confluent-Identity-Pool-Id": get(key + "identity.pool.id").value,
	}
	switch {
	case source == "SASL_OAUTHBEARER_INHERIT":
		return r.inheritBearer(named, cluster)
	case source == "STATIC_TOKEN" || (source == "" && static.given()):
		r.token = staticToken(static.value)
		return named.need(static)
	case !endpoint.given():
		return named.need(endpoint)
	}
	r.token, err = grant{endpoint: endpoint, id: get(key + "client.id"), secret: get(key + "client.secret"), scope: get(key + "scope")}.tokens(own, cluster)
	return err
}

func (r *Registry) inheritBearer(named property, cluster settings) error {
	l, err := readLogin(cluster)
	if err != nil {
		return err
	}
	if r.token, err = l.tokens(named); err != nil {
		return err
	}
	extensions, err := l.extensions()
	if r.headers["Confluent-Identity-Pool-Id"] == "" {
		r.headers["Confluent-Identity-Pool-Id"] = extensions["identityPoolId"]
	}
	return err
}

// HasLogin reports whether requests carry credentials.
func (r *Registry) HasLogin() bool { return r.token != nil || r.user != nil }

// Authorize adds the credentials to a request.
func (r *Registry) Authorize(req *http.Request) error {
	for name, value := range r.headers {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	if r.token != nil {
		token, err := r.token(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
		return err
	}
	if r.user != nil {
		password, _ := r.user.Password()
		req.SetBasicAuth(r.user.Username(), password)
	}
	return nil
}

// Transport returns a transport for the registry's servers.
func (r *Registry) Transport() http.RoundTripper { return r.TLS.transport(r.URLs...) }

func (t *TLS) transport(servers ...*url.URL) *http.Transport {
	var hosts []string
	for _, server := range servers {
		hosts = append(hosts, server.Hostname())
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: t.Config(hosts...), ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	transport.TLSClientConfig.ServerName = "" // net/http sets it, to a proxy's name when that is whom it is talking to
	return transport
}

// parseHTTP refuses an @ after the host, where it shows that a password with a
// slash in it has been taken for a port and a path.
func parseHTTP(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" &&
		!strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@")
}

// Public returns a URL without the parts that can hold a secret.
func Public(u *url.URL) string {
	return strings.TrimRight((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(), "/")
}
