package archive

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/fault"
)

// checkpointed returns a world whose table has schemas, a gap, and state that this
// release does not know, followed by several checkpoints and then some entries.
func checkpointed(t *testing.T) *world {
	w := newWorld(t, 2)
	w.limits.Checkpoint = 4
	w.produce(0, Record{Value: framed(w.register("orders-value", `"int"`), "a"), Timestamp: epoch})
	w.run()
	w.commit(delta.Action{Domain: &delta.Domain{Name: "reprise.later", Value: "kept"}})
	w.send(w.client, 1, Record{})
	check(w.cluster.DeleteRecords(topic, 1, 1))
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory)
	for range 15 {
		w.fill(0, 1)
		w.run()
	}
	return w
}

func TestCheckpointHoldsAllThatTheEntriesSay(t *testing.T) {
	t.Parallel()
	w := checkpointed(t)
	var requests atomic.Int64
	fromCheckpoint := must(w.spied(func(_, _ string, _ int64, do func() error) error {
		requests.Add(1)
		return do()
	}).Table(t.Context(), topic))
	// Two listings, the pointer, the checkpoint of entry 16, and entries 17 and 18.
	same(t, "requests", requests.Load(), 6)
	same(t, "an unknown domain", w.deltaLog().Domains["reprise.later"], "kept")

	w.remove(w.path("_delta_log/_last_checkpoint"))
	fromEntries := w.table()
	same(t, "topic", fromCheckpoint.topic, fromEntries.topic)
	same(t, "content", fromCheckpoint.snapshot, fromEntries.snapshot)
	same(t, "gaps", fromCheckpoint.Summary().Gaps, []Gap{{Partition: 1, Until: 1}})
}

func TestRunOfManyFilesEndsWithACheckpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 5)
	w.limits.Checkpoint, w.limits.CommitEvery = 5, time.Hour
	for _, c := range []struct{ files, checkpoints int }{{4, 0}, {5, 1}} {
		for p := range int32(c.files) {
			w.fill(p, 1)
		}
		same(t, "files", w.run().Files, int64(c.files))
		same(t, "checkpoints", len(must(filepath.Glob(filepath.Join(w.dir, topic, "1/_delta_log/*.parquet")))), c.checkpoints)
	}
	w.verify()
}

func TestUnsoundCheckpointIsPassedOverAndReplaced(t *testing.T) {
	t.Parallel()
	const checkpoint, pointer = "_delta_log/*16.checkpoint.parquet", "_delta_log/_last_checkpoint"
	for name, spoil := range map[string]func(*world){
		"damaged":         func(w *world) { w.edit(w.path(checkpoint), func(b []byte) []byte { b[len(b)/3]++; return b }) },
		"missing":         func(w *world) { w.remove(w.path(checkpoint)) },
		"pointer damaged": func(w *world) { w.edit(w.path(pointer), replace("{", "")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := checkpointed(t)
			spoil(w)
			w.verify()
			w.run()
			must(w.spied(func(_, key string, _ int64, do func() error) error {
				if strings.HasSuffix(key, ".json") {
					t.Errorf("%s was read despite a new checkpoint", filepath.Base(key))
				}
				return do()
			}).Table(t.Context(), topic))
		})
	}
}
