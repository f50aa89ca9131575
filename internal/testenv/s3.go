package testenv

import (
	"context"
	"encoding/base64"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// Bucket exists in every store that this package starts.
const Bucket = "lake"

// KMSKey is the one key that MinIO can encrypt with.
const KMSKey = "lake-key"

const (
	accessKey = "reprise-test"
	secretKey = "reprise-test-secret"
	region    = "us-east-1"
)

// S3 is an object store, addressed in path style.
type S3 struct {
	Endpoint string // base URL
}

// Environ returns the variables that lead the standard AWS chain to this store
// and nowhere else.
func (s S3) Environ() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.Endpoint,
		"AWS_ACCESS_KEY_ID=" + accessKey,
		"AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_REGION=" + region,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Client returns a client for the store.
func (s S3) Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint:     &s.Endpoint,
		UsePathStyle:     true,
		Region:           region,
		Credentials:      credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
		RetryMaxAttempts: 1,
	})
}

func (s S3) createBucket(ctx context.Context) error {
	_, err := s.Client().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Bucket)})
	return err
}

func (s S3) hasBucket(ctx context.Context) error {
	_, err := s.Client().HeadBucket(ctx, &s3.HeadBucketInput{Bucket: new(Bucket)})
	return err
}

func fakeS3(t *testing.T) S3 {
	t.Helper()
	server := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
	t.Cleanup(server.Close)
	store := S3{Endpoint: server.URL}
	if err := store.createBucket(t.Context()); err != nil {
		t.Fatal(err)
	}
	return store
}

// MinIO starts a server for one test, from the directory that REPRISE_TEST_MINIO names.
func MinIO(t *testing.T) S3 {
	t.Helper()
	store, _ := MortalMinIO(t)
	return store
}

// MortalMinIO is MinIO for a test that kills the server.
func MortalMinIO(t *testing.T) (S3, *Server) {
	t.Helper()
	p, err := startMinIO(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	p.stopWith(t)
	store := S3{Endpoint: "http://" + p.addr}
	return store, &Server{process: p, ready: store.hasBucket}
}

func startMinIO(ctx context.Context) (*process, error) {
	home, err := installed("REPRISE_TEST_MINIO")
	if err != nil {
		return nil, err
	}
	p, err := newProcess(ctx, "minio")
	if err != nil {
		return nil, err
	}
	env := []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + p.dir,
		"MINIO_ROOT_USER=" + accessKey,
		"MINIO_ROOT_PASSWORD=" + secretKey,
		"MINIO_KMS_SECRET_KEY=" + KMSKey + ":" + base64.StdEncoding.EncodeToString(make([]byte, 32)),
		"MINIO_BROWSER=off", // the console would listen on every interface
		"MINIO_UPDATE=off",  // and this would call its makers
	}
	command := []string{filepath.Join(home, "bin", "minio"), "server", "--address", p.addr, filepath.Join(p.dir, "data")}
	if err := p.start(ctx, env, command, S3{Endpoint: "http://" + p.addr}.createBucket); err != nil {
		return nil, err
	}
	return p, nil
}
