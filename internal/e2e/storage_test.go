package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/reprise-stream/reprise/internal/testenv"
)

const (
	archiveRun = "archive run --archive $ARCHIVE --topic $SOURCE"
	compactAll = "archive compact --archive $ARCHIVE --grace 0"
	pruneAll   = "archive prune --archive $ARCHIVE --grace 0 --older-than 1h"
)

// leaveWorkForEveryCommand archives two old records in a file each, and not a third.
func (w *world) leaveWorkForEveryCommand() {
	w.t.Helper()
	w.createTopics(1)
	for i := range 3 {
		w.kafka.produce(w.source, numbered(i, i+1, 1)...)
		if i < 2 {
			w.archiveSource()
		}
	}
}

// objects returns the keys of all that the archive's prefix holds.
func (w *world) objects() (keys []string) {
	w.t.Helper()
	page, err := w.s3.Client().ListObjectsV2(w.t.Context(), &s3.ListObjectsV2Input{Bucket: new(testenv.Bucket), Prefix: new(w.prefix + "/")})
	must(w.t, err)
	for _, object := range page.Contents {
		keys = append(keys, *object.Key)
	}
	return keys
}

func TestEverythingIsEncryptedAndOnlyDataChangesClass(t *testing.T) {
	const class = "REDUCED_REDUNDANCY" // the one other class that MinIO has
	w := newWorld(t)
	w.seedOrders(1000)
	w.interceptS3(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && r.Header.Get("X-Amz-Server-Side-Encryption-Bucket-Key-Enabled") != "true" {
			t.Errorf("%s is written without a bucket key", r.URL.Path)
		}
		return false
	})
	w.env["REPRISE_SSE_KMS_KEY"] = testenv.KMSKey
	w.run(archiveRun + " --storage-class deep_archive").wantExit(2).wantMention("GLACIER_IR")
	w.run(archiveRun + " --sse-bucket-key --storage-class " + class).wantExit(0)

	keys := w.objects()
	for _, key := range keys {
		head, err := w.s3.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: new(testenv.Bucket), Key: &key})
		must(t, err)
		if kms := aws.ToString(head.SSEKMSKeyId); head.ServerSideEncryption != "aws:kms" || !strings.HasSuffix(kms, testenv.KMSKey) {
			t.Errorf("%s has the encryption %q and the key %q", key, head.ServerSideEncryption, kms)
		}
		if (head.StorageClass == class) != strings.Contains(key, "/data/") {
			t.Errorf("%s has the class %q", key, head.StorageClass)
		}
	}
	for _, dir := range []string{"/data/", "/_schemas/", "/_delta_log/"} {
		if !strings.Contains(strings.Join(keys, " "), dir) {
			t.Errorf("nothing was written under %s: %q", dir, keys)
		}
	}
	delete(w.env, "REPRISE_SSE_KMS_KEY")
	w.run(copyJob + " --archive $ARCHIVE --dry-run").wantDone(summary{DryRun: true, Published: 1000})
}

// breakConditions has the store answer a conditional write with a status, or ignore
// its condition if that is 200. It counts the other changes that are asked for.
func (w *world) breakConditions(status int) (changes *atomic.Int32) {
	changes = new(atomic.Int32)
	w.interceptS3(func(rw http.ResponseWriter, r *http.Request) bool {
		if (r.Method == http.MethodPut || r.Method == http.MethodDelete) && !strings.HasSuffix(r.URL.Path, "probe") {
			changes.Add(1)
		}
		if r.Header.Get("If-None-Match") == "" {
			return false
		}
		rw.WriteHeader(status)
		return true
	})
	return changes
}

func TestStoreWithoutConditionalWritesIsRefusedBeforeAnyChange(t *testing.T) {
	w := newWorld(t)
	w.leaveWorkForEveryCommand()
	for status, says := range map[int]string{http.StatusOK: "ignores", http.StatusNotImplemented: "rejects"} {
		changes := w.breakConditions(status)
		for _, command := range []string{archiveRun, compactAll, pruneAll + " --execute"} {
			w.run(command).wantExit(2).wantMention(says + " conditional writes")
		}
		if n := changes.Load(); n > 0 {
			t.Errorf("%d objects were written or deleted", n)
		}
		w.wantArchived(2)
	}
}

func TestArchiveAndReplayThroughConstantThrottling(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 2)
	sent := w.kafka.produce(w.source, numbered(0, 10, 2)...)
	var requests atomic.Int32
	w.interceptS3(func(rw http.ResponseWriter, _ *http.Request) bool {
		throttled := requests.Add(1)%3 == 0
		if throttled {
			rw.WriteHeader(http.StatusTooManyRequests)
		}
		return throttled
	})
	w.archiveSource()
	w.wantRestorable(2, sent)
}
