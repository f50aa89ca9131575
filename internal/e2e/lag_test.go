//go:build integration

package e2e

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestSlowConsumersLagStaysUnderTwiceItsCeiling(t *testing.T) {
	const ceiling, records = 500, 6000
	w := newWorld(t)
	w.createTopics(3)
	sent := w.kafka.produce(w.source, numbered(0, records, 3)...)
	group := w.prefix + "-slow"
	consumer := w.kafka.consumer(w.target, kgo.ConsumerGroup(group), kgo.DisableAutoCommit())
	p := w.start(copyJob + " --max-lag 500 --protect " + group)

	// It takes about 400 records a second, and stalls once.
	var worst int64
	for taken, stalled := 0, false; taken < records; time.Sleep(100 * time.Millisecond) {
		fetches := consumer.PollRecords(t.Context(), 40)
		must(t, fetches.Err())
		if taken += fetches.NumRecords(); taken > records/2 && !stalled {
			time.Sleep(3 * time.Second)
			w.awaitStatus("it shows the lag", func(s standing) bool { return s.ConsumerLag != nil && *s.ConsumerLag >= ceiling/2 })
			stalled = true
		}
		lag := w.kafka.written(w.target)
		for _, at := range consumer.CommittedOffsets()[w.target] {
			lag -= at.Offset
		}
		worst = max(worst, lag)
		must(t, consumer.CommitUncommittedOffsets(t.Context()))
	}
	p.wait().wantDone(summary{Published: records})
	w.wantTarget(sent)
	if t.Logf("the lag was at most %d", worst); worst >= 2*ceiling {
		t.Errorf("the lag reached %d, under a ceiling of %d", worst, ceiling)
	}
}
