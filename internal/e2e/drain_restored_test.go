package e2e

import (
	"testing"
	"time"
)

func TestRestoredRejectsCanBeDrained(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments(withRejects("9")...)
	records := p.records(2, 1)
	records[1].Value = p.negative()
	w.kafka.produce(w.source, records...)
	w.run("replay plan.yaml").wantExit(3)
	for _, name := range []string{"first", "second"} {
		w.run("job verify" + w.restoreTopic(w.rejects, " --name "+w.prefix+name)).wantExit(0)
	}
	w.write("contract.yaml", "owner: billing")
	w.run("dlq drain plan.yaml --json --allow ledger-lost").wantDone(summary{Published: 1})
	got := w.kafka.read(w.target)[1]
	if got.header("reprise.source") != w.source+"/0/1" || got.Time != records[1].Time || got.header("reprise.error.source") != "" {
		t.Errorf("it published %v", got)
	}
}

func TestRestoredLettersMayHaveBeenDrained(t *testing.T) {
	for name, flags := range map[string]string{"with provenance": "", "without": " --no-provenance"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			w.kafka.produce(w.rejects, springLetters(w.source, numbered(0, 2, 1))...)
			w.run(drainJob).wantDone(summary{Published: 2})
			w.restoreTopic(w.rejects, flags)
			w.wantNoWrites(func() { w.run(drainJob).wantFindings("ledger-lost") })

			w.kafka.produce(w.rejects, springLetter(w.source, record{Key: []byte("new"), Value: []byte("v"), Time: time.Now().UnixMilli()}, "E", "m"))
			w.run(drainJob+" --where", "record.key == 'new'").wantDone(summary{Published: 1, Filtered: 2})
			w.run(drainJob + " --allow ledger-lost").wantDone(summary{Published: 2})
			w.run(drainJob).wantDone(summary{})
		})
	}
}

func TestArchivedLettersOfARecreatedTopicAreNotPassedOverInSilence(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.rejects, springLetters(w.source, numbered(0, 2, 1))...)
	w.run("archive run --archive $ARCHIVE --topic $REJECTS").wantExit(0)
	w.kafka.recreate(w.rejects, 1)
	for range 2 { // the second time, the archive has a table of the new topic too
		w.run("dlq drain --topic $REJECTS --archive $ARCHIVE").wantExit(0).wantMention("earlier "+w.rejects, "in the part of")
		w.run("dlq ls --topic $REJECTS --archive $ARCHIVE").wantExit(0).wantMention("earlier "+w.rejects, "The part of")
		w.run("archive run --archive $ARCHIVE --topic $REJECTS").wantExit(0)
	}
	brokers := w.env["REPRISE_BROKERS"]
	delete(w.env, "REPRISE_BROKERS")
	w.run(drainJob + " --archive $ARCHIVE/$REJECTS/1 --target-brokers " + brokers).wantDone(summary{Published: 2})
	w.env["REPRISE_BROKERS"] = brokers
	w.run("dlq drain --topic $REJECTS --archive $ARCHIVE").wantExit(0).wantMention("Nothing is pending in " + w.rejects)
}
