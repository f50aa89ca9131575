package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/reprise-stream/reprise/internal/fault"
)

// credentialsTimeout leaves time for a single sign-on or a credential process.
const credentialsTimeout = 10 * time.Second

// bucket is the store under a prefix of an S3 bucket.
type bucket struct {
	client       *s3.Client
	name, prefix string
	options      Options
	first, later limits
	answered     atomic.Bool // a request has got through, so the later limits apply
}

var bucketName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

// openS3 takes what follows "s3:". As in the AWS tools, it is not URL-encoded.
func openS3(ctx context.Context, location string, options Options) (Store, error) {
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, "//"), "/")
	prefix = strings.TrimRight(prefix, "/")
	if !bucketName.MatchString(name) {
		return nil, badURL("the archive's URL has no valid bucket name after s3://") // not repeated: it may hold a secret
	}
	if prefix != "" && (!fs.ValidPath(prefix) || prefix == ".") {
		return nil, badURL(`the archive's prefix %q has an empty, "." or ".." part`, prefix)
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fault.Refusedf("AWS configuration: %w", err)
	}
	if err := findCredentials(ctx, cfg); err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many stores mishandle the SDK's checksums, and an archive has its own.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		// The SDK would not retry a broken download.
		o.Retryer = aws.NopRetryer{}
	})
	// The SDK has by now given its HTTP client the settings that it wants.
	client = s3.New(client.Options(), func(o *s3.Options) { o.HTTPClient = watchedClient{next: o.HTTPClient} })
	return &bucket{client: client, name: name, prefix: prefix, options: options, first: firstContact, later: inService}, nil
}

func findCredentials(ctx context.Context, cfg aws.Config) error {
	bounded, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	_, err := cfg.Credentials.Retrieve(bounded)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.WithHint(fmt.Errorf("found no AWS credentials: %w", err),
		"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run with an IAM role")
}

func (b *bucket) URL(key string) string { return "s3://" + path.Join(b.name, b.prefix, key) }

func (b *bucket) object(key string) *string { return new(path.Join(b.prefix, key)) }

func (b *bucket) Get(ctx context.Context, key string) ([]byte, error) { return b.get(ctx, key, nil) }

func (b *bucket) GetRange(ctx context.Context, key string, offset, size int64) ([]byte, error) {
	body, err := b.get(ctx, key, new(fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)))
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil
	}
	return body, err
}

func (b *bucket) get(ctx context.Context, key string, span *string) ([]byte, error) {
	if err := CheckKey(key); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	err := b.do(ctx, "reading", key, func(ctx context.Context) error {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.object(key), Range: span})
		if err != nil {
			return err
		}
		defer func() { _ = out.Body.Close() }()
		size := max(0, aws.ToInt64(out.ContentLength))
		body.Reset()
		body.Grow(int(min(size, 64<<20)) + bytes.MinRead)
		_, err = io.Copy(&body, out.Body)
		return err
	})
	return body.Bytes(), err
}

func (b *bucket) Create(ctx context.Context, key string, body []byte) error {
	err := b.put(ctx, key, body, new("*"))
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// An earlier attempt, ours or a proxy's, may have succeeded and lost only its reply.
	stored, getErr := b.Get(ctx, key)
	if getErr != nil || bytes.Equal(stored, body) {
		return getErr
	}
	return err
}

func (b *bucket) Put(ctx context.Context, key string, body []byte) error {
	return b.put(ctx, key, body, nil)
}

func (b *bucket) put(ctx context.Context, key string, body []byte, ifNoneMatch *string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	return b.do(ctx, "writing", key, func(ctx context.Context) error {
		in := &s3.PutObjectInput{Bucket: &b.name, Key: b.object(key), Body: bytes.NewReader(body), IfNoneMatch: ifNoneMatch}
		b.options.apply(key, in)
		_, err := b.client.PutObject(ctx, in)
		return err
	})
}

func (b *bucket) Stat(ctx context.Context, key string) (Object, error) {
	if err := CheckKey(key); err != nil {
		return Object{}, err
	}
	var out *s3.HeadObjectOutput
	err := b.do(ctx, "reading", key, func(ctx context.Context) (err error) {
		out, err = b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: b.object(key)})
		return err
	})
	if err != nil {
		return Object{}, err
	}
	archived := out.ArchiveStatus != "" || needsRestore(string(out.StorageClass))
	restore := aws.ToString(out.Restore)
	return Object{
		Key: key, Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified),
		Cold:      archived && !strings.Contains(restore, `ongoing-request="false"`),
		Restoring: strings.Contains(restore, `ongoing-request="true"`),
	}, nil
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	err := b.do(ctx, "deleting", key, func(ctx context.Context) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.object(key)})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
