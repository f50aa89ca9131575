package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reprise-stream/reprise/internal/fault"
)

// quirky has at once all the habits of stores that an archive can live with.
func quirky() meddler {
	all := meddler(smallPages)
	for _, quirk := range []meddler{noNewChecksums, locked, emptyFirstPage, noStartAfter, noRanges, hidesWhatIsMissing} {
		all = chain(quirk, all)
	}
	return all
}

var (
	noNewChecksums = when(func(r *http.Request) bool {
		for name := range r.Header {
			if strings.Contains(name, "Checksum") || name == "X-Amz-Trailer" {
				return true
			}
		}
		return strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING")
	}, refuse(http.StatusBadRequest, "XAmzContentSHA256Mismatch"))

	locked = when(func(r *http.Request) bool { return isWrite(r) && r.Header.Get("Content-Md5") == "" },
		refuse(http.StatusBadRequest, "InvalidRequest", "Content-MD5 is required for Put Object requests with Object Lock parameters"))

	noStartAfter = when(func(r *http.Request) bool { return r.URL.Query().Has("start-after") }, refuse(http.StatusNotImplemented, "NotImplemented"))
)

func emptyFirstPage(w http.ResponseWriter, r *http.Request, sound http.Handler) {
	const token = "after-the-empty-page"
	switch query := r.URL.Query(); {
	case isListing(r) && !query.Has("continuation-token"):
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken></ListBucketResult>", token)
		return
	case query.Get("continuation-token") == token:
		query.Del("continuation-token")
		r.URL.RawQuery = query.Encode()
	}
	sound.ServeHTTP(w, r)
}

func noRanges(w http.ResponseWriter, r *http.Request, sound http.Handler) {
	r.Header.Del("Range")
	sound.ServeHTTP(w, r)
}

// hidesWhatIsMissing is S3 to those who may list only a part of a bucket.
func hidesWhatIsMissing(w http.ResponseWriter, r *http.Request, sound http.Handler) {
	when(func(r *http.Request) bool {
		if !isRead(r) {
			return false
		}
		trial := httptest.NewRecorder()
		sound.ServeHTTP(trial, r)
		return trial.Code == http.StatusNotFound
	}, refuse(http.StatusForbidden, "AccessDenied"))(w, r, sound)
}

func TestChecksumsThatTheSDKWouldSendAreLeftOut(t *testing.T) {
	serveTLS(t, noNewChecksums)
	t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
	wantErr(t, open(t, "s3://lake").Create(t.Context(), "k", []byte("body")), nil)

	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithRegion("us-east-1"), config.WithRetryMaxAttempts(1))
	wantErr(t, err, nil)
	_, err = s3.NewFromConfig(cfg).PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("lake"), Key: new("k"), Body: strings.NewReader("body")})
	wantSaid(t, err, "XAmzContentSHA256Mismatch")
}

func TestStoresWithoutConditionalWritesAreRefused(t *testing.T) {
	conditional := func(r *http.Request) bool { return r.Header.Get("If-None-Match") != "" }
	for _, c := range []struct {
		says   string
		meddle meddler
	}{
		{"rejects conditional writes", when(conditional, refuse(http.StatusNotImplemented, "NotImplemented"))},
		{"rejects conditional writes", when(conditional, refuse(http.StatusBadRequest, "InvalidArgument"))},
		{"rejects conditional writes", when(conditional, refuse(http.StatusPreconditionFailed, "PreconditionFailed"))},
		{"ignores conditional writes", func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
			r.Header.Del("If-None-Match")
			sound.ServeHTTP(w, r)
		}},
		{"can use KMS", refuse(http.StatusNotImplemented, "NotImplemented", "KMS is not configured")},
	} {
		serveS3(t, c.meddle)
		err := Probe(t.Context(), open(t, "s3://lake"))
		wantErr(t, err, fault.ErrRefused)
		wantSaid(t, err, c.says)
	}
}

func TestProbePassesOnceItsObjectIsCold(t *testing.T) {
	serveS3(t, when(isRead, refuse(http.StatusForbidden, codeCold)))
	wantErr(t, Probe(t.Context(), open(t, "s3://lake")), nil)
}

func TestListingThatCannotGoOnFails(t *testing.T) {
	serveS3(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
	})
	wantSaid(t, list(t, open(t, "s3://lake")), "cut the list short")
}

func TestWrongRangeIsNotPassedOn(t *testing.T) {
	serveS3(t, once(http.MethodGet, func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		r.Header.Set("Range", "bytes=0-2")
		sound.ServeHTTP(w, r)
	}))
	s := open(t, "s3://lake")
	wantErr(t, s.Create(t.Context(), "k", []byte("0123456789")), nil)
	if got, err := s.GetRange(t.Context(), "k", 4, 3); err != nil || string(got) != "456" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBucketInAnotherRegionIsFollowed(t *testing.T) {
	serveS3(t, when(func(r *http.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") },
		withHeader("X-Amz-Bucket-Region", "eu-west-1", refuse(http.StatusMovedPermanently, "PermanentRedirect"))))
	wantErr(t, Probe(t.Context(), open(t, "s3://lake")), nil)
}

func TestWrongClockIsCorrected(t *testing.T) {
	theirs := time.Now().Add(time.Hour).UTC()
	serveS3(t, when(func(r *http.Request) bool {
		signed, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		r.Header.Del("X-Amz-Date") // the server behind goes by the true time
		return err != nil || theirs.Sub(signed).Abs() > 15*time.Minute
	}, withHeader("Date", theirs.Format(http.TimeFormat), refuse(http.StatusForbidden, codeSkewed))))
	wantErr(t, open(t, "s3://lake").Put(t.Context(), "k", nil), nil)
}

func TestExpiredCredentialsAreReadAgain(t *testing.T) {
	serveS3(t, when(func(r *http.Request) bool { return r.Header.Get("X-Amz-Security-Token") != "new" }, refuse(http.StatusBadRequest, "ExpiredToken")))
	const profile = "[default]\naws_access_key_id=test\naws_secret_access_key=test\naws_session_token="
	file := tempFile(t, profile+"old")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	s := open(t, "s3://lake")
	wantSaid(t, s.Put(t.Context(), "k", nil), "have expired")
	wantErr(t, os.WriteFile(file, []byte(profile+"new"), 0o600), nil)
	wantErr(t, s.Put(t.Context(), "k", nil), nil)
}

func TestColdObjectsAreKnownWithoutReadingThem(t *testing.T) {
	glacier := withHeader("X-Amz-Storage-Class", "GLACIER", pass)
	for name, c := range map[string]struct {
		meddle          meddler
		cold, restoring bool
	}{
		"instant":   {withHeader("X-Amz-Storage-Class", "GLACIER_IR", pass), false, false},
		"glacier":   {glacier, true, false},
		"tiered":    {withHeader("X-Amz-Archive-Status", "ARCHIVE_ACCESS", pass), true, false},
		"restoring": {withHeader("X-Amz-Restore", `ongoing-request="true"`, glacier), true, true},
		"restored":  {withHeader("X-Amz-Restore", `ongoing-request="false", expiry-date="Fri, 21 Dec 2040 00:00:00 GMT"`, glacier), false, false},
	} {
		serveS3(t, c.meddle)
		s := open(t, "s3://lake")
		wantErr(t, s.Put(t.Context(), "k", nil), nil)
		if got, err := s.Stat(t.Context(), "k"); err != nil || got.Cold != c.cold || got.Restoring != c.restoring {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
