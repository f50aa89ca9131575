//go:build integration

package e2e

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// testOlderTransactions puts a broker on the protocol of Kafka 3, in which a producer
// adds each partition to its transaction itself, and keeps its epoch from one to the next.
func testOlderTransactions(t *testing.T, kafka testenv.Kafka) {
	worldOn(t, kafka).disableFeature("transaction.version")
	begin := func(t *testing.T) (*world, []record, *process) {
		t.Parallel()
		w := worldOn(t, kafka)
		w.createTopics(3)
		sent := w.kafka.produce(w.source, numbered(0, 5000, 3)...)
		return w, sent, w.freezeInTransaction(w.startMidway(copyJob))
	}
	t.Run("killed", func(t *testing.T) {
		w, sent, p := begin(t)
		p.signal(syscall.SIGKILL).wait().wantExit(killed)
		w.run(copyJob).wantDone(summary{Published: len(sent)})
		w.wantTarget(sent)
	})
	t.Run("zombie", func(t *testing.T) {
		w, sent, zombie := begin(t)
		successor := w.startMidway(copyJob)
		zombie.signal(syscall.SIGCONT).wait().wantExit(1).wantMention("another")
		successor.signal(os.Interrupt).wait().wantExit(130)
		w.run(copyJob).wantDone(summary{Published: len(sent)})
		w.wantTarget(sent)
	})
}

// disableFeature returns once the broker tells its clients that a feature is at level 0.
func (w *world) disableFeature(name string) {
	const safeDowngrade = 2
	client := w.kafka.client()
	update := kmsg.NewPtrUpdateFeaturesRequest()
	update.FeatureUpdates = []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: name, UpgradeType: safeDowngrade}}
	reply, err := update.RequestWith(w.t.Context(), client)
	must(w.t, err)
	must(w.t, kerr.ErrorForCode(reply.ErrorCode))

	enabled := func(f kmsg.ApiVersionsResponseFinalizedFeature) bool { return f.Name == name && f.MaxVersionLevel > 0 }
	for range 100 {
		ask := kmsg.NewPtrApiVersionsRequest()
		ask.ClientSoftwareName, ask.ClientSoftwareVersion = "test", "1"
		versions, err := ask.RequestWith(w.t.Context(), client)
		must(w.t, err)
		if len(versions.FinalizedFeatures) > 0 && !slices.ContainsFunc(versions.FinalizedFeatures, enabled) {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	w.t.Fatalf("%s is still enabled", name)
}

// freezeInTransaction stops p at a moment when it has uncommitted records in the target.
func (w *world) freezeInTransaction(p *process) *process {
	open := func() bool { return w.kafka.stable(w.target) < w.kafka.written(w.target) }
	p.await("it is stopped with a transaction open", func() bool {
		if !open() {
			return false
		}
		p.signal(syscall.SIGSTOP)
		time.Sleep(300 * time.Millisecond) // for a commit that is on its way
		if open() {
			return true
		}
		p.signal(syscall.SIGCONT)
		return false
	})
	return p
}
