package archiver

import (
	"context"
	"math"
	"time"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

const tombstoneSetting = "delete.retention.ms"

// retention is what makes Kafka drop a topic's records. A zero is no limit.
type retention struct {
	age     time.Duration
	setting string // the one that gives age
	bytes   int64  // of one partition
}

func retentionOf(s kafka.Settings) retention {
	var r retention
	limit := func(setting string) {
		ms, ok := s.Int(setting)
		if age := time.Duration(ms) * time.Millisecond; ok && ms > 0 && ms < math.MaxInt64/int64(time.Millisecond) && (r.age == 0 || age < r.age) {
			r.age, r.setting = age, setting
		}
	}
	if s.Policy("delete") {
		limit("retention.ms")
		bytes, _ := s.Int("retention.bytes")
		r.bytes = max(bytes, 0)
	}
	if s.Policy("compact") {
		limit(tombstoneSetting)
	}
	return r
}

// A risk is how near a backlog is to being dropped.
type risk struct {
	age   time.Duration // of its oldest record, at most
	bytes int64         // roughly
}

// assess notes how long Kafka will at least keep all that is not yet archived, and
// warns once half of that time, or of the room, is used up. A table's first run can
// do nothing about the age of what it finds.
func (j *job) assess(ctx context.Context) {
	j.report.TimeLeft = nil
	if j.settings == nil || j.partitions == nil || (j.inherited != nil && j.caughtUp.IsZero()) {
		return
	}
	limits := retentionOf(*j.settings)
	var worst risk
	var waiting bool
	for p, offsets := range j.offsets {
		offsets.From = max(offsets.From, j.cursor(p))
		if r, known := j.risk(ctx, int32(p), offsets, limits); known {
			worst, waiting = risk{age: max(worst.age, r.age), bytes: max(worst.bytes, r.bytes)}, true
		}
	}
	if waiting && limits.age > 0 {
		left := max(limits.age-worst.age, 0)
		j.report.TimeLeft, j.expires = &left, time.Now().Add(left)
		message := "archiving is late: Kafka may soon delete records that are not yet archived"
		if limits.setting == tombstoneSetting {
			message = "archiving is late: compaction may soon drop tombstones that are not yet archived"
		}
		if worst.age > limits.age/2 {
			j.warn(ctx, message, "waited", units.Duration(worst.age), "left", units.Duration(left), limits.setting, units.Duration(limits.age))
		}
	}
	if limits.bytes > 0 && worst.bytes > limits.bytes/2 {
		j.warn(ctx, "archiving is late: a partition's backlog is nearing the size at which Kafka deletes",
			"backlog", units.Bytes(worst.bytes), "retention.bytes", units.Bytes(limits.bytes))
	}
}

// risk judges one partition's backlog. Kafka expires records by their timestamps,
// however lately they came. A tombstone's time starts no sooner than its arrival,
// which was after the table last reached the end.
func (j *job) risk(ctx context.Context, partition int32, backlog record.Range, limits retention) (r risk, known bool) {
	if backlog.Empty() || limits == (retention{}) || j.samples.Acquire(ctx, 1) != nil {
		return risk{}, false
	}
	defer j.samples.Release(1)
	sample, err := j.Kafka.Sample(ctx, j.topic, partition, backlog.From)
	if err != nil { // the copy will meet it too, and say
		return risk{}, false
	}
	since := sample.Timestamp
	if since <= 0 || limits.setting == tombstoneSetting {
		since = max(since, j.partitions[partition].Reached, j.caughtUp.UnixMilli())
	}
	return risk{age: max(time.Since(time.UnixMilli(since)), 0), bytes: int64(sample.BytesPerOffset * float64(backlog.Until-backlog.From))}, true
}
