package e2e

import (
	"testing"
	"time"
)

// restoreTopic archives a topic, deletes it and brings it back. It returns the restore's flags.
func (w *world) restoreTopic(topic, flags string) string {
	w.t.Helper()
	w.run("archive run --archive $ARCHIVE --topic " + topic).wantExit(0)
	w.kafka.remove(topic)
	flags = " --archive $ARCHIVE --topic " + topic + " --to " + topic + " --create" + flags
	w.run("replay" + flags).wantExit(0)
	return flags
}

func TestRestoredTopicsOffsetsDoNotPassForTheOldOnes(t *testing.T) {
	for name, flags := range map[string]string{"with provenance": "", "without": " --no-provenance"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			w.kafka.create(w.prefix+".retry", 1)
			sent := w.kafka.produce(w.source, numbered(0, 6, 1)...)
			w.kafka.produce(w.rejects, shareLetter(w.source, sent[2]))
			w.kafka.expire(w.source, 2) // so each record comes back two offsets earlier
			w.restoreTopic(w.source, flags)
			drain, pending := drainJob+" --to "+w.prefix+".retry", summary{Rejected: 1, Reasons: map[string]int{"no_original": 1}}
			w.run(drain).wantDone(pending).wantMention("restored")

			w.kafka.produce(w.rejects, shareLetter(w.source, record{Offset: 1, Time: time.Now().UnixMilli()}))
			pending.Published = 1
			w.run(drain).wantDone(pending)
			w.run(drain + " --archive $ARCHIVE").wantDone(summary{Published: 1})
			wantRecords(t, w.drained(w.prefix+".retry"), []record{sent[3], sent[2]})
		})
	}
}

func TestOriginalComesFromTheTopicThatItsLetterMeant(t *testing.T) {
	const hour = 3_600_000
	w := newWorld(t)
	w.createTopics(1)
	old := w.kafka.produce(w.source, keyed("a", "old", 0), keyed("b", "old", 1), keyed("c", "old", 2), keyed("d", "old", 3))
	w.archiveSource()
	w.kafka.recreate(w.source, 1)
	// The first was copied in with its timestamp, and nothing says when.
	now := w.kafka.produce(w.source, keyed("b", "old", 1), keyed("e", "new", hour), keyed("f", "new", hour))
	w.kafka.produce(w.rejects, shareLetter(w.source, old[0]), shareLetter(w.source, old[1]), shareLetter(w.source, now[2]), shareLetter(w.source, old[3]))
	w.run(drainJob + " --to $TARGET --archive $ARCHIVE").wantDone(summary{Published: 3, Rejected: 1, Reasons: map[string]int{"no_original": 1}})
	wantRecords(t, w.drained(w.target), []record{old[1], now[2], old[3]})
}

func TestOriginalHasTheTimestampThatItsLetterGives(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, keyed("a", "another", 0))
	w.kafka.produce(w.rejects, springLetter(w.source, record{Time: epoch + 5}, "E", "m"))
	w.run(drainJob).wantDone(summary{Rejected: 1, Reasons: map[string]int{"no_original": 1}})
}
