package store

import (
	"net/http"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/testenv"
)

func TestImpossibleOptionsAreRefused(t *testing.T) {
	serveS3(t, pass)
	for says, options := range map[string]Options{
		"no kind of server-side encryption": {Encryption: "rot13"},
		"takes no KMS key":                  {Encryption: "AES256", KMSKey: "alias/lake"},
		"takes no bucket key":               {Encryption: "aws:kms:dsse", BucketKey: true},
		"class GLACIER cannot":              {Class: "glacier"},
		"class DEEP_ARCHIVE cannot":         {Class: "DEEP_ARCHIVE"},
	} {
		_, err := options.Open(t.Context(), "s3://lake")
		wantErr(t, err, fault.ErrRefused)
		wantSaid(t, err, says)
	}
	_, err := Options{Class: "STANDARD_IA"}.Open(t.Context(), t.TempDir())
	wantErr(t, err, fault.ErrRefused)
}

// A wire notes where a request would go, and sends nothing.
type wire struct{ url string }

func (w *wire) Do(r *http.Request) (*http.Response, error) {
	w.url = r.URL.Host + r.URL.Path
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}

func TestAddressing(t *testing.T) {
	use(t, testenv.S3{})
	for _, c := range []struct{ endpoint, addressing, want string }{
		{"", "", "lake.s3.us-east-1.amazonaws.com/k"},
		{"", "path", "s3.us-east-1.amazonaws.com/lake/k"},
		{"https://store.invalid", "", "store.invalid/lake/k"},
		{"https://store.invalid", "virtual", "lake.store.invalid/k"},
	} {
		t.Setenv("AWS_ENDPOINT_URL", c.endpoint)
		t.Setenv(addressingVariable, c.addressing)
		s, w := open(t, "s3://lake"), new(wire)
		conn := s.(*bucket).connector.current.Load()
		conn.client = s3.New(conn.client.Options(), func(o *s3.Options) { o.HTTPClient = w })
		if err := remove(t, s); err != nil || w.url != c.want {
			t.Errorf("%+v: got %s, %v", c, w.url, err)
		}
	}
	t.Setenv(addressingVariable, "both")
	_, err := Options{}.Open(t.Context(), "s3://lake")
	wantErr(t, err, fault.ErrRefused)
}
