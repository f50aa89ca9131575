package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
)

func get(t *testing.T, s Store) error {
	_, err := s.Get(t.Context(), "k")
	return err
}

func stat(t *testing.T, s Store) error {
	_, err := s.Stat(t.Context(), "k")
	return err
}

func list(t *testing.T, s Store) error {
	for _, err := range s.List(t.Context(), "", "") {
		if err != nil {
			return err
		}
	}
	return nil
}

func put(t *testing.T, s Store) error    { return s.Put(t.Context(), "k", []byte("body")) }
func remove(t *testing.T, s Store) error { return s.Delete(t.Context(), "k") }

func TestFailuresSayWhatToDo(t *testing.T) {
	for _, c := range []struct {
		bucket     string
		meddle     meddler
		says, hint string
	}{
		{"nowhere", pass, "no bucket nowhere at ENDPOINT", "create the bucket"},
		{"lake", silence, "cannot reach S3 at ENDPOINT: no answer", "AWS_ENDPOINT_URL"},
		{"lake", func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }, "cannot reach S3 at ENDPOINT", "AWS_ENDPOINT_URL"},
		{"lake", refuse(http.StatusForbidden, "InvalidAccessKeyId"), "does not accept the AWS credentials", "AWS_ACCESS_KEY_ID"},
		{"lake", refuse(http.StatusForbidden, codeCold), "cold storage", "restore"},
		{"lake", refuse(http.StatusServiceUnavailable, "SlowDown"), "503 SlowDown", "less traffic"},
		{"lake", refuse(http.StatusMovedPermanently, "PermanentRedirect"), "301", "AWS_REGION"},
		{"lake", refuse(http.StatusNotFound, "NotS3"), "ENDPOINT answered", ""},
	} {
		t.Run(c.says, func(t *testing.T) {
			server := serveS3(t, c.meddle)
			err := get(t, impatient(t, "s3://"+c.bucket))
			wantSaid(t, err, strings.ReplaceAll(c.says, "ENDPOINT", server.Endpoint), c.hint)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.Canceled) {
				t.Errorf("%v passes for a missing object or an interrupt", err)
			}
		})
	}
}

func TestUnknownAuthorityIsNamed(t *testing.T) {
	serveTLS(t, pass)
	t.Setenv("AWS_CA_BUNDLE", "")
	wantSaid(t, get(t, open(t, "s3://lake")), "cannot trust", "AWS_CA_BUNDLE")
}

func TestMissingCredentialsAreNamed(t *testing.T) {
	serveS3(t, pass)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	_, err := Options{}.Open(t.Context(), "s3://lake")
	wantSaid(t, err, "AWS_ACCESS_KEY_ID")
}

func TestDenialNamesThePermission(t *testing.T) {
	const objects, key = " on arn:aws:s3:::lake/kafka/*", "arn:aws:kms:us-east-1:111122223333:key/1234"
	deny := refuse(http.StatusForbidden, "AccessDenied")
	denyKMS := func(action string) meddler {
		return refuse(http.StatusForbidden, "AccessDenied", "User: someone is not authorized to perform: "+action+" on resource: "+key+" because no policy allows it")
	}
	for _, c := range []struct {
		do     func(*testing.T, Store) error
		meddle meddler
		needs  string
	}{
		{get, when(isRead, deny), "s3:GetObject" + objects},
		{stat, when(isRead, deny), "s3:GetObject" + objects},
		{put, deny, "s3:PutObject" + objects},
		{remove, deny, "s3:DeleteObject" + objects},
		{list, deny, "s3:ListBucket on arn:aws:s3:::lake "},
		{get, deny, "s3:ListBucket on arn:aws:s3:::lake "}, // for all that it knows, the key is missing
		{get, denyKMS("kms:Decrypt"), "kms:Decrypt on " + key},
		{stat, denyKMS("kms:Decrypt"), "kms:Decrypt on " + key},
		{put, denyKMS("kms:GenerateDataKey"), "kms:GenerateDataKey on " + key},
		{put, refuse(http.StatusBadRequest, "KMS.AccessDeniedException"), "kms:GenerateDataKey on the bucket's KMS key"},
	} {
		var stored atomic.Bool
		serveS3(t, when(func(*http.Request) bool { return stored.Swap(true) }, c.meddle))
		s := open(t, "s3://lake/kafka")
		wantErr(t, put(t, s), nil)
		err := c.do(t, s)
		wantErr(t, err, fs.ErrPermission)
		wantSaid(t, err, "it takes "+c.needs, "IAM policy")
	}
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	const secret = "hush/hush+hush"
	echo := func(w http.ResponseWriter, r *http.Request, sound http.Handler) {
		refuse(http.StatusBadRequest, "Echo", fmt.Sprint(r.Header, r.URL, " see https://elsewhere/k?X-Amz-Signature=hush"))(w, r, sound)
	}
	for name, c := range map[string]struct {
		location string
		env      map[string]string
	}{
		"echoed request":       {"s3://lake", map[string]string{"AWS_ACCESS_KEY_ID": "AKIAhushhush", "AWS_SESSION_TOKEN": secret}},
		"password in endpoint": {"s3://lake", map[string]string{"AWS_ENDPOINT_URL": "http://user:hush@HOST"}},
		"malformed endpoint":   {"s3://lake", map[string]string{"AWS_ENDPOINT_URL": "http://user:" + secret + "@HOST"}},
		"signed endpoint":      {"s3://lake", map[string]string{"AWS_ENDPOINT_URL": "http://HOST/?X-Amz-Signature=hush"}},
		"key in location":      {location: "s3://key:" + secret + "@lake/kafka"},
		"signed location":      {location: "s3://lake/kafka?X-Amz-Signature=hush"},
		"presigned location":   {location: "https://HOST/lake/kafka?X-Amz-Signature=hush"},
		"password in file URL": {location: "file://user:hush@HOST/lake"},
		"credential process": {"s3://lake", map[string]string{
			"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "",
			"AWS_CONFIG_FILE": tempFile(t, "[default]\ncredential_process = echo SecretAccessKey hush"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			host := strings.TrimPrefix(serveS3(t, echo).Endpoint, "http://")
			for name, value := range c.env {
				t.Setenv(name, strings.ReplaceAll(value, "HOST", host))
			}
			s, err := Options{}.Open(t.Context(), strings.ReplaceAll(c.location, "HOST", host))
			if err == nil {
				s.(*bucket).first.patience = 0
				err = get(t, s)
			}
			if err == nil || strings.Contains(err.Error()+fault.Hint(err), "hush") {
				t.Errorf("got %v with hint %q", err, fault.Hint(err))
			}
		})
	}
}
