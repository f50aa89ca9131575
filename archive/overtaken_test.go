package archive

import (
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/fault"
)

func (w *world) configure(name, value string) {
	must(w.admin.AlterTopicConfigs(w.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic))
}

func TestOnlyTheRunThatRecordsAGapReportsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.fill(0, 2)
	w.run()
	w.fill(0, 4)
	check(w.cluster.DeleteRecords(topic, 0, 4))
	w.want[0] = slices.Delete(w.want[0], 2, 4)

	// Both find the gap, and the other commits first.
	var once sync.Once
	var otherErr error
	reports := must(w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if isCommit(op, key) {
			once.Do(func() { _, otherErr = w.tryRun() })
		}
		return do()
	})))
	wantError(t, otherErr, fault.ErrHistory, "offsets 2..4")
	same(t, "the overtaken run's gaps", reports[0].Gaps, []Gap{})
	same(t, "the table's gaps", w.table().Summary().Gaps, []Gap{{From: 2, Until: 4}})
	w.verify()
}

// A scheduler tries a failed run again, and that one has nothing to say of the gap.
func TestGapIsReportedThoughItsCommitSeemsToFail(t *testing.T) {
	t.Parallel()
	w := archived(t)
	w.fill(0, 2)
	check(w.cluster.DeleteRecords(topic, 0, 17))
	_, err := w.runOn(w.spied(func(op, key string, _ int64, do func() error) error {
		if err := do(); err != nil || !isCommit(op, key) {
			return err
		}
		return errDown
	}))
	wantError(t, err, errDown)
	wantError(t, err, fault.ErrHistory, "offsets 15..17")
	same(t, "the next run's gaps", w.run().Gaps, []Gap{})
}

func TestRunWarnsWhileThereIsStillTime(t *testing.T) {
	t.Parallel()
	const tenHours = "36000000"
	for name, c := range map[string]struct {
		policy, setting  string
		lastRun, stamped time.Duration // ago
		left             time.Duration
		warning          string
	}{
		"on time":             {"delete", "retention.ms", time.Hour, time.Hour, 9 * time.Hour, ""},
		"late":                {"delete", "retention.ms", 8 * time.Hour, 7 * time.Hour, 3 * time.Hour, "may soon delete"},
		"a quiet topic":       {"delete", "retention.ms", 90 * time.Hour, time.Hour, 9 * time.Hour, ""},
		"old stamps":          {"delete", "retention.ms", time.Hour, 9 * time.Hour, time.Hour, "may soon delete"},
		"old tombstones":      {"compact", "delete.retention.ms", time.Hour, 9 * time.Hour, 9 * time.Hour, ""},
		"late for tombstones": {"compact", "delete.retention.ms", 8 * time.Hour, 8 * time.Hour, 2 * time.Hour, "may soon drop tombstones"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, 1)
			w.configure("cleanup.policy", c.policy)
			w.configure(c.setting, tenHours)
			same(t, "time left on the first run", w.run().SecondsLeft, nil)
			reached := strconv.FormatInt(time.Now().Add(-c.lastRun).UnixMilli(), 10)
			w.commit(delta.Action{Domain: &delta.Domain{Name: "reprise.partition.0", Value: `{"offsets":{"from":0,"until":0},"reached":` + reached + `}`}})
			w.produce(0, Record{Key: []byte("k"), Timestamp: time.Now().Add(-c.stamped).UnixMilli()})

			left := time.Duration(*w.run().SecondsLeft) * time.Second
			same(t, "time left", left.Round(time.Hour), c.left)
			if c.warning == "" {
				same(t, "warnings", w.log.String(), "")
			} else {
				w.wantLogged(1, c.warning)
			}
			same(t, "time left when nothing waits", w.run().SecondsLeft, nil)
		})
	}
}

func TestRunWarnsOfABacklogNearRetentionBytes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.configure("retention.bytes", "100000")
	w.run()
	w.produce(0, incompressible(20)...)
	w.run()
	w.wantLogged(0, "nearing the size")
	w.produce(0, incompressible(70)...)
	w.run()
	w.wantLogged(1, "nearing the size")
}

func TestStartThatOnlyCompactionCanHaveMovedIsNoGap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.configure("cleanup.policy", "compact")
	w.fill(0, 2)
	w.run()
	w.fill(0, 4)
	// Kafka's cleaner moves the start past segments that it has emptied; the fake's does not.
	w.configure("cleanup.policy", "delete")
	check(w.cluster.DeleteRecords(topic, 0, 4))
	w.configure("cleanup.policy", "compact")
	w.want[0] = slices.Delete(w.want[0], 2, 4)
	same(t, "gaps", w.run().Gaps, []Gap{})
	w.verify()
}
