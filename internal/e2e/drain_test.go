package e2e

import (
	"slices"
	"strconv"
	"syscall"
	"testing"
)

func TestDrainOneCauseTodayAndTheRestLater(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	records := numbered(0, 12, 3)
	records[0].Headers = []header{textHeader("t", "1"), {Key: "null"}, textHeader("t", "2")}
	records[1].Value = nil
	sent := w.kafka.produce(w.source, records...)
	w.kafka.produce(w.rejects, springLetters(w.source, sent)...)

	const timeouts = "dlq.exception.endsWith('TimeoutException')"
	w.wantNoWrites(func() {
		w.run(drainJob+" --dry-run --where", timeouts).wantDone(summary{DryRun: true, Published: 6, Filtered: 6})
	})
	w.run(drainJob+" --limit 2 --where", timeouts).wantDone(summary{Published: 2, Filtered: 1}).wantPending(10)
	w.run(drainJob+" --name monday --where", timeouts).wantDone(summary{Published: 4, Filtered: 6}).wantPending(6)
	wantRecords(t, w.drained(w.source), everyOther(sent, 0))

	letters := w.letters("--topic $REJECTS")
	w.wantGroups(letters.Causes, "shop.NoSuchCustomer|no customer #|6+0", "java.net.SocketTimeoutException|no answer after # ms|0+6")
	w.wantGroups(letters.Origins, "$SOURCE||6+6")
	if s := letters.Causes[0].Sample; s.Offset != 1 || s.Origin != w.origin(sent[1]) || s.Key != "key-1" || s.Message != "no customer c-1" {
		t.Errorf("the sample is %+v", s)
	}

	w.run(drainJob + " --name next-week").wantDone(summary{Published: 6}).wantPending(0)
	wantRecords(t, w.drained(w.source), slices.Concat(everyOther(sent, 0), everyOther(sent, 1)))
	w.wantNoWrites(func() { w.run("dlq drain --topic $REJECTS").wantExit(0).wantMention("nothing is pending") })
}

func TestQuarantineIsDrainedByTheMendedPlan(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	p := w.payments(withRejects("10")...)
	records := p.records(10, 2)
	good := slices.Clone(records)
	for _, i := range []int{2, 4, 7} { // a bug negated them
		records[i].Value = p.v1.encode(fields{"id": string(records[i].Key), "euros": -1})
	}
	records[9].Value = []byte("beyond repair")
	sent := w.kafka.produce(w.source, records...)
	w.run("replay plan.yaml --json").wantDone(summary{Published: 6, Rejected: 4, Reasons: map[string]int{"rule:not_negative": 3, "decode": 1}})
	w.run("replay plan.yaml").wantMention("the rejects went to " + w.rejects)
	w.run("job status plan.yaml").wantExit(2).wantMention("give the job's name")
	w.run("dlq drain --topic $REJECTS --dry-run").wantMention("just as they were rejected")
	w.wantGroups(w.letters("plan.yaml").Versions, "$SOURCE-value v1||3+0", "(none)||1+0")

	w.run("dlq drain plan.yaml --json").wantDone(summary{Rejected: 4, Reasons: map[string]int{"rule:not_negative": 3, "decode": 1}})
	// The condition holds only of the original record, and not of the reject.
	repair := "  to: 2\n  repairs:\n    - {name: sign, version: 1, set: {euros: -event.euros}, when: \"record.topic == '$SOURCE' && record.timestamp < timestamp(" +
		strconv.FormatInt(epoch/1000+60, 10) + ")\"}"
	w.payments(append(withRejects("10"), "  to: 2", repair)...)
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 3, Rejected: 1, Reasons: map[string]int{"decode": 1}}).wantPending(1)

	got := map[string]record{}
	for _, r := range w.kafka.read(w.target) {
		got[r.header("reprise.source")+got[r.header("reprise.source")].header("reprise.job")] = r // a duplicate gets a key of its own
	}
	for i, want := range p.upcast(good)[:9] {
		if r := got[w.origin(sent[i])]; !r.withoutProvenance().same(want) || r.header("reprise.error.reason") != "" || len(got) != 9 {
			t.Errorf("of %d records, that for %s is %v, want %v", len(got), w.origin(sent[i]), r, want)
		}
	}
	if n := len(w.kafka.read(w.rejects)); n != 4 {
		t.Errorf("the quarantine has %d records", n)
	}
}

func TestQuarantineIsDrainedWithTheSourceRegistryGone(t *testing.T) {
	old := doomedWorld(t)
	old.kafka.create(old.source, 1)
	records := old.payments().records(2, 1)
	old.kafka.produce(old.source, records...)

	w := old.disaster()
	w.registry.register("unrelated", avroRecord("Other", avroField("id", `"string"`), avroField("n", `"long"`)))
	w.write("plan.yaml", `{name: $JOB, source: {topic: $SOURCE, archive: "$ARCHIVE"}, contract: contract.yaml, rejects: {topic: $REJECTS, max: 9},
		upcast: {to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}, target: {topic: $TARGET, create: true, register: true}}`)
	w.write("contract.yaml", "rules: [{name: wrong, check: event.cents < 0}]")
	w.run("replay plan.yaml --json").wantDone(summary{Rejected: 2, Reasons: map[string]int{"rule:wrong": 2}})
	w.write("contract.yaml", paymentContract)
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 2, Versions: map[string]int{"1": 1, "2": 1}})
	wantRecords(t, w.drained(w.target), payments{w: w}.upcast(records))
}

func TestASecondRejectionKeepsTheWayHome(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	parked := w.prefix + ".parked"
	p := w.payments()
	sent := w.kafka.produce(w.source, record{Partition: 2, Time: epoch, Key: []byte("k"), Value: p.negative()})
	w.kafka.produce(w.rejects, springLetters(w.source, sent)...)
	w.write("drain.yaml", "{name: d, source: {dlq: $REJECTS}, upcast: {to: 1}, contract: c.yaml, target: {create: true}, rejects: {topic: "+parked+", max: 1}}")
	w.write("c.yaml", "rules: [{name: paid, check: event.euros > 0}]")
	rejected := summary{Rejected: 1, Reasons: map[string]int{"rule:paid": 1}}
	w.run("dlq drain drain.yaml --json").wantDone(rejected).wantPending(0)
	w.run("dlq drain drain.yaml --json --topic " + parked + " --rejects " + parked + "2").wantDone(rejected)
	w.run("dlq drain drain.yaml --json").wantDone(summary{})

	w.run("dlq drain --json --no-provenance --topic " + parked + "2").wantDone(summary{Published: 1})
	wantRecords(t, w.kafka.read(w.source), slices.Concat(sent, sent))
}

func TestRacingDrainsWithKillsPublishEachLetterOnce(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	sent := numbered(0, 3000, 3)
	letters := springLetters(w.source, sent)
	for i := range letters {
		letters[i].Partition = sent[i].Partition
	}
	w.kafka.produce(w.rejects, letters...)
	for round := range 4 {
		before := w.kafka.written(w.source)
		racers := []*process{
			w.start(drainJob + " --rate 200/s --name all"),
			w.start(drainJob+" --rate 200/s --name some --where", "dlq.partition != "+strconv.Itoa(round%3)),
		}
		eventually(t, "one of them publishes", func() bool { return w.kafka.written(w.source) > before+100 })
		for _, p := range racers {
			_ = p.cmd.Process.Signal(syscall.SIGKILL) // the one that was fenced has gone already
			if r := p.wait(); r.code != killed {
				r.wantExit(1).wantMention("taken over")
			}
		}
	}
	w.run(drainJob).wantExit(0).wantPending(0)
	wantRecords(t, w.drained(w.source), sent)
}

func TestDrainStopsAtTheEndThatItSaw(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.rejects, springLetters(w.source, numbered(0, 30, 1))...)
	p := w.start(drainJob + " --rate 20/s")
	p.await("it publishes", func() bool { return w.kafka.written(w.source) > 0 })
	w.kafka.produce(w.rejects, springLetters(w.source, numbered(30, 35, 1))...)
	p.wait().wantDone(summary{Published: 30})
	w.run(drainJob).wantDone(summary{Published: 5})
	wantRecords(t, w.drained(w.source), numbered(0, 35, 1))
}

func TestRepeatOffenderIsParked(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 1, 1)...)
	failAgain := func() {
		all := w.kafka.read(w.source)
		w.kafka.produce(w.rejects, springLetters(w.source, all[len(all)-1:])...)
	}
	for range 3 {
		failAgain()
		w.run(drainJob).wantDone(summary{Published: 1})
	}
	failAgain()
	w.run(drainJob).wantDone(summary{Rejected: 1, Reasons: map[string]int{"parked": 1}}).wantPending(1)
	w.run(drainJob + " --max-attempts 4").wantDone(summary{Published: 1})
	if last := w.kafka.read(w.source)[4]; last.header("reprise.attempts") != "4" || len(last.Headers) != 3 {
		t.Errorf("after four trips the record is %v", last)
	}
}

func TestDrainSelectsByPayloadKeyHeaderAndTime(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	records := numbered(0, 6, 1)
	records[0].Value, records[1].Value = []byte(`{"id": "refund"}`), p.negative()
	records[2].Value, records[3].Headers = []byte(`{"id": "other"}`), []header{textHeader("tenant", "acme")}
	w.kafka.produce(w.rejects, springLetters(w.source, records)...)

	w.run(drainJob+" --offsets 0:0..3 --where", "event.id == 'refund'").wantDone(summary{Published: 2, Filtered: 1})
	w.run(drainJob+" --where", "record.headers[?'tenant'] == optional.of('acme') || record.key == 'key-2'").wantDone(summary{Published: 2, Filtered: 2})
	w.run(drainJob + " --from " + strconv.FormatInt(records[5].Time+60_000, 10)).wantDone(summary{Published: 1})
	w.run(drainJob+" --where", "event.id == 'x'").wantDone(summary{Rejected: 1, Reasons: map[string]int{"where": 1}})
	w.run(drainJob+" --where", "dlq.exceptoin == ''").wantExit(2).wantMention(`did you mean "exception"`)
	wantRecords(t, w.drained(w.source), slices.Delete(records, 4, 5))
}

func TestLettersWithNoHeadersNeedATargetAndGoByKey(t *testing.T) {
	w := newWorld(t)
	w.createTopics(4)
	// Java's murmur2 of these is -973932308, -790332482 and 479470107.
	w.kafka.produce(w.rejects, record{Time: epoch, Key: []byte("21"), Partition: 1}, record{Time: epoch, Key: []byte("foobar")}, record{Time: epoch, Key: []byte("abc")})
	w.wantNoWrites(func() { w.run(drainJob).wantExit(2).wantMention("--to") })
	w.run(drainJob + " --to $TARGET").wantDone(summary{Published: 3})
	wantRecords(t, w.drained(w.target), []record{
		{Time: epoch, Key: []byte("21")}, {Time: epoch, Key: []byte("foobar"), Partition: 2}, {Time: epoch, Key: []byte("abc"), Partition: 3},
	})
}

func TestInHouseDialect(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	w.kafka.produce(w.rejects, record{Time: epoch, Value: []byte("v"), Headers: []header{
		textHeader("from", w.source), textHeader("mine", "1"), textHeader("part", "1"), textHeader("why", "Boom"), textHeader("retry-at", "soon"),
	}})
	w.write("drain.yaml", "{name: d, source: {dlq: $REJECTS, dialect: {topic: from, partition: part, exception: why, strip: retry-*}}}")
	w.wantGroups(w.letters("drain.yaml").Causes, "Boom||1+0")
	w.run("replay drain.yaml --json").wantDone(summary{Published: 1})
	wantRecords(t, w.drained(w.source), []record{{Partition: 1, Time: epoch, Value: []byte("v"), Headers: []header{textHeader("mine", "1")}}})
}
