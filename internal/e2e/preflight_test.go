package e2e

import (
	"slices"
	"testing"
)

const day = 24 * 60 * 60 * 1000 // in milliseconds

// wantRefusal runs a command dry and then for real. Both must give these findings
// and write nothing.
func (w *world) wantRefusal(line string, checks ...string) result {
	w.t.Helper()
	var r result
	w.wantNoWrites(func() {
		w.run(line + " --dry-run").wantFindings(checks...)
		r = w.run(line).wantFindings(checks...)
	})
	return r
}

// aged returns records from a month ago.
func aged(records []record) []record {
	for i := range records {
		records[i].Time -= 30 * day
	}
	return records
}

func TestVersionWithNoPathIsRefusedOnlyWhenInRange(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.createTopics(1)
		source := "topic: $SOURCE"
		p := w.payments()
		sent, flags := w.feed(via, p.records(4, 1))
		if flags != "" {
			source += "\n  archive: $ARCHIVE"
		}

		w.payments(paymentMigrations, "", "topic: $SOURCE", source)
		w.wantRefusal("replay plan.yaml --json", "no-path").wantMention("cents", "euros")

		w.payments(paymentMigrations, "", "topic: $SOURCE", source+"\n  offsets: {0: 1..2}")
		w.run("replay plan.yaml --json").wantDone(summary{Published: 1})
		w.wantTarget(p.upcast(sent[1:2]))
	})
}

func TestMissingTarget(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 3, "max.message.bytes=2000000")
	sent := w.kafka.produce(w.source, numbered(0, 9, 3)...)
	w.wantRefusal(copyJob+" --rejects $REJECTS", "missing-target").wantMention(w.target, w.rejects)

	w.wantNoWrites(func() {
		w.run(copyJob + " --rejects $REJECTS --create --dry-run").wantDone(summary{DryRun: true, Published: 9})
	})
	w.run(copyJob + " --rejects $REJECTS --create").wantDone(summary{Published: 9})
	w.wantTarget(sent)
	w.wantRejects()
	if got := w.kafka.setting(w.target, "max.message.bytes"); got != "2000000" {
		t.Errorf("the new topic's max.message.bytes is %s, want the source's", got)
	}
}

func TestMissingSchema(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("register: true", "register: false")
	sent := w.kafka.produce(w.source, p.records(4, 1)...)
	w.wantRefusal("replay plan.yaml --json", "missing-schema").wantMention(w.target + "-value")

	w.registry.register(w.target+"-value", paymentV2)
	w.run("replay plan.yaml --json").wantDone(summary{Published: 4})
	w.wantTarget(p.upcast(sent))
}

func TestUnequalPartitionCounts(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 3)
	sent := w.kafka.produce(w.source, numbered(0, 9, 3)...)
	for _, partitions := range []int32{2, 4} {
		w.again(partitions)
		w.wantRefusal(copyJob, "partition-count").wantMention("partitioner")
	}
	w.run(copyJob + " --allow partition-count").wantDone(summary{Published: 9})
	w.wantTarget(sent)
}

func TestTargetThatWouldDropOrRefuseOldRecords(t *testing.T) {
	t.Parallel()
	for check, setting := range map[string]string{
		"retention":        "retention.ms=604800000",
		"timestamp-bounds": "message.timestamp.before.max.ms=604800000",
	} {
		t.Run(check, func(t *testing.T) {
			w := newWorld(t)
			w.kafka.create(w.source, 1)
			w.kafka.create(w.target, 1, setting)
			// The old record is neither the first nor the last.
			sent := w.kafka.produce(w.source, slices.Concat(numbered(0, 1, 1), aged(numbered(1, 2, 1)), numbered(2, 3, 1))...)
			w.wantRefusal(copyJob, check)
			w.archiveSource()
			w.wantRefusal(copyJob+" --archive $ARCHIVE", check)

			w.run(copyJob + " --dry-run --from -48h").wantDone(summary{DryRun: true, Published: 2})
			w.run(copyJob + " --dry-run --offsets 0:2..").wantDone(summary{DryRun: true, Published: 1})
			w.run(copyJob + " --timestamps now").wantDone(summary{Published: 3})
			w.wantRestamped(sent)
		})
	}
}

func TestAllowOverridesOneCheckOnly(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 2, "retention.ms=604800000")
	sent := w.kafka.produce(w.source, aged(numbered(0, 3, 1))...)
	w.wantRefusal(copyJob+" --allow retention", "partition-count")
	w.run(copyJob+" --allow retentoin").wantExit(2).wantMention("retentoin", "retention")
	w.run(copyJob + " --allow retention --allow partition-count").wantDone(summary{Published: 3})
	w.wantTarget(sent)
}

func TestCreatedTargetIsCheckedToo(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "retention.ms=604800000")
	w.kafka.produce(w.source, aged(numbered(0, 3, 1))...)
	w.wantRefusal(copyJob+" --create", "retention")
}

func TestLogAppendTimeTarget(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 1, "message.timestamp.type=LogAppendTime")
	sent := w.kafka.produce(w.source, numbered(0, 3, 1)...)
	w.wantRefusal(copyJob, "log-append-time")
	w.run(copyJob + " --allow log-append-time").wantDone(summary{Published: 3})
	w.wantRestamped(sent)
}

func TestNullKeysAndACompactedTarget(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.kafka.create(w.source, 1)
		w.kafka.create(w.target, 1, "cleanup.policy=compact")
		w.kafka.create(w.rejects, 1)
		records := numbered(0, 4, 1)
		records[1].Key, records[2].Key = []byte{}, nil
		sent, flags := w.feed(via, records)
		w.wantRefusal(copyJob+flags, "null-keys")

		w.run(copyJob + flags + " --allow null-keys --rejects $REJECTS --max-rejects 1").
			wantDone(summary{Published: 3, Rejected: 1, Reasons: map[string]int{"null_key": 1}})
		w.wantTarget([]record{sent[0], sent[1], sent[3]})
		w.wantRejects(rejection{sent[2], "null_key"})
	})
}

func TestNewerDataInACompactedTarget(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 1, "cleanup.policy=compact")
	sent := w.kafka.produce(w.source, numbered(0, 3, 1)...)
	newer := w.kafka.produce(w.target, record{Time: epoch + 60_000, Key: sent[1].Key, Value: []byte("newer")})
	w.wantRefusal(copyJob, "newer-data")
	w.run(copyJob + " --allow newer-data --no-provenance").wantDone(summary{Published: 3})
	wantRecords(t, w.kafka.read(w.target), slices.Concat(newer, sent))
}

func TestSourceEqualToTarget(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.target = w.source
	sent := w.kafka.produce(w.source, numbered(0, 3, 1)...)
	w.wantRefusal(copyJob, "same-topic")
	w.wantRefusal(copyJob+" --target-brokers "+w.kafka.Broker, "same-topic")

	// It stops at the end that it saw at its start, and does not chase its own output.
	w.run(copyJob + " --allow same-topic --no-provenance").wantDone(summary{Published: 3})
	wantRecords(t, w.kafka.read(w.source), slices.Concat(sent, sent))
}

func TestRejectsNeedATopicOfTheirOwnThatKeepsThemAll(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 3, 1)...)
	w.wantRefusal(copyJob+" --rejects $TARGET", "same-topic")
	w.wantRefusal(copyJob+" --rejects $SOURCE", "same-topic")
	w.kafka.recreate(w.rejects, 1, "cleanup.policy=compact")
	w.wantRefusal(copyJob+" --rejects $REJECTS", "rejects-topic")
}

func TestJobTopicThatCouldLoseCheckpoints(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 3, 1)...)
	w.kafka.create("_reprise_jobs", 1, "cleanup.policy=compact,delete")
	w.wantRefusal(copyJob, "job-topic")
	w.kafka.recreate("_reprise_jobs", 3, "cleanup.policy=compact")
	w.wantRefusal(copyJob, "job-topic")
}

func TestAllFindingsComeAtOnce(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 3)
	w.kafka.create(w.target, 2, "cleanup.policy=compact,delete", "retention.ms=604800000")
	p := w.payments(append(withRejects("1%"), paymentMigrations, "", "register: true", "register: false")...)
	records := aged(p.records(6, 3))
	records[3].Key = nil
	w.kafka.produce(w.source, records...)
	w.kafka.produce(w.target, numbered(0, 1, 1)...)

	w.wantRefusal("replay plan.yaml --json",
		"no-path", "missing-target", "missing-schema", "partition-count", "retention", "null-keys", "newer-data")
}

func TestRefusalNeitherCreatesNorRegisters(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	p := w.payments(paymentMigrations, "", "register: true", "register: true\n  create: true")
	w.kafka.produce(w.source, p.records(2, 1)...)
	w.wantRefusal("replay plan.yaml --json", "no-path")
}
