package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// again gives the world a new, empty target and a new job.
func (w *world) again(partitions int32) {
	w.target, w.job = w.target+"x", w.job+"x"
	w.kafka.create(w.target, partitions)
}

// wantRange replays with flags into a new target, which must then hold want.
func (w *world) wantRange(partitions int32, flags string, want []record) {
	w.t.Helper()
	w.again(partitions)
	w.run(copyJob + " " + flags).wantDone(summary{Published: len(want)})
	w.wantTarget(want)
}

func TestOffsetRanges(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.kafka.create(w.source, 3)
		sent, flags := w.feed(via, numbered(0, 360, 3)) // the halves meet at offset 60

		w.wantRange(3, flags+" --offsets 0:9..101 --offsets 2:100..", keep(sent, func(r record) bool {
			return r.Partition == 0 && 9 <= r.Offset && r.Offset < 101 || r.Partition == 2 && r.Offset >= 100
		}))
		w.wantRange(3, flags+" --offsets 0:59..60 --offsets 1:60..61", keep(sent, func(r record) bool {
			return r.Offset == 59+int64(r.Partition) && r.Partition < 2
		}))
	})
}

func TestTimeRangesWithUnorderedTimestamps(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.kafka.create(w.source, 2)
		records := numbered(0, 200, 2)
		for i := range records {
			records[i].Time = epoch + int64(i*73%200)*1000
		}
		sent, flags := w.feed(via, records)
		from, until := epoch+50_000, epoch+120_000

		w.wantRange(2, fmt.Sprintf("%s --from %s --until %d", flags, time.UnixMilli(from).UTC().Format(time.RFC3339), until),
			keep(sent, func(r record) bool { return from <= r.Time && r.Time < until }))
		w.wantRange(2, fmt.Sprintf("%s --until %d", flags, from+1), keep(sent, func(r record) bool { return r.Time <= from }))
		w.wantRange(2, flags+" --from -1h", nil)
	})
}

func TestRangesThatEndOnMarkersAndAbortedRecords(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.kafka.create(w.source, 1)
		var first, second []record
		flags := via(w, func() {
			first = w.kafka.begin(w.source, numbered(0, 3, 1)...).commit() // 0-2, marker 3
			w.kafka.begin(w.source, numbered(3, 6, 1)...).abort()          // 4-6, marker 7
		}, func() {
			second = w.kafka.begin(w.source, numbered(6, 8, 1)...).commit() // 8-9, marker 10
			w.kafka.begin(w.source, numbered(8, 9, 1)...).abort()           // 11, marker 12
		})

		w.wantRange(1, flags, slices.Concat(first, second))
		w.wantRange(1, flags+" --offsets 0:0..4", first)
		w.wantRange(1, flags+" --offsets 0:0..6", first)
		w.wantRange(1, flags+" --offsets 0:5..8", nil)
		w.wantRange(1, flags+" --offsets 0:5..12", second)
	})
}

func TestOpenTransactionEndsTheRange(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	// The last stable record is aborted, and its marker lies beyond the open transaction.
	before := w.kafka.produce(w.source, numbered(0, 2, 1)...)
	aborted := w.kafka.begin(w.source, numbered(2, 3, 1)...)
	open := w.kafka.begin(w.source, numbered(3, 5, 1)...)
	aborted.abort()
	behind := w.kafka.produce(w.source, numbered(5, 6, 1)...)

	w.archiveSource()
	w.wantArchived(2)
	w.wantRange(1, "", before)

	all := slices.Concat(before, open.commit(), behind)
	w.archiveSource()
	w.forgetSource()
	w.wantRange(1, "--archive $ARCHIVE", all)
}

func TestCompactionHolesAreNotGaps(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact", "segment.ms=1000", "min.cleanable.dirty.ratio=0")
	records := numbered(0, 11, 1)
	for i := 2; i < 9; i++ {
		records[i].Key = records[9].Key
	}
	// Offsets 2 to 4 are the tail of a batch, and 5 to 8 a whole one. The last
	// record's later timestamp rolls the segment, without which Kafka cleans nothing.
	records[10].Time += 60_000
	sent := slices.Concat(w.kafka.produce(w.source, records[:5]...), w.kafka.produce(w.source, records[5:9]...),
		w.kafka.produce(w.source, records[9]), w.kafka.produce(w.source, records[10]))
	left := slices.Concat(sent[:2], sent[9:])
	if w.kafka.Fake != nil {
		w.kafka.Fake.Compact()
	}
	eventually(t, "the topic is compacted", func() bool { return len(w.kafka.read(w.source)) == len(left) })

	w.wantRange(1, "--offsets 0:0..5", left[:2])
	w.wantRange(1, "--offsets 0:3..8", nil)
	w.archiveSource()
	w.wantArchived(len(left))
	w.forgetSource()
	w.wantRange(1, "--archive $ARCHIVE", left)
	w.wantRange(1, "--archive $ARCHIVE --offsets 0:0..5", left[:2])
}

// The broker's time index knows nothing of what compaction took.
func TestTimeRangeTakesFromTheArchiveWhatTheTopicHasCompacted(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact", "segment.ms=30000", "min.cleanable.dirty.ratio=0")
	records := numbered(0, 11, 1)
	for i := range 9 {
		records[i].Key = records[9].Key
	}
	records[10].Time += 120_000
	sent := slices.Concat(w.kafka.produce(w.source, records[:9]...), w.kafka.produce(w.source, records[9]))
	w.archiveSource()
	sent = append(sent, w.kafka.produce(w.source, records[10])...)
	if w.kafka.Fake != nil {
		w.kafka.Fake.Compact()
	}
	eventually(t, "the topic is compacted", func() bool { return len(w.kafka.read(w.source)) == 2 })
	w.wantRange(1, fmt.Sprintf("--archive $ARCHIVE --from %d", records[0].Time), sent)
}

func TestArchiveSuppliesWhatTheTopicHasLost(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	sent, flags := w.feed(routes["both"], numbered(0, 40, 1))
	w.kafka.expire(w.source, 20) // exactly where the archive ends
	w.wantRange(1, flags, sent)
}

func TestOffsetsThatNobodyHasAreAGap(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent, flags := w.feed(routes["both"], numbered(0, 40, 1))
	w.kafka.expire(w.source, 21) // one past the archive

	w.wantNoWrites(func() {
		w.run(copyJob + flags).wantFindings("gap").wantMention("20")
		w.run(copyJob + " --offsets 0:10..30").wantFindings("gap")
	})
	w.wantRange(1, flags+" --offsets 0:0..20", sent[:20])
	w.wantRange(1, flags+" --allow gap", slices.Concat(sent[:20], sent[21:]))
}

func TestEmptyTopicsAndPartitions(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 6)
	w.archiveSource()
	w.wantRange(6, "", nil)
	w.wantRange(6, "--archive $ARCHIVE", nil)

	sent := w.kafka.produce(w.source, keep(numbered(0, 60, 6), func(r record) bool { return r.Partition%3 == 0 })...)
	w.archiveSource()
	w.kafka.remove(w.source)
	w.target, w.job = w.prefix+".restored", w.prefix+"-restore"
	w.run(copyJob + " --archive $ARCHIVE --create").wantDone(summary{Published: 20})
	w.wantTarget(sent)
	if partitions := len(w.kafka.offsets(w.kafka.admin.ListEndOffsets, w.target)); partitions != 6 {
		t.Errorf("the restored topic has %d partitions, want 6", partitions)
	}
}

func TestWhereSeesTheUpcastEvent(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("topic: $SOURCE", "topic: $SOURCE\n  where: event.cents == 100 && record.offset != 3")
	records := p.records(6, 1)
	records[4].Value = p.negative() // filtered before the contract can reject it
	sent := w.kafka.produce(w.source, records...)
	w.run("replay plan.yaml --json").wantDone(summary{Published: 4, Filtered: 2, Versions: map[string]int{"1": 3, "2": 3}})
	w.wantTarget(p.upcast(slices.Concat(sent[:3], sent[5:])))
}

func TestJobThatFiltersEverythingStillFinishes(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	w.kafka.produce(w.source, numbered(0, 10, 2)...)
	w.run(copyJob+" --where", "record.offset > 100").wantDone(summary{Filtered: 10})
	w.kafka.produce(w.source, numbered(10, 400, 2)...)
	w.run(copyJob+" --where", "record.offset > 100").wantDone(summary{Filtered: 10})
	w.wantTarget(nil)
}
