package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func (b *bucket) Get(ctx context.Context, key string) (body []byte, err error) {
	var size int64
	err = b.read(ctx, key, func(ctx context.Context, client *s3.Client) error {
		out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.object(key)})
		if err != nil {
			return err
		}
		defer out.Body.Close()
		if size = aws.ToInt64(out.ContentLength); size <= MaxWhole {
			body, err = readAll(io.LimitReader(out.Body, MaxWhole+1), size)
		}
		return err
	})
	if max(size, int64(len(body))) > MaxWhole {
		return nil, tooLarge(b.URL(key))
	}
	return body, err
}

func (b *bucket) GetRange(ctx context.Context, key string, offset, size int64) (body []byte, err error) {
	err = b.read(ctx, key, func(ctx context.Context, client *s3.Client) (err error) {
		body, err = b.getRange(ctx, client, key, offset, size)
		return err
	})
	return body, err
}

// getRange fails where the reply is not all that was asked for, lest a fault of
// the network or the store pass for a damaged file.
func (b *bucket) getRange(ctx context.Context, client *s3.Client, key string, offset, size int64) ([]byte, error) {
	span := fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)
	out, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: b.object(key), Range: &span})
	if replyIn(err).status == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer out.Body.Close()
	if out.ContentRange == nil { // the store ignores Range, and is sending everything
		if _, err := io.CopyN(io.Discard, out.Body, offset); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		return readAll(io.LimitReader(out.Body, size), min(size, aws.ToInt64(out.ContentLength)))
	}
	var first, last, total int64
	if n, _ := fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &total); n == 2 {
		total = last + 1 // it is "*"
	}
	want := min(size, total-offset)
	body, err := readAll(io.LimitReader(out.Body, want), want)
	if err == nil && (total == 0 || first != offset || int64(len(body)) != want) {
		return nil, fmt.Errorf("asked for %s, it sent %d bytes as %q", span, len(body), *out.ContentRange)
	}
	return body, err
}

func readAll(r io.Reader, likely int64) ([]byte, error) {
	var body bytes.Buffer
	body.Grow(int(min(max(likely, 0), 64<<20)) + bytes.MinRead)
	_, err := body.ReadFrom(r)
	return body.Bytes(), err
}

func (b *bucket) Stat(ctx context.Context, key string) (Object, error) {
	var out *s3.HeadObjectOutput
	err := b.read(ctx, key, func(ctx context.Context, client *s3.Client) (err error) {
		out, err = client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: b.object(key)})
		// A reply to HEAD has no body, in which to say what is wrong.
		if status := replyIn(err).status; status != 0 && status != http.StatusNotFound {
			if _, why := b.getRange(ctx, client, key, 0, 1); replyIn(why).status == status && replyIn(why).code != codeCold {
				return why
			}
		}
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

// read sends a request for an object. S3 denies a missing object, as it would a
// forbidden one, to whoever may not list the whole bucket. Only a listing tells
// the two apart.
func (b *bucket) read(ctx context.Context, key string, send request) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	err := b.do(ctx, reading, key, send)
	if denied, ok := errors.AsType[*deniedError](err); !ok || strings.HasPrefix(denied.action, "kms:") {
		return err
	}
	object := *b.object(key)
	for page, listErr := range b.pages(ctx, key, s3.ListObjectsV2Input{Prefix: &object}) {
		switch {
		case errors.Is(listErr, fs.ErrPermission):
			return fmt.Errorf("%s is missing or lacks %s, and there is no telling which: %w", b.URL(key), reading.action, listErr)
		case listErr != nil:
			return listErr
		case slices.ContainsFunc(page.Contents, func(o types.Object) bool { return aws.ToString(o.Key) == object }):
			return err
		}
	}
	return fmt.Errorf("reading %s: %w", b.URL(key), fs.ErrNotExist)
}
