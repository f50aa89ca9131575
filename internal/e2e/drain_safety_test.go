package e2e

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func TestLetterThatCannotGoHomeStaysPendingWithAReason(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	r, later := numbered(0, 1, 1)[0], w.prefix+".later"
	to := func(topic string) record { return springLetter(topic, r, "E", "m") }
	malformed, far := to(w.source), r
	malformed.Headers[1].Value, far.Partition = []byte("0"), 7
	w.kafka.produce(w.rejects, to(w.source), malformed, to(later), to("__consumer_offsets"), to("_reprise_jobs"), to("_schemas"),
		to(w.rejects), to(w.target), springLetter(w.source, far, "E", "m"), r)

	line := drainJob + " --only-to *.raw,*.later"
	want := summary{DryRun: true, Published: 1, Rejected: 9, Reasons: map[string]int{
		"malformed_header": 1, "no_topic": 1, "internal_topic": 4, "not_allowed": 1, "no_partition": 1, "no_origin": 1,
	}}
	var rehearsal drainSummary
	w.run(line + " --dry-run").wantDone(want).decode(&rehearsal)
	if want := []destination{
		{"", 0, 1}, {"__consumer_offsets", 0, 1}, {"_reprise_jobs", 0, 1}, {"_schemas", 0, 1}, {w.target, 0, 1}, {later, 0, 1}, {w.rejects, 0, 1}, {w.source, 1, 2},
	}; !slices.Equal(rehearsal.Destinations, want) {
		t.Errorf("the destinations are %v, want %v", rehearsal.Destinations, want)
	}
	want.DryRun = false
	w.run(line + " --create --rejects " + w.prefix + ".parked").wantDone(want).wantPending(9)
	if _, created := w.footprint()[later]; created || w.kafka.written(w.target)+w.kafka.written(w.prefix+".parked") > 0 {
		t.Error("a letter went where it must not")
	}

	w.kafka.create(later, 1)
	w.run(drainJob + " --origin " + later).wantDone(summary{Published: 1, Filtered: 8})
	w.run(drainJob + " --to _schemas").wantFindings("same-topic")
	w.run(drainJob + " --to $REJECTS").wantFindings("same-topic")
}

func TestLetterWithoutAPayloadIsNeverATombstone(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	records := numbered(0, 4, 1)
	records[3].Headers = []header{textHeader("trace", "1")}
	sent := w.kafka.produce(w.source, records...)
	w.archiveSource()
	w.kafka.produce(w.rejects, shareLetter(w.source, sent[0]), shareLetter(w.source, sent[3]), shareLetter(w.source, record{Offset: 99}))
	w.kafka.expire(w.source, 2)

	w.run(drainJob+" --where", "record.key != 'key-2'").wantDone(summary{Published: 1, Rejected: 2, Reasons: map[string]int{"no_original": 2}})
	w.run(drainJob + " --archive $ARCHIVE").wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"no_original": 1}})
	wantRecords(t, w.drained(w.source), []record{sent[3], sent[0]})

	// Another record has that offset now.
	w.kafka.recreate(w.source, 1)
	w.kafka.produce(w.source, numbered(1000, 1002, 1)...)
	w.kafka.produce(w.rejects, shareLetter(w.source, sent[1]))
	w.run(drainJob).wantDone(summary{Rejected: 2, Reasons: map[string]int{"no_original": 2}}).wantMention("recreated")
}

func TestLetterWithAnEmptyEventIsNeverATombstone(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	v1 := w.registry.registerAs(sr.TypeProtobuf, w.source+"-value", `syntax = "proto3"; message M { string id = 1; }`)
	v2 := w.registry.registerAs(sr.TypeProtobuf, w.source+"-value", `syntax = "proto3"; message M { string id = 1; bool paid = 2; }`)
	empty := record{Time: epoch, Key: []byte("k"), Value: []byte{}, Headers: []header{{Key: "__value_schema_id", Value: frame(v1, 0)}}}
	w.kafka.produce(w.rejects, springLetter(w.source, empty, "E", "m"))
	w.write("plan.yaml", "name: $JOB\nsource: {dlq: $REJECTS}\nupcast: {to: 2}\n")
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 1})
	empty.Headers[0].Value = frame(v2, 0)
	wantRecords(t, w.drained(w.source), []record{empty})
}

func TestShareGroupsCopyIsCompletedWhileItsOriginalLasts(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	records := numbered(0, 3, 1)
	for i := range records {
		records[i].Headers = []header{textHeader("trace", "1")}
	}
	sent := w.kafka.produce(w.source, records...)
	w.kafka.expire(w.source, 1)
	sent[1].Value = []byte("not what that offset has now")
	for _, r := range sent {
		letter := shareLetter(w.source, r)
		letter.Key, letter.Value = r.Key, r.Value
		w.kafka.produce(w.rejects, letter)
	}
	w.run(drainJob).wantDone(summary{Published: 3}).wantMention("lack their originals' headers")
	for i := range 2 {
		sent[i].Headers, sent[i].Time = nil, sent[i].Time+60_000
	}
	wantRecords(t, w.drained(w.source), sent)
}

func TestPlainJSONFromARuleActionGoesBackInItsWireFormat(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	letter := func(topic, value string) record {
		return record{Time: epoch, Value: []byte(value), Headers: []header{textHeader("__rule.name", "paid"), textHeader("__rule.topic", topic)}}
	}
	w.kafka.produce(w.rejects, letter(w.source, `{"id":"a","cents":5}`), letter(w.source, `{"id":"b","euros":1}`), letter(w.source, `{"id":"c","yen":1}`),
		letter(w.source, `{"id":"<REDACTED>","cents":5}`), letter(w.source, `{"id":"PFJFREFDVEVEPg==","cents":5}`), letter(w.target, `{"id":"a"}`))
	w.run(drainJob).wantDone(summary{Published: 3, Rejected: 3, Reasons: map[string]int{"decode": 1, "not_original": 2}})
	wantRecords(t, w.drained(w.source), []record{
		{Time: epoch, Value: p.v2.encode(fields{"id": "a", "cents": 5})}, {Time: epoch, Value: p.v1.encode(fields{"id": "b", "euros": 1})},
	})
	wantRecords(t, w.drained(w.target), []record{{Time: epoch, Value: []byte(`{"id":"a"}`)}}) // it has no subject
}

func TestNewerValueInACompactedTopicIsNotReplaced(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact")
	w.kafka.create(w.rejects, 1)
	value := func(key, text string) record { return record{Time: epoch, Key: []byte(key), Value: []byte(text)} }
	sent := w.kafka.produce(w.source, value("updated", "1"), value("deleted", "1"), value("twice", "1"), value("twice", "2"), value("quiet", "1"),
		value("updated", "2"), record{Time: epoch, Key: []byte("deleted")})
	w.kafka.produce(w.rejects, springLetters(w.source, sent[:5])...)

	w.run(drainJob).wantDone(summary{Published: 2, Rejected: 3, Reasons: map[string]int{"newer_value": 3}})
	wantRecords(t, w.drained(w.source), sent[3:5])
	w.run(drainJob + " --allow newer-data").wantDone(summary{Published: 3})
}

func keyed(key, value string, ms int64) record {
	return record{Time: epoch + ms, Key: []byte(key), Value: []byte(value)}
}

func TestLetterThatSaysNeitherWhereNorWhenIsPlacedByItsValue(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact")
	w.kafka.create(w.rejects, 1)
	sent := w.kafka.produce(w.source, keyed("a", "1", 0), keyed("a", "2", 1), keyed("b", "1", 2), keyed("b", "2", 3))
	for _, r := range []record{sent[0], sent[3]} { // a consumer that lags fails after all were written
		r.Time, r.Headers = epoch+60_000, []header{textHeader("topic_poisoned", w.source)}
		w.kafka.produce(w.rejects, r)
	}
	w.run(drainJob).wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"newer_value": 1}})
	wantRecords(t, w.drained(w.source), []record{keyed("b", "2", 60_000)})
}

func TestOffsetsOfAnotherTopicOfTheNameHideNoNewerValue(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact")
	w.kafka.create(w.rejects, 1)
	sent := w.kafka.produce(w.source, keyed("a", "new", 10), keyed("b", "from a fast clock", 10), keyed("b", "last", 5))
	before := keyed("a", "old", 0)
	before.Offset = 1000
	w.kafka.produce(w.rejects, springLetters(w.source, []record{before, sent[2]})...)
	w.run(drainJob).wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"newer_value": 1}})
	wantRecords(t, w.drained(w.source), sent[2:])
}

func TestLettersOfOneMillisecondKeepTheirOrderAcrossDrains(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 1, "cleanup.policy=compact")
	w.kafka.create(w.rejects, 1)
	w.kafka.produce(w.rejects, springLetters(w.source, w.kafka.produce(w.source, keyed("a", "1", 0), keyed("a", "2", 0)))...)
	w.run(drainJob+" --to $TARGET --where", "dlq.offset == 1").wantDone(summary{Published: 1, Filtered: 1})
	w.run(drainJob + " --to $TARGET").wantDone(summary{Rejected: 1, Reasons: map[string]int{"newer_value": 1}})
}

func TestValueThatArrivesDuringADrainIsNotReplaced(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact")
	w.kafka.create(w.rejects, 1)
	sent := w.kafka.produce(w.source, numbered(0, 40, 1)...)
	w.kafka.produce(w.rejects, springLetters(w.source, sent)...)
	p := w.start(drainJob + " --rate 10/s")
	p.await("it publishes", func() bool { return w.kafka.written(w.source) > 40 })
	w.kafka.produce(w.source, sent[39])
	p.wait().wantDone(summary{Published: 39, Rejected: 1, Reasons: map[string]int{"newer_value": 1}})
}

func TestRejectDoesNotReplaceWhatItsReplayPublishedAfterIt(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 1, "cleanup.policy=compact")
	w.kafka.create(w.rejects, 1)
	p := w.payments(withRejects("9")...)
	records := p.records(4, 1)
	for i := range records { // their times cannot tell
		records[i].Time, records[i].Key = epoch, []byte{byte('a' + i/2)}
	}
	records[0].Value, records[3].Value = p.negative(), p.negative()
	w.kafka.produce(w.source, records...)
	w.run("replay plan.yaml").wantExit(3)
	w.write("contract.yaml", "owner: billing")
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 1, Rejected: 1, Reasons: map[string]int{"newer_value": 1}})
	if got := w.drained(w.target); string(got[0].Key) != "b" {
		t.Errorf("it published %v", got)
	}
}

func TestOldLettersAreRefusedOnlyWhereRetentionWouldTakeThem(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "retention.ms=604800000")
	w.kafka.create(w.rejects, 1)
	w.kafka.produce(w.rejects, springLetters(w.source, aged(numbered(0, 2, 1)))...)
	w.wantNoWrites(func() { w.run(drainJob).wantFindings("retention") })
	w.kafka.produce(w.source, numbered(5, 6, 1)...)
	w.run(drainJob).wantDone(summary{Published: 2})
}

func TestAnEmptyRangeDoesNotPassForAnEmptyTopic(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.rejects, springLetters(w.source, numbered(0, 2, 1))...)
	w.run("dlq drain --topic $REJECTS --until 2001-01-01").wantExit(0).wantMention("Nothing is pending in that range")
}

func TestExpiredLettersAreNamedAndCanComeFromAnArchive(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := numbered(0, 6, 1)
	w.kafka.produce(w.rejects, springLetters(w.source, sent)...)
	w.run("archive run --archive $ARCHIVE --topic $REJECTS").wantExit(0)
	w.kafka.expire(w.rejects, 4)
	w.run(drainJob).wantDone(summary{Published: 2}).wantMention("offsets 0..4")
	w.run(drainJob + " --archive $ARCHIVE").wantDone(summary{Published: 4})
	if r := w.run(drainJob).wantDone(summary{}); r.stderr != "" {
		r.fatalf("want no warning")
	}

	w.kafka.recreate(w.rejects, 1) // its ledger does not pass to another topic of the name
	w.kafka.produce(w.rejects, springLetters(w.source, numbered(6, 7, 1))...)
	w.run(drainJob + " --archive $ARCHIVE").wantDone(summary{Published: 1})
	wantRecords(t, w.drained(w.source), slices.Concat(sent[4:], sent[:4], numbered(6, 7, 1)))
}

func TestLetterThatWasSetAsideStillGoesHomeAsItsDialectHasIt(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	value := p.v2.encode(fields{"id": "b", "cents": 6})
	w.kafka.produce(w.rejects,
		record{Time: epoch, Value: []byte(`{"id":"a","cents":5}`), Headers: []header{textHeader("__rule.name", "paid"), textHeader("__rule.topic", w.source)}},
		record{Time: epoch, Value: value, Headers: []header{textHeader("source_topic", w.source), textHeader("source_partition", "0"), textHeader("source_offset", "7")}})
	w.write("strict.yaml", "rules: [{name: never, check: size(event.id) == 0}]")
	w.write("drain.yaml", "name: $JOB\nsource: {dlq: $REJECTS}\ncontract: strict.yaml\nrejects: {topic: $TARGET, max: 9}\n")
	w.run("dlq drain drain.yaml --json").wantDone(summary{Rejected: 2, Reasons: map[string]int{"rule:never": 2}})
	w.run("dlq drain --topic $TARGET --json").wantDone(summary{Published: 2})
	wantRecords(t, w.drained(w.source), []record{{Time: epoch, Value: p.v2.encode(fields{"id": "a", "cents": 5})}, {Time: epoch, Value: value}})
}

func TestHeaderAloneNeverLeadsToAnApplicationsOwnState(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	changelog := w.prefix + "-store-changelog"
	w.kafka.create(changelog, 1)
	for _, topic := range []string{changelog, "app-by-key-repartition", "app-join-subscription-response-topic", "kafkasql-journal", "_dek_registry_keys"} {
		w.kafka.produce(w.rejects, springLetter(topic, keyed("k", "v", 0), "E", "m"))
	}
	w.run(drainJob + " --only-to *").wantDone(summary{Rejected: 5, Reasons: map[string]int{"internal_topic": 5}})
	w.run(drainJob + " --only-to kafkasql-journal," + changelog).wantDone(summary{Published: 1, Rejected: 4, Reasons: map[string]int{"internal_topic": 4}})
}

func TestASelectionOfNothingDoesNotPassForAnEmptyTopic(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	w.kafka.produce(w.rejects, springLetters(w.source, numbered(0, 2, 1))...)
	w.run("dlq drain --topic $REJECTS --offsets 1:0..").wantExit(0).wantMention("Nothing is pending in the part of")
	w.run("dlq ls --topic $REJECTS --offsets 1:0..").wantExit(0).wantMention("The part of")
	w.run("dlq ls --topic $REJECTS --until 2001-01-01").wantExit(0).wantMention("The part of")
	w.run("dlq ls --topic $REJECTS --origin typo").wantExit(0).wantMention("The part of", "none of the 2 letters")
	w.run("dlq drain --topic $REJECTS --origin typo").wantExit(0).wantMention("none of the 2 letters")
}
