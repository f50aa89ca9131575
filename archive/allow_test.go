package archive

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// truncated returns a world whose table has gone further than Kafka's log now does.
func truncated(t *testing.T) *world {
	w := newWorld(t, 2)
	w.options.Topics = []string{"*"}
	w.fill(0, 3)
	w.fill(1, 3)
	w.run()
	w.commit(delta.Action{Domain: &delta.Domain{
		Name:  "reprise.partition.0",
		Value: `{"offsets":{"from":0,"until":9},"gaps":[{"from":3,"until":9,"reason":"lost"}]}`,
	}})
	return w
}

func TestAllowedTruncationStartsOneNewTable(t *testing.T) {
	t.Parallel()
	w := truncated(t)
	_, err := w.tryRun()
	wantError(t, err, fault.ErrHistory, "--allow log-truncated")

	// A second run, which also found the truncation, comes to the same table.
	w.options.Allow = []string{"log-truncated"}
	var once sync.Once
	var winner RunReport
	loser := must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isCommit(op, key) {
			once.Do(func() { winner = w.run() })
		}
		return do()
	})))[0]
	first, second := filepath.Join(w.dir, topic, "1"), filepath.Join(w.dir, topic, "2")
	same(t, "tables", []string{winner.Previous, winner.Location, loser.Location}, []string{first, second, second})
	w.verify()

	for _, allow := range [][]string{w.options.Allow, nil} {
		w.options.Allow = allow
		w.fill(0, 1)
		report := w.run()
		same(t, "a later run's tables", []string{report.Previous, report.Location}, []string{"", second})
	}
	w.verify()
	same(t, "records of the first table", must(w.open().List(t.Context()))[0].Records, 6)
}

func TestFollowerTakesUpTheTableThatAnotherRunStarted(t *testing.T) {
	t.Parallel()
	w := truncated(t)
	w.fill(1, 1)
	stop := w.follow(w.open(), quickFlush)
	w.awaitRecords(topic, 7) // the sound partition goes on
	w.options.Allow = []string{"log-truncated"}
	w.run()
	w.fill(0, 1)
	w.awaitRecords(topic, 8)
	must(stop())
	w.verify()
}

func TestAllowedChangeOfIDsLeavesOldRecordsTheirSchemas(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.options.Topics, w.options.Allow = []string{"*"}, []string{"ids-changed"}
	texts := []string{`"int"`, `"string"`, `"long"`}
	for i, text := range texts {
		w.registry.Reset()
		w.registry.SeedSchema("orders-value", 1, 7, sr.Schema{Schema: text})
		w.produce(0, Record{Value: framed(7, text), Timestamp: epoch})
		same(t, "changed ids", len(w.run().ChangedIDs), min(i, 1))
		same(t, "changed ids of the next run", w.run().ChangedIDs, nil)
	}
	w.wantLogged(1, "ids=7 offsets=0:1")
	w.wantLogged(1, "ids=7 offsets=0:2")
	w.options.Allow = nil
	w.run()
	w.verify()

	table := w.table()
	for i, text := range texts {
		batch := must(table.Read(t.Context(), 0, Range{From: int64(i), Until: int64(i) + 1}, record.All()))
		same(t, "the record's schema", must(table.Schema(t.Context(), batch.Schemas["7"])).Text, text)
	}
}
