package archive

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// A fenced world has its archive in the folder "lake" of a store, and around its table
// sound copies of a data file, which a path that got out could read or delete.
type fenced struct {
	*world
	outer store.Store
	file  *delta.Add
	ways  []string // from the table to those copies
}

func onDiskAndS3(t *testing.T, test func(fenced)) {
	for _, variable := range append(new(testenv.Env).S3(t).Environ(), "AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_PROFILE=", "AWS_ENDPOINT_URL_S3=") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	for name, root := range map[string]string{"disk": filepath.ToSlash(t.TempDir()), "S3": "s3://" + testenv.Bucket} {
		t.Run(name, func(t *testing.T) {
			w := fenced{world: newWorld(t, 1), outer: must(store.Options{}.Open(t.Context(), root))}
			w.dir = root + "/lake"
			for range 2 {
				w.fill(0, 5)
				w.run()
			}
			files := w.deltaLog().Files
			w.file = files[slices.Min(slices.Collect(maps.Keys(files)))]
			key := w.file.Path
			body := must(w.outer.Get(t.Context(), "lake/orders/1/"+key))
			for _, dir := range []string{"", "lake-old/orders/1/", "lake/", "lake/orders/1.old/"} {
				check(w.outer.Create(t.Context(), dir+key, body))
			}
			w.ways = []string{
				"../../../" + key, "data/../../../../" + key, "../../../lake-old/orders/1/" + key, "data/0/../../../1.old/" + key,
				`data/..\..\..\..\` + key, "data/%2e%2e/%2e%2e/%2e%2e/%2e%2e/" + key, "data/..%2F..%2F..%2F..%2F" + key,
				"/" + key, "data//" + key, root + "/" + key, "file://" + root + "/" + key,
			}
			before := w.outside()
			test(w)
			same(t, "what lies outside the table", w.outside(), before)
		})
	}
}

// outside returns the checksum of each object that is not the table's.
func (w fenced) outside() map[string]string {
	digests := map[string]string{}
	for object, err := range w.outer.Walk(w.Context(), "") {
		if check(err); !strings.HasPrefix(object.Key, "lake/orders/1/") {
			digests[object.Key] = store.Digest(must(w.outer.Get(w.Context(), object.Key)))
		}
	}
	return digests
}

// everything returns the error of each way to use a topic's table.
func (w fenced) everything(topic string) []error {
	ctx, a, scope, run := w.Context(), w.open(), Scope{Topics: []string{topic}}, w.options
	run.Topics = scope.Topics
	return []error{
		errorOf(a.Table(ctx, topic)),
		errorOf(a.List(ctx, topic)),
		errorOf(a.Run(ctx, run)),
		errorOf(a.Verify(ctx, VerifyOptions{Scope: scope})),
		errorOf(a.Compact(ctx, CompactOptions{Scope: scope, Grace: -1})),
		errorOf(a.Prune(ctx, PruneOptions{Scope: scope, Before: time.UnixMilli(epoch + 7000), Policy: "delete", Execute: true, Grace: -1})),
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestATopicCannotLeadOutsideTheArchive(t *testing.T) {
	onDiskAndS3(t, func(w fenced) {
		for _, name := range []string{"..", ".", "../lake-old/orders", "orders/1", "orders/..", `..\lake-old`, "%2e%2e", "/orders", "../*", w.dir} {
			for _, err := range w.everything(name) {
				wantError(w, err, fault.ErrRefused, "is not a")
			}
		}
	})
}

func TestAnAddedFileCannotLieOutsideItsTable(t *testing.T) {
	onDiskAndS3(t, func(w fenced) {
		inside := w.file.Path
		for _, way := range append(w.ways, "_delta_log/00000000000000000000.json") {
			moved := *w.file
			moved.Path = way
			w.commit(delta.Action{Remove: &delta.Remove{Path: inside}}, delta.Action{Add: &moved})
			lost := errorOf(w.open().Prune(w.Context(), PruneOptions{Scope: Scope{Topics: []string{topic}}, Lost: []string{way}, Execute: true}))
			for _, err := range append(w.everything(topic), lost) {
				wantError(w, err, fault.ErrHistory)
			}
			w.commit(delta.Action{Remove: &delta.Remove{Path: way}}, delta.Action{Add: w.file})
		}
		w.verify()
	})
}

func TestARemovedFileOutsideTheTableIsNeverDeleted(t *testing.T) {
	onDiskAndS3(t, func(w fenced) {
		for _, way := range append(w.ways, "_delta_log/00000000000000000000.json") {
			w.commit(delta.Action{Remove: &delta.Remove{Path: way, DeletionTimestamp: 1}})
		}
		check(errors.Join(w.everything(topic)...))
		if _, err := w.outer.Stat(w.Context(), "lake/orders/1/"+w.file.Path); err == nil {
			w.Error("nothing was cleaned up")
		}
		w.want[0] = w.want[0][7:]
		w.sound()
	})
}

func TestASubjectOrAHashCannotLeadOutsideTheArchive(t *testing.T) {
	onDiskAndS3(t, func(w fenced) {
		subjects := []string{"../../../escaped", `..\..\..\escaped`, "/escaped", "%2e%2e/escaped"}
		var references []sr.SchemaReference
		for i, subject := range subjects {
			name := string(rune('A' + i))
			w.register(subject, avro(name))
			references = append(references, sr.SchemaReference{Name: name, Subject: subject, Version: 1})
		}
		w.register("orders-value", avro("Order", "a:A", "b:B", "c:C", "d:D"), references...)
		w.run()
		for _, subject := range subjects {
			must(w.table().Schema(w.Context(), w.table().Subjects()[subject][0].Hash))
		}

		for _, way := range w.ways {
			wantError(w, errorOf(w.table().Schema(w.Context(), way)), fault.ErrHistory, "cannot be the hash")
		}
		hash := strings.Repeat("0", 64)
		check(w.outer.Create(w.Context(), "lake/orders/1/_schemas/"+hash+".json", []byte(`{"document":{},"references":["../../../../schema"]}`)))
		wantError(w, errorOf(w.table().Schema(w.Context(), hash)), fault.ErrHistory, "cannot be the hash")
	})
}
