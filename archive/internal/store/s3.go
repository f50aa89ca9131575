package store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// bucket is the store under a prefix of an S3 bucket.
type bucket struct {
	name, prefix string
	options      Options
	connector    connector
	pace         pace
	first, later limits

	answered     atomic.Bool // a request has got through, so the later limits apply
	noStartAfter atomic.Bool // listings cannot start in the middle
}

var bucketName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*$`)

// openS3 takes what follows "s3:". As in the AWS tools, it is not URL-encoded.
func openS3(ctx context.Context, location string, options Options) (Store, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, "//"), "/")
	prefix = strings.TrimRight(prefix, "/")
	// Neither part is repeated: a secret put there by mistake may hold a slash.
	if !bucketName.MatchString(name) {
		return nil, badURL("the archive's URL has no valid bucket name after s3://")
	}
	if prefix != "" && (!fs.ValidPath(prefix) || prefix == ".") {
		return nil, badURL(`the archive's prefix has an empty, "." or ".." part`)
	}
	if signedQuery.MatchString(prefix) {
		return nil, badURL("the archive's URL cannot be a signed one")
	}
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	b := &bucket{name: name, prefix: prefix, options: options, first: firstContact, later: inService}
	b.noStartAfter.Store(b.isDirectory())
	if err := b.connector.connect(ctx, nil, ""); err != nil {
		return nil, err
	}
	return b, nil
}

// isDirectory reports whether this is a directory bucket, of S3 Express.
func (b *bucket) isDirectory() bool { return strings.HasSuffix(b.name, "--x-s3") }

func (b *bucket) URL(key string) string { return "s3://" + path.Join(b.name, b.prefix, key) }

func (b *bucket) object(key string) *string { return new(path.Join(b.prefix, key)) }

func (b *bucket) Create(ctx context.Context, key string, body []byte) error {
	err := b.put(ctx, key, body, new("*"))
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// An earlier attempt, ours or a proxy's, may have succeeded and lost only its reply.
	stored, getErr := b.Get(ctx, key)
	switch {
	case errors.Is(getErr, fs.ErrNotExist):
		return fmt.Errorf("writing %s: %w: the store says both that it exists and that it does not", b.URL(key), errors.ErrUnsupported)
	case errors.Is(getErr, ErrCold): // far too old to be ours
		return err
	case getErr != nil || bytes.Equal(stored, body):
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
	in := s3.PutObjectInput{Bucket: &b.name, Key: b.object(key), IfNoneMatch: ifNoneMatch}
	b.options.apply(key, &in)
	// Over HTTPS the body is not signed, so only a checksum lets the store notice
	// damage on the way. Object Lock demands one too. MD5 is the one that all stores
	// know, but for directory buckets.
	if b.isDirectory() {
		in.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	} else {
		sum := md5.Sum(body)
		in.ContentMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
	}
	return b.do(ctx, writing, key, func(ctx context.Context, client *s3.Client) error {
		in.Body = bytes.NewReader(body)
		_, err := client.PutObject(ctx, &in)
		return err
	})
}

// Delete does not use DeleteObjects, whose checksum some stores reject.
func (b *bucket) Delete(ctx context.Context, key string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	err := b.do(ctx, deleting, key, func(ctx context.Context, client *s3.Client) error {
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.object(key)})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
