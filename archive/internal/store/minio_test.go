//go:build integration

package store

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/reprise-stream/reprise/internal/testenv"
)

func TestConformanceOnMinIO(t *testing.T) {
	server := testenv.MinIO(t)
	use(t, server)
	client, prefixes := server.Client(), 0
	in := func(bucket string, options Options) func(*testing.T) Store {
		return func(t *testing.T) Store {
			prefixes++
			s, err := options.Open(t.Context(), fmt.Sprintf("s3://%s/a prefix/%d", bucket, prefixes))
			wantErr(t, err, nil)
			return s
		}
	}
	conform(t, "plain", in(testenv.Bucket, Options{}))

	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("locked"), ObjectLockEnabledForBucket: new(true)})
	wantErr(t, err, nil)
	_, err = client.PutObjectLockConfiguration(t.Context(), &s3.PutObjectLockConfigurationInput{
		Bucket: new("locked"),
		ObjectLockConfiguration: &types.ObjectLockConfiguration{
			ObjectLockEnabled: types.ObjectLockEnabledEnabled,
			Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeCompliance, Days: new(int32(1))}},
		},
	})
	wantErr(t, err, nil)
	conform(t, "locked and encrypted", in("locked", Options{KMSKey: testenv.KMSKey}))

	t.Run("what it does not have", func(t *testing.T) {
		err := put(t, in(testenv.Bucket, Options{Class: "STANDARD_IA", Classed: func(string) bool { return true }})(t))
		wantSaid(t, err, "InvalidStorageClass", "--storage-class")
		wantSaid(t, Probe(t.Context(), in(testenv.Bucket, Options{KMSKey: "another"})(t)), "that the key exists")
	})
	t.Run("more than a page", func(t *testing.T) {
		s, keys := in(testenv.Bucket, Options{})(t), make([]string, 1010)
		for i := range keys {
			keys[i] = fmt.Sprintf("%04d", i)
			wantErr(t, s.Create(t.Context(), keys[i], []byte("x")), nil)
		}
		wantNames(t, s, "", keys[4], keys[5:]...)
		wantWalk(t, s, "", keys...)
	})
}
