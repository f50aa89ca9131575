//go:build integration

package e2e

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"
)

// These tests need rules that only Apache Kafka enforces.

func TestRecordThatTheBrokerWouldRefuseIsRejected(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "message.timestamp.after.max.ms=9223372036854775807")
	w.kafka.create(w.target, 1) // since Kafka 4.0, an hour ahead at most
	w.kafka.create(w.rejects, 1)
	records := numbered(0, 3, 1)
	records[1].Time = time.Now().Add(48 * time.Hour).UnixMilli()
	sent := w.kafka.produce(w.source, records...)
	w.wantRefusal(copyJob, "timestamp-bounds")

	w.run(copyJob + " --allow timestamp-bounds --rejects $REJECTS --max-rejects 1").
		wantDone(summary{Published: 2, Rejected: 1, Reasons: map[string]int{"timestamp": 1}})
	w.wantTarget([]record{sent[0], sent[2]})
	w.wantRejects(rejection{sent[1], "timestamp"})
}

func TestBatchesFitATargetWithASmallMessageLimit(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 1, "max.message.bytes=2000")
	sent := w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	w.run(copyJob).wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestBatchesFitATargetThatCompressesThemAgain(t *testing.T) {
	for _, codec := range []string{"gzip", "lz4", "snappy", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			w := newWorld(t)
			w.kafka.create(w.source, 1)
			w.kafka.create(w.target, 1, "compression.type="+codec, "max.message.bytes=100000")
			// Pairs of these come within a few bytes of the limit, and grow when compressed.
			records, noise := numbered(0, 400, 1), rand.NewChaCha8([32]byte{})
			for i := range records {
				records[i].Value = make([]byte, 49_300+2*i)
				_, _ = noise.Read(records[i].Value[1:]) // it never fails
				records[i].Value[0] = 'x'
			}
			w.kafka.produce(w.source, records...)
			w.run(copyJob + " --no-provenance").wantDone(summary{Published: len(records)})
		})
	}
}

func TestTargetDeletedInMidRunIsNotCreatedAgain(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	p := w.startMidway(copyJob)
	w.kafka.remove(w.target)
	r := p.wait().wantMention(w.target)
	if r.code != 1 && r.code != 2 {
		r.fatalf("want a failure")
	}
	if _, exists := w.footprint()[w.target]; exists {
		r.fatalf("the target exists again")
	}
}

func TestLongPauseAloneLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	sent := w.kafka.produce(w.source, numbered(0, 200, 2)...)
	p := w.startMidway(copyJob).signal(syscall.SIGSTOP)
	time.Sleep(22 * time.Second) // a transaction's timeout, and the broker's next sweep

	// The broker fences a producer that timed out, so the run may have to be started again.
	if r := p.signal(syscall.SIGCONT).wait(); r.code != 0 {
		r.wantExit(1)
	}
	w.run(copyJob).wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}
