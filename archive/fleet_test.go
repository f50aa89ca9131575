package archive

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/fault"
)

// addTopics creates topics of one record each.
func (w *world) addTopics(names ...string) {
	var records []*kgo.Record
	for _, name := range names {
		check(w.cluster.CreateTopic(name, 1, nil))
		records = append(records, &kgo.Record{Topic: name, Value: []byte(name)})
	}
	check(w.newClient().ProduceSync(w.Context(), records...).FirstErr())
}

func topicsOf(reports []RunReport) (names []string) {
	for _, r := range reports {
		names = append(names, r.Topic)
	}
	return names
}

func TestGlobsChooseTopicsAfreshOnEachRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.addTopics("pay.eu", "pay.tmp", "_schemas")
	w.options.Topics, w.options.Exclude = []string{"*", "typo.*"}, []string{"*.tmp"}
	same(t, "the first run", topicsOf(must(w.tryRun())), []string{topic, "pay.eu"})
	w.wantLogged(1, "glob=typo.*")

	w.addTopics("pay.us")
	check(w.cluster.DeleteTopic("pay.eu"))
	reports := must(w.tryRun())
	same(t, "the second run", topicsOf(reports), []string{topic, "pay.us"})
	same(t, "the new topic's records", reports[1].Records, 1)

	w.options.Topics = []string{"typo.*"}
	_, err := w.tryRun()
	wantError(t, err, fault.ErrRefused, "no topic matches typo.*")
	w.options.Topics = []string{"*.tmp"}
	_, err = w.tryRun()
	wantError(t, err, fault.ErrRefused, "--exclude")
}

func (w *world) wantLogged(times int, phrase string) {
	w.Helper()
	if n := strings.Count(w.log.String(), phrase); n != times {
		w.Errorf("the log says %q %d times, want %d:\n%s", phrase, n, times, &w.log)
	}
}

func TestIdleTopicsCostKafkaNothingMoreAndWriteNothing(t *testing.T) {
	t.Parallel()
	const topics = 60
	w := newWorld(t, 1)
	var names []string
	for i := range topics {
		names = append(names, fmt.Sprint("t", i))
	}
	w.addTopics(names...)
	w.options.Topics = []string{"t*"}
	must(w.tryRun())

	w.client.Close()
	requests := w.cluster.Fault(kfake.Fault{Observe: true, Count: -1})
	var reads atomic.Int64
	reports := must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if (op == "create" || op == "put") && strings.HasPrefix(key, "t") {
			t.Errorf("an idle run wrote %s", key)
		}
		reads.Add(1)
		return do()
	})))
	same(t, "reports", len(reports), topics)
	// Of each table: two listings, the checkpoint's pointer, and its two entries.
	if kafka, store := requests.Hits(), reads.Load(); kafka == 0 || kafka > topics/2 || store > 5*topics+10 {
		t.Errorf("%d idle topics took %d requests to Kafka and %d to the store", topics, kafka, store)
	}
}

// Shards of two releases run side by side, so these shares must never change.
func TestShardsDivideTopicsByName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.addTopics("a", "b", "c", "d", "e", "f")
	w.options.Topics, w.options.Shards = []string{"*"}, 3
	var shares [][]string
	for w.options.Shard = range 3 {
		shares = append(shares, topicsOf(must(w.tryRun())))
	}
	same(t, "shares", shares, [][]string{{"f"}, {"a", "b", "orders"}, {"c", "d", "e"}})

	w.options.Topics, w.options.Shard = shares[0], 1
	same(t, "a shard with nothing to do", must(w.tryRun()), []RunReport{})
}

func TestEachTopicHasItsOwnError(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 3)
	w.addTopics("denied", "unstored")
	w.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "denied", Err: kerr.TopicAuthorizationFailed, Count: -1})
	w.options.Topics = []string{"*", "missing"}
	_, err := w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isUpload(op, key) && strings.HasPrefix(key, "unstored/") {
			return errDown
		}
		return do()
	}))
	w.verify()
	failed, _ := errors.AsType[TopicsError](err)
	same(t, "failed topics", slices.Sorted(maps.Keys(failed)), []string{"denied", "missing", "unstored"})
	wantError(t, failed["denied"], nil, "ACL READ on topic denied")
	wantError(t, failed["missing"], fault.ErrRefused, "topic missing")
	wantError(t, failed["unstored"], errDown, "archiving unstored")
	same(t, "the whole run counts as refused", errors.Is(err, fault.ErrRefused), false)
}
