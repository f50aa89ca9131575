package registry

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// inProcess is a transport with no socket, so that a test's clock can be a fake one.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, req)
	return w.Result(), nil
}

func TestRetryAfterIsHonoured(t *testing.T) {
	const skewed = "Mon, 01 Jan 2024 00:00:"
	for name, c := range map[string]struct {
		header      http.Header
		refusals    int
		least, most time.Duration
		failure     string
	}{
		"seconds":  {http.Header{"Retry-After": {"20"}}, 2, 40 * time.Second, 40 * time.Second, ""},
		"a date":   {http.Header{"Retry-After": {skewed + "30 GMT"}, "Date": {skewed + "00 GMT"}}, 1, 30 * time.Second, 30 * time.Second, ""},
		"none":     {nil, 10, 5 * time.Second, 20 * time.Second, ""},
		"for ever": {http.Header{"Retry-After": {"10"}}, 1000, time.Minute, 2 * time.Minute, "status 429"},
		"too long": {http.Header{"Retry-After": {"3600"}}, 1, 0, time.Second, "a pause of 1h"},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, began := connect(t, "http://localhost"), time.Now()
			client.link.throttle.RoundTripper = inProcess(func(w http.ResponseWriter, _ *http.Request) {
				if c.refusals--; c.refusals >= 0 {
					maps.Copy(w.Header(), c.header)
					w.WriteHeader(http.StatusTooManyRequests)
				}
				fmt.Fprint(w, "[1]")
			})
			err := client.Ping(t.Context())
			if took := time.Since(began); took < c.least || took > c.most || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Errorf("%s: got %v after %v", name, err, took)
			}
		})
	}
}

func TestASecuredRegistry(t *testing.T) {
	url := testenv.HTTPS(t, tls.RequireAndVerifyClientCert, func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case password != "canary":
			http.Error(w, `{"error_code":401,"message":"not `+password+`"}`, http.StatusUnauthorized)
		case user == "guest" || strings.Contains(r.URL.Path, "ping"):
			http.Error(w, `{"error_code":40301,"message":"denied"}`, http.StatusForbidden)
		default:
			fmt.Fprint(w, "[1]")
		}
	})
	as := func(user string) string { return strings.Replace(url, "//", "//"+user+"@", 1) }
	secured := func(prefix string) map[string]string {
		return map[string]string{prefix + "ssl.ca.location": testenv.TLSFile("ca.pem"), prefix + "ssl.keystore.location": testenv.TLSFile("server.pem")}
	}
	for _, c := range []struct {
		url        string
		properties map[string]string
		hint       string
	}{
		{as("ann:canary"), secured("schema.registry."), ""},
		{as("ann:canary"), secured(""), ""},
		{"https://" + testenv.ClosedPort(t) + "," + as("ann:canary"), secured(""), ""},
		{as("ann:canary") + "?key=canary", nil, "schema.registry.ssl.ca.location"},
		{url, secured(""), "wants credentials"},
		{as("ann:canary2") + "?key=canary", secured(""), "user and password"},
		{as("guest:canary"), secured(""), "SUBJECT_READ on subject a/b"},
		{strings.Replace(url, "https", "http", 1), nil, "write https://"},
		{strings.Replace(serve(t, http.NotFound), "http", "https", 1), nil, "write http://"},
		{as("ann:1/canary"), nil, "percent-encoded"},
	} {
		client, err := New(Config{URL: c.url, Properties: c.properties})
		if err == nil {
			err = client.Ping(t.Context())
		}
		if err == nil {
			_, err = client.api.(*confluent).versionNumbers(t.Context(), "a/b")
		}
		if (err == nil) != (c.hint == "") || !strings.Contains(fault.Hint(err), c.hint) || strings.Contains(fmt.Sprint(err), "canary") {
			t.Errorf("%s: got %v and %q, want %q", c.url, err, fault.Hint(err), c.hint)
		}
	}
}
