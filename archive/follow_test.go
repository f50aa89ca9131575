package archive

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/fault"
)

const quickFlush = 50 * time.Millisecond

// follow archives to a in the background. The log may be read once stop has returned.
func (w *world) follow(a *Archive, flush time.Duration) (stop func() ([]RunReport, error)) {
	ctx, cancel := context.WithCancel(w.Context())
	o, limits := w.options, w.limits
	o.Follow, o.FlushInterval = true, flush
	var reports []RunReport
	var err error
	var wg sync.WaitGroup
	wg.Go(func() { reports, err = a.run(ctx, o, limits) })
	w.Cleanup(wg.Wait)
	return func() ([]RunReport, error) {
		cancel()
		wg.Wait()
		return reports, err
	}
}

// await polls. Its deadline is there to end a hang, not to judge speed.
func (w *world) await(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (w *world) awaitRecords(name string, n int64) {
	w.Helper()
	w.await(name+" is archived", func() bool {
		t, err := w.open().Table(w.Context(), name)
		return err == nil && t.Summary().Records == n
	})
}

func TestFollowerFlushesAQuietTopicAndFindsWhatIsNew(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.options.Topics = []string{"*"}
	w.fill(0, 1)
	stop := w.follow(w.open(), quickFlush)
	w.awaitRecords(topic, 1)
	w.fill(0, 3)
	w.awaitRecords(topic, 4)

	w.addTopics("later")
	must(w.admin.UpdatePartitions(t.Context(), 2, topic))
	w.client = w.newClient()
	w.fill(1, 2)
	w.commitOffsets("billing", 4, 1)
	w.awaitRecords("later", 1)
	w.awaitRecords(topic, 6)
	w.await("the group is recorded", func() bool { return len(w.table().Groups()) == 1 })

	reports := must(stop())
	same(t, "topics", topicsOf(reports), []string{"later", topic})
	same(t, "records", reports[1].Records, 6)
	w.verify()
}

func TestFollowerLetsRecordsWaitAndFlushesThemWhenStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 1)
	stop := w.follow(w.open(), time.Hour)
	w.awaitRecords(topic, 1)
	for range 3 {
		w.fill(0, 1)
	}
	same(t, "files", must(stop())[0].Files, 2)
	w.verify()
}

func TestFollowerStoresFullFilesBeforeTheirTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.limits = w.limits.WithFiles(32<<10, defaultMemory)
	w.limits.Poll = 10 * time.Millisecond
	w.produce(0, incompressible(8)...)
	stop := w.follow(w.open(), time.Hour)
	w.awaitRecords(topic, 8)

	w.produce(1, incompressible(1)...)
	w.produce(0, incompressible(40)...)
	w.awaitRecords(topic, 48)
	same(t, "the partition that fills no file", w.table().Offsets(1), Range{})
	must(stop())
	w.verify()
}

// incompressible returns n records of 1 KiB.
func incompressible(n int) []Record {
	records := make([]Record, n)
	for i := range records {
		records[i] = Record{Value: make([]byte, 1<<10), Timestamp: epoch}
		_, _ = rand.Read(records[i].Value[1:]) // it never fails
		records[i].Value[0] = 'x'
	}
	return records
}

func TestIdleFollowerLeavesTheStoreAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.limits.Poll = time.Millisecond
	w.fill(0, 1)
	var operations atomic.Int64
	stop := w.follow(w.spied(func(_, _ string, _ int64, do func() error) error {
		operations.Add(1)
		return do()
	}), time.Hour)
	w.awaitRecords(topic, 1)
	before := operations.Load()
	check(w.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Observe: true, Count: -1}).Wait(t.Context(), 20))
	must(stop())
	same(t, "operations", operations.Load(), before)
}

func TestFollowerOutlastsFailuresThatEndARun(t *testing.T) {
	t.Parallel()
	for _, service := range []string{"store", "uploads", "registry", "kafka"} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1)
			w.limits.Checkpoint = 1
			var down atomic.Bool
			var refused atomic.Int64
			refuses := func(name string) bool { return name == service && down.Load() && refused.Add(1) > 0 }
			w.registry.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
				if !refuses("registry") {
					return false
				}
				rw.WriteHeader(http.StatusUnauthorized)
				return true
			})
			w.cluster.Fault(kfake.Fault{
				Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.UnknownServerError, Count: -1,
				When: func(kmsg.Request) bool { return refuses("kafka") },
			})
			w.fill(0, 2)
			// The spy is outside the store's retries, so its error is what is left when they have run out.
			stop := w.follow(w.spied(func(_, key string, _ int64, do func() error) error {
				if refuses("store") || strings.Contains(key, "/data/") && refuses("uploads") {
					return errDown
				}
				return do()
			}), quickFlush)
			w.awaitRecords(topic, 2)

			down.Store(true)
			w.produce(0, Record{Value: framed(w.register("orders-value", `"int"`), "a"), Timestamp: epoch})
			w.fill(0, 9)
			w.await("it has tried several times", func() bool { return refused.Load() >= 4 })
			down.Store(false)
			w.awaitRecords(topic, 12)
			must(stop())
			w.verify()
			same(t, "versions", w.table().Summary().Versions["1"], 1)
			w.wantLogged(1, "the topic is not being archived")
			w.wantLogged(1, "the topic is being archived again")
		})
	}
}

func TestFollowerEndsWithItsGapsAndWhatStillFails(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 2)
	w.run()
	w.fill(0, 3)
	check(w.cluster.DeleteRecords(topic, 0, 4))
	w.want[0] = slices.Delete(w.want[0], 2, 4)
	w.options.Topics = []string{topic, "missing"}
	stop := w.follow(w.open(), quickFlush)
	w.awaitRecords(topic, 3)
	w.fill(0, 1)
	w.awaitRecords(topic, 4)
	reports, err := stop()
	wantError(t, err, fault.ErrHistory, "offsets 2..4", "topic missing")
	same(t, "gaps", reports[0].Gaps, []Gap{{From: 2, Until: 4}})
	w.verify()
}

func TestFollowerGoesOnInANewTableWhenATopicIsRecreated(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.options.Topics = []string{"*"}
	w.addTopics("pay")
	stop := w.follow(w.open(), quickFlush)
	w.awaitRecords("pay", 1)
	check(w.cluster.DeleteTopic("pay"))
	w.addTopics("pay")
	w.await("both tables hold a record", func() bool {
		list := must(w.open().List(t.Context(), "pay"))
		return len(list) == 2 && list[0].Records == 1 && list[1].Records == 1
	})
	same(t, "the previous table is named", strings.HasSuffix(must(stop())[1].Previous, "1"), true)
}

func TestFollowersAndRunsOverlap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	w.limits.Checkpoint = 3
	w.fill(0, 1)
	first, second := w.follow(w.open(), quickFlush), w.follow(w.open(), 2*quickFlush)
	var records int64
	for i := range 12 {
		w.fill(int32(i%2), 5)
		if i%3 == 0 {
			records += w.run().Records
		}
		w.awaitRecords(topic, int64(6+5*i))
	}
	same(t, "records reported by all", records+must(first())[0].Records+must(second())[0].Records, 61)
	w.verify()
}

// A follower holds no list of files, yet writes checkpoints, which must have them all.
func TestFollowerGoesOnBesideCompaction(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.limits.Checkpoint = 1
	stop := w.follow(w.open(), quickFlush)
	for i := range int64(7) {
		w.fill(0, 1)
		if i%3 == 2 {
			w.compact(CompactOptions{Grace: noGrace})
		}
		w.awaitRecords(topic, i+1)
	}
	must(stop())
	w.verify()
	if files := w.table().Summary().Files; files >= 7 {
		t.Errorf("the table still has %d files", files)
	}
}
