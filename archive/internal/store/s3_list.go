package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func (b *bucket) List(ctx context.Context, dir, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		prefix := b.under(dir)
		in := s3.ListObjectsV2Input{Delimiter: new("/")}
		if after != "" && !b.noStartAfter.Load() {
			in.StartAfter = new(prefix + after)
		}
		dirs := map[string]bool{} // some stores repeat one on the next page
		for page, err := range b.pages(ctx, dir, in) {
			if err != nil {
				yield("", err)
				return
			}
			for _, name := range namesIn(page, prefix) {
				if name > after && !dirs[name] && !yield(name, nil) {
					return
				}
				if strings.HasSuffix(name, "/") {
					dirs[name] = true
				}
			}
		}
	}
}

func namesIn(page *s3.ListObjectsV2Output, prefix string) []string {
	var names []string
	for _, object := range page.Contents {
		names = append(names, strings.TrimPrefix(aws.ToString(object.Key), prefix))
	}
	for _, common := range page.CommonPrefixes {
		names = append(names, strings.TrimPrefix(aws.ToString(common.Prefix), prefix))
	}
	return names
}

func (b *bucket) Walk(ctx context.Context, dir string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		root := b.under("")
		for page, err := range b.pages(ctx, dir, s3.ListObjectsV2Input{}) {
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, listed := range page.Contents {
				object := Object{
					Key:  strings.TrimPrefix(aws.ToString(listed.Key), root),
					Size: aws.ToInt64(listed.Size), Modified: aws.ToTime(listed.LastModified),
					// A listing does not say which of Intelligent-Tiering's tiers an object is in.
					Cold: needsRestore(string(listed.StorageClass)) || listed.StorageClass == types.ObjectStorageClassIntelligentTiering,
				}
				if CheckKey(object.Key) == nil && !yield(object, nil) {
					return
				}
			}
		}
	}
}

// under returns what the names of the objects under dir start with.
func (b *bucket) under(dir string) string { return strings.TrimPrefix(*b.object(dir)+"/", "/") }

// pages yields the pages of a listing of dir, or of in.Prefix if that is set. Any
// of them may be short, or empty.
func (b *bucket) pages(ctx context.Context, dir string, in s3.ListObjectsV2Input) iter.Seq2[*s3.ListObjectsV2Output, error] {
	in.Bucket, in.Prefix = &b.name, cmp.Or(in.Prefix, new(b.under(dir)))
	return func(yield func(*s3.ListObjectsV2Output, error) bool) {
		for in := in; ; {
			page, err := b.page(ctx, dir, in)
			if !yield(page, err) || err != nil || !aws.ToBool(page.IsTruncated) {
				return
			}
			in.StartAfter, in.ContinuationToken = nil, page.NextContinuationToken
		}
	}
}

func (b *bucket) page(ctx context.Context, dir string, in s3.ListObjectsV2Input) (page *s3.ListObjectsV2Output, err error) {
	if err := checkDir(dir); err != nil {
		return nil, err
	}
	err = b.do(ctx, listing, dir, func(ctx context.Context, client *s3.Client) (err error) {
		page, err = client.ListObjectsV2(ctx, &in)
		return err
	})
	if in.StartAfter != nil && errors.Is(err, errors.ErrUnsupported) {
		b.noStartAfter.Store(true) // it only saves time: List filters the names itself
		in.StartAfter = nil
		return b.page(ctx, dir, in)
	}
	if err != nil {
		return nil, err
	}
	if next := aws.ToString(page.NextContinuationToken); aws.ToBool(page.IsTruncated) && (next == "" || next == aws.ToString(in.ContinuationToken)) {
		return nil, fmt.Errorf("listing %s: the store cut the list short and gave no way to go on", b.URL(dir))
	}
	return page, nil
}
