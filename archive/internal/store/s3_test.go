package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/retry"
)

// A meddler stands between the client and a sound S3 server.
type meddler func(w http.ResponseWriter, r *http.Request, sound http.Handler)

// serveS3 starts a server that has the bucket "lake", and leads the AWS chain to
// it and nowhere else. No region is set.
func serveS3(t *testing.T, meddle meddler) {
	backend := s3mem.New()
	wantErr(t, backend.CreateBucket("lake"), nil)
	sound := gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, sound) }))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}

func smallPages(w http.ResponseWriter, r *http.Request, sound http.Handler) {
	if query := r.URL.Query(); query.Has("list-type") {
		query.Set("max-keys", "3")
		r.URL.RawQuery = query.Encode()
	}
	sound.ServeHTTP(w, r)
}

func refuse(status int, code string) meddler {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

// once meddles with the first request of a method.
func once(method string, meddle meddler) meddler {
	var done atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		if r.Method == method && !done.Swap(true) {
			meddle(w, r, sound)
		} else {
			sound.ServeHTTP(w, r)
		}
	}
}

func silence(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func impatient(t *testing.T, location string) Store {
	b := open(t, location).(*bucket)
	b.first = limits{silence: 500 * time.Millisecond, patience: 10 * time.Millisecond}
	return b
}

func TestPassingFailuresAreRetried(t *testing.T) {
	for name, meddle := range map[string]meddler{
		"conflict":  once(http.MethodPut, refuse(http.StatusConflict, "ConditionalRequestConflict")),
		"throttled": once(http.MethodPut, refuse(http.StatusServiceUnavailable, "SlowDown")),
		"reply lost after the write": once(http.MethodPut, func(_ http.ResponseWriter, r *http.Request, sound http.Handler) {
			sound.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}),
		"write repeated by a proxy": once(http.MethodPut, func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
			sound.ServeHTTP(httptest.NewRecorder(), r)
			refuse(http.StatusPreconditionFailed, "PreconditionFailed")(w, r, sound)
		}),
		"download cut short": once(http.MethodGet, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Length", "4")
			fmt.Fprint(w, "bo")
		}),
	} {
		t.Run(name, func(t *testing.T) {
			serveS3(t, meddle)
			s := open(t, "s3://lake")
			wantErr(t, s.Create(t.Context(), "k", []byte("body")), nil)
			wantObject(t, s, "k", "body")
		})
	}
}

// dribble serves replies in ten parts, over twice the time that impatient allows
// for silence. It stops for good after the given number of them.
func dribble(parts int) meddler {
	return func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		reply := httptest.NewRecorder()
		sound.ServeHTTP(reply, r)
		part := reply.Body.Len()/10 + 1
		for n := 0; reply.Body.Len() > 0; n++ {
			if n == parts {
				<-r.Context().Done()
				return
			}
			_, _ = w.Write(reply.Body.Next(part))
			_ = http.NewResponseController(w).Flush()
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func TestSlowRepliesAreNotCut(t *testing.T) {
	serveS3(t, dribble(10))
	const body = "a body that takes its time"
	wantErr(t, open(t, "s3://lake").Create(t.Context(), "k", []byte(body)), nil)
	wantObject(t, impatient(t, "s3://lake"), "k", body)
	wantNames(t, impatient(t, "s3://lake"), "", "", "k")
}

func TestStalledDownloadIsCut(t *testing.T) {
	serveS3(t, dribble(2))
	wantErr(t, open(t, "s3://lake").Create(t.Context(), "k", make([]byte, 100)), nil)
	if _, err := impatient(t, "s3://lake").Get(t.Context(), "k"); err == nil || !strings.Contains(err.Error(), "no answer") {
		t.Errorf("got %v", err)
	}
}

// A link takes an upload at one KiB a second until it has taken enough, and then
// answers or falls silent.
type link struct{ enough int64 }

func (l link) Do(r *http.Request) (*http.Response, error) {
	for taken := int64(0); taken < r.ContentLength; taken += 1 << 10 {
		if taken >= l.enough {
			<-r.Context().Done()
		}
		if err := retry.Sleep(r.Context(), time.Second); err != nil {
			return nil, err
		}
		_, _ = io.CopyN(io.Discard, r.Body, 1<<10)
	}
	return &http.Response{Body: http.NoBody}, nil
}

func TestUploadIsCutBySilenceAndNotBySlowness(t *testing.T) {
	const size = 8 << 20
	upload := func(l link) (time.Duration, error) {
		began, w := time.Now(), watch{silence: inService.silence}
		err := w.run(context.Background(), func(ctx context.Context) error {
			r := httptest.NewRequestWithContext(ctx, http.MethodPut, "/", bytes.NewReader(make([]byte, size)))
			reply, err := watchedClient{next: l}.Do(r)
			if err != nil {
				return err
			}
			return reply.Body.Close()
		})
		return time.Since(began), err
	}
	synctest.Test(t, func(t *testing.T) {
		if took, err := upload(link{enough: size}); err != nil {
			t.Errorf("a slow upload failed after %v: %v", took, err)
		}
		if took, err := upload(link{enough: 4 << 10}); err == nil || took > 20*time.Second {
			t.Errorf("a stalled upload ended after %v with %v", took, err)
		}
	})
}

func TestRetriedCreateDoesNotClaimAnotherWritersObject(t *testing.T) {
	serveS3(t, once(http.MethodPut, func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		theirs := r.Clone(r.Context())
		theirs.Body = io.NopCloser(strings.NewReader("them"))
		sound.ServeHTTP(httptest.NewRecorder(), theirs)
		w.WriteHeader(http.StatusInternalServerError)
	}))
	wantErr(t, open(t, "s3://lake").Create(t.Context(), "k", []byte("ours")), fs.ErrExist)
}

func TestStoresWithoutConditionalWritesAreRefused(t *testing.T) {
	for _, meddle := range []meddler{
		refuse(http.StatusNotImplemented, "NotImplemented"),
		func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
			r.Header.Del("If-None-Match")
			sound.ServeHTTP(w, r)
		},
	} {
		serveS3(t, meddle)
		wantErr(t, Probe(t.Context(), open(t, "s3://lake")), fault.ErrRefused)
	}
}

func TestUploadsCarryNoOptionalChecksum(t *testing.T) {
	serveS3(t, func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		for name := range r.Header {
			if strings.Contains(name, "Checksum") {
				t.Errorf("the request has %s", name)
			}
		}
		sound.ServeHTTP(w, r)
	})
	wantErr(t, open(t, "s3://lake").Create(t.Context(), "k", []byte("body")), nil)
}

func TestFailuresSayWhatToDo(t *testing.T) {
	for _, c := range []struct {
		bucket     string
		meddle     meddler
		says, hint string
	}{
		{"nowhere", smallPages, "no bucket nowhere at ENDPOINT", "create the bucket"},
		{"lake", silence, "cannot reach S3 at ENDPOINT: no answer", "AWS_ENDPOINT_URL"},
		{"lake", func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }, "cannot reach S3 at ENDPOINT", "AWS_ENDPOINT_URL"},
		{"lake", refuse(http.StatusForbidden, "AccessDenied"), "AccessDenied", "s3:GetObject"},
		{"lake", refuse(http.StatusMovedPermanently, "PermanentRedirect"), "301", "AWS_REGION"},
		{"lake", refuse(http.StatusNotFound, "NotS3"), "ENDPOINT answered", ""},
	} {
		t.Run(c.says, func(t *testing.T) {
			serveS3(t, c.meddle)
			_, err := impatient(t, "s3://"+c.bucket).Get(t.Context(), "k")
			says := strings.ReplaceAll(c.says, "ENDPOINT", os.Getenv("AWS_ENDPOINT_URL"))
			if err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(fault.Hint(err), c.hint) {
				t.Errorf("got %v with hint %q", err, fault.Hint(err))
			}
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.Canceled) {
				t.Errorf("%v passes for a missing object or an interrupt", err)
			}
		})
	}
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	serveS3(t, smallPages)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	if _, err := Open(t.Context(), "s3://lake"); !strings.Contains(fault.Hint(err), "AWS_ACCESS_KEY_ID") {
		t.Errorf("got %v", err)
	}
}
