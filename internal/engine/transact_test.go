package engine_test

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/engine"
)

// countInBatches is count in many of Kafka's batches, which are read one by one.
func (r *rig) countInBatches(n int) {
	const perBatch = 200
	for from := 0; from < n; from += perBatch {
		r.count(from, min(from+perBatch, n))
	}
	r.options.Memory = 1 << 20
}

// A refused request is written anew from the records, which must still be what they were.
func TestMemoryIsReusedOnlyOnceItsRecordsAreAcknowledged(t *testing.T) {
	const n = 40_000
	r := newRig(t)
	r.countInBatches(n)
	var seen atomic.Int32
	fault := r.cluster.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.NotEnoughReplicas, Count: 4,
		When: func(kmsg.Request) bool { return seen.Add(1)%30 == 0 },
	})
	r.run(copyPlan)
	if fault.Hits() == 0 {
		t.Fatal("no request was refused")
	}
	r.wantCounted(n)
	var next [partitions]int
	for _, record := range r.read("out") {
		want := fmt.Sprintf("in/%d/%d", record.Partition, next[record.Partition])
		if got := header(record, "reprise.source"); !slices.Equal(got, []string{want}) {
			t.Fatalf("the record of %s says that it is from %q", want, got)
		}
		next[record.Partition]++
	}
}

func TestATransactionDoesNotWaitForAStalledSource(t *testing.T) {
	const n, stallAt = 20_000, 5_000
	r := newRig(t)
	r.countInBatches(n)
	var publishing atomic.Bool
	stall := make(chan struct{})
	goOn := sync.OnceFunc(func() { close(stall) })
	defer goOn()
	source := r.cluster.TopicInfo("in").TopicID
	r.cluster.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		for _, topic := range req.(*kmsg.FetchRequest).Topics {
			if publishing.Load() && topic.TopicID == source && topic.Partitions[0].FetchOffset > stallAt {
				r.cluster.SleepControl(func() { <-stall })
			}
		}
		return nil, nil, false
	})
	// Only a commit lets the source go on. A transaction left open would time out, and be logged.
	r.options.Progress = func(p engine.Progress) {
		if publishing.Store(!p.Checking); !p.Checking && p.Done > 0 {
			goOn()
		}
	}
	r.options.Log = slog.New(slog.NewTextHandler(onLog(func(message string) { t.Error(message) }), &slog.HandlerOptions{Level: slog.LevelWarn}))
	r.run(copyPlan)
	r.wantCounted(n)
}
