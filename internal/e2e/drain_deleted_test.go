package e2e

import "testing"

func TestLetterDoesNotBringBackAKeyWhoseTombstoneIsGone(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact,delete", "retention.ms=-1")
	w.kafka.create(w.rejects, 1)
	tombstone := record{Time: epoch + 2, Key: []byte("deleted")}
	sent := w.kafka.produce(w.source, keyed("deleted", "1", 0), keyed("updated", "1", 1), tombstone, keyed("quiet", "1", 3), keyed("updated", "2", 4))
	w.kafka.expire(w.source, 3) // as the cleaner would leave it
	w.kafka.produce(w.rejects, springLetters(w.source, sent[:4])...)
	w.run(drainJob+" --where", "dlq.offset != 2").wantDone(summary{Published: 1, Filtered: 1, Rejected: 2, Reasons: map[string]int{"deleted_key": 1, "newer_value": 1}})
	w.run(drainJob+" --where", "dlq.offset == 2").wantDone(summary{Published: 1, Filtered: 2})
}

func TestAbsentKeyIsInDoubtOnlyOnceATombstoneCouldHaveGone(t *testing.T) {
	const week = 7 * 24 * 3_600_000
	w := newWorld(t)
	w.kafka.create(w.target, 1, "cleanup.policy=compact", "delete.retention.ms=604800000")
	w.kafka.create(w.rejects, 1)
	w.kafka.produce(w.target, keyed("alive", "0", -3*week), keyed("updated", "2", 0))
	w.kafka.produce(w.rejects, springLetters(w.source, []record{
		keyed("recent", "1", 0), keyed("old", "1", -2*week), keyed("alive", "1", -2*week), keyed("updated", "1", -2*week),
	})...)
	w.run(drainJob + " --to $TARGET").wantDone(summary{Published: 2, Rejected: 2, Reasons: map[string]int{"deleted_key": 1, "newer_value": 1}})
	w.run(drainJob + " --to $TARGET --allow deleted-key").wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"newer_value": 1}})
}
