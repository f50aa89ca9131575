package store

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// A meddler stands between the client and a sound S3 server.
type meddler func(w http.ResponseWriter, r *http.Request, sound http.Handler)

// serveS3 starts a server that has the bucket "lake", and leads the AWS chain to it.
func serveS3(t *testing.T, meddle meddler) testenv.S3 { return serve(t, httptest.NewServer, meddle) }

// serveTLS is like serveS3, over HTTPS.
func serveTLS(t *testing.T, meddle meddler) { serve(t, httptest.NewTLSServer, meddle) }

func serve(t *testing.T, start func(http.Handler) *httptest.Server, meddle meddler) testenv.S3 {
	backend := s3mem.New()
	wantErr(t, backend.CreateBucket("lake"), nil)
	sound := gofakes3.New(backend).Server()
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, sound) }))
	t.Cleanup(server.Close)
	served := testenv.S3{Endpoint: server.URL}
	use(t, served)
	if certificate := server.Certificate(); certificate != nil {
		t.Setenv("AWS_CA_BUNDLE", tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))))
	}
	return served
}

// use leads the AWS chain to a server and nowhere else. No region is set.
func use(t *testing.T, server testenv.S3) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == addressingVariable {
			t.Setenv(name, "")
		}
	}
	for _, variable := range server.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}

func tempFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	wantErr(t, os.WriteFile(name, []byte(text), 0o600), nil)
	return name
}

func pass(w http.ResponseWriter, r *http.Request, sound http.Handler) { sound.ServeHTTP(w, r) }

func smallPages(w http.ResponseWriter, r *http.Request, sound http.Handler) {
	if query := r.URL.Query(); query.Has("list-type") {
		query.Set("max-keys", "3")
		r.URL.RawQuery = query.Encode()
	}
	sound.ServeHTTP(w, r)
}

func refuse(status int, code string, message ...string) meddler {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, html.EscapeString(cmp.Or(append(message, code)...)))
	}
}

// when meddles with the requests that match.
func when(matches func(*http.Request) bool, meddle meddler) meddler {
	return func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		if matches(r) {
			meddle(w, r, sound)
		} else {
			sound.ServeHTTP(w, r)
		}
	}
}

// chain puts one meddler before another.
func chain(first, second meddler) meddler {
	return func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		first(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { second(w, r, sound) }))
	}
}

func withHeader(name, value string, meddle meddler) meddler {
	return func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		w.Header().Set(name, value)
		meddle(w, r, sound)
	}
}

func isListing(r *http.Request) bool { return r.URL.Query().Has("list-type") }
func isWrite(r *http.Request) bool   { return r.Method == http.MethodPut }
func isRead(r *http.Request) bool {
	return !isListing(r) && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}

// once meddles with the first request of a method.
func once(method string, meddle meddler) meddler {
	var done atomic.Bool
	return when(func(r *http.Request) bool { return r.Method == method && !done.Swap(true) }, meddle)
}

func silence(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func impatient(t *testing.T, location string) Store {
	b := open(t, location).(*bucket)
	b.first = limits{silence: 500 * time.Millisecond, patience: 10 * time.Millisecond, throttled: 50 * time.Millisecond}
	return b
}
