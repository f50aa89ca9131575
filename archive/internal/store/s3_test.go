package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reprise-stream/reprise/internal/retry"
)

func TestPassingFailuresAreRetried(t *testing.T) {
	for name, meddle := range map[string]meddler{
		"conflict":  once(http.MethodPut, refuse(http.StatusConflict, "ConditionalRequestConflict")),
		"throttled": once(http.MethodPut, refuse(http.StatusServiceUnavailable, "SlowDown")),
		"too many":  once(http.MethodPut, refuse(http.StatusTooManyRequests, "")),
		"upload garbled": once(http.MethodPut, func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
			r.Body = io.NopCloser(strings.NewReader("b0dy"))
			sound.ServeHTTP(w, r)
		}),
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
		theirs.Header.Del("Content-Md5")
		theirs.Body = io.NopCloser(strings.NewReader("them"))
		sound.ServeHTTP(httptest.NewRecorder(), theirs)
		w.WriteHeader(http.StatusInternalServerError)
	}))
	wantErr(t, open(t, "s3://lake").Create(t.Context(), "k", []byte("ours")), fs.ErrExist)
}

func TestThrottlingOutlastsThePatienceForOutages(t *testing.T) {
	var refusals atomic.Int32
	serveS3(t, when(func(*http.Request) bool { return refusals.Add(1) <= 3 }, refuse(http.StatusServiceUnavailable, "SlowDown")))
	s := impatient(t, "s3://lake")
	s.(*bucket).first.throttled = time.Minute
	wantErr(t, s.Create(t.Context(), "k", []byte("body")), nil)
}

func TestLastingThrottlingIsLoggedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		b := &bucket{name: "lake", options: Options{Log: slog.New(slog.NewTextHandler(&log, nil))}}
		r := retrier{bucket: b, began: time.Now(), limit: inService, throttling: retry.Backoff{Patience: inService.throttled}}
		for warnings, until := range []time.Duration{time.Second, 50 * time.Second, 100 * time.Second} {
			for time.Since(r.began) < until {
				r.again(t.Context(), failure{sent: time.Now(), reply: reply{status: http.StatusTooManyRequests}})
			}
			if strings.Count(log.String(), "throttling") != warnings {
				t.Errorf("after %v, want %d warnings:\n%s", until, warnings, &log)
			}
		}
	})
}

func TestRetryAfterHoldsBackEveryRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, asked := range []func() string{
			func() string { return "7" },
			func() string { return time.Now().Add(7 * time.Second).UTC().Format(http.TimeFormat) },
		} {
			b, began := new(bucket), time.Now()
			r := retrier{bucket: b, limit: inService}
			r.again(t.Context(), failure{sent: began, reply: reply{status: http.StatusTooManyRequests, header: http.Header{"Retry-After": {asked()}}}})
			wantErr(t, b.pace.wait(t.Context()), nil)
			if waited := time.Since(began); waited != 7*time.Second {
				t.Errorf("another request waited for %v", waited)
			}
			if b.pace.gap == 0 {
				t.Error("later requests are not spaced out")
			}
			for range 10 {
				b.pace.succeeded()
			}
			if b.pace.gap != 0 {
				t.Errorf("after ten successes, requests are still %v apart", b.pace.gap)
			}
		}
	})
}
