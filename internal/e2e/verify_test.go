package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// A proof is what job verify --json prints.
type proof struct {
	Verdict                              string
	Read, Matched                        int
	Missing, Extra, Changed, Reordered   int
	Repeated, Compacted, Drained, Others int
}

// verify checks a replay's line, and returns the differences as "kind source".
func (w *world) verify(replay string, want proof) (r result, differences []string) {
	w.t.Helper()
	r = w.run("job verify" + strings.TrimPrefix(replay, "replay"))
	var got struct {
		proof
		Differences []struct{ Kind, Source string }
		Unproven    []string
	}
	if r.decode(&got); got.proof != want || (want.Verdict == "partial" && len(got.Unproven) == 0) {
		r.fatalf("want %+v", want)
	}
	for _, d := range got.Differences {
		differences = append(differences, d.Kind+" "+d.Source)
	}
	slices.Sort(differences)
	return r.wantExit(map[string]int{"differs": 1}[want.Verdict]), differences
}

func verified(n int) proof { return proof{Verdict: "verified", Read: n, Matched: n} }

// tamper replaces the target's partition 0 with a copy that has lost its second record,
// has another value in its fourth, has its sixth and seventh swapped, and its ninth twice.
// It returns the differences, given the source's records of that partition.
func (w *world) tamper(sent []record) []string {
	held := keep(w.kafka.read(w.target), func(r record) bool { return r.Partition == 0 })
	w.kafka.expire(w.target, w.kafka.offsets(w.kafka.admin.ListEndOffsets, w.target)[0])
	held[3].Value = []byte("forged")
	held[5], held[6] = held[6], held[5]
	w.kafka.produce(w.target, append(slices.Delete(slices.Clone(held), 1, 2), held[8])...)
	sent = byPartition(sent)
	return []string{"changed " + w.origin(sent[3]), "extra " + w.origin(sent[8]), "missing " + w.origin(sent[1]), "reordered " + w.origin(sent[6])}
}

func tampered(n int) proof {
	return proof{Verdict: "differs", Read: n, Matched: n - 2, Missing: 1, Extra: 1, Changed: 1, Reordered: 1}
}

func TestVerifyNamesEachKindOfDifference(t *testing.T) {
	for name, flags := range map[string]string{"with provenance": "", "without": " --no-provenance"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(2)
			w.kafka.produce(w.target, numbered(900, 904, 2)...) // before the job
			sent, job := w.kafka.produce(w.source, numbered(0, 40, 2)...), copyJob+flags
			w.run("job verify --topic $SOURCE --to $TARGET").wantExit(2).wantMention("no job")
			w.run(job).wantExit(0)
			w.wantNoWrites(func() { w.verify(job, verified(40)) })
			w.run("job verify --topic $SOURCE --to $TARGET --name $JOB --timestamps now" + flags).wantExit(2).wantMention("plan-changed")

			w.kafka.expire(w.target, 4)
			r, _ := w.verify(job, proof{Verdict: "differs", Read: 40, Matched: 38, Missing: 2})
			r.wantMention("expired")

			w.kafka.recreate(w.target, 2)
			if flags == "" {
				sent = withProvenance(w, sent)
			}
			w.kafka.produce(w.target, sent...)
			job += " --allow target-recreated"
			want := w.tamper(sent)
			if _, got := w.verify(job, tampered(40)); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			w.run("job verify --topic $SOURCE --to $TARGET --name $JOB --allow target-recreated --limit 3"+flags).wantExit(1).wantMention("differs in its value", "and 1 more")
		})
	}
}

func TestVerifyAmongOtherProducersInLittleMemory(t *testing.T) {
	const n = 6000
	for name, c := range map[string]struct{ flags, verdict string }{
		"hashed":        {" --partitioner murmur2 --timestamps now", "verified"},
		"no provenance": {" --no-provenance", "partial"},
		"both":          {" --partitioner crc32 --no-provenance", "partial"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(2)
			w.kafka.produce(w.source, numbered(0, n, 2)...)
			job := copyJob + c.flags
			w.run(job + " --shard 1/2 --limit 100").wantState("limited")
			w.verify(job, proof{Verdict: "partial", Read: 100, Matched: 100})
			w.kafka.produce(w.target, numbered(n, 2*n, 2)...)
			w.run(job + " --shard 1/2").wantExit(0)
			w.run(job + " --shard 0/2").wantExit(0)
			w.verify(job+" --memory 1MiB", proof{Verdict: c.verdict, Read: n, Matched: n, Others: n})
		})
	}
}

func TestVerifyKnowsRejectsDuplicatesAndTheirDrain(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	p := w.payments(withRejects("5")...)
	const identity = "identity: {key: [id], window: 40}\n"
	w.write("contract.yaml", paymentContract+identity)
	records := p.records(20, 2)
	records[4].Value, records[10].Value = p.negative(), records[8].Value
	sent := w.kafka.produce(w.source, records...)
	w.run(planJob).wantExit(3)
	want := proof{Verdict: "verified", Read: 20, Matched: 19}
	w.verify(planJob, want)

	w.write("contract.yaml", identity)
	w.run("dlq drain plan.yaml --json").wantDone(summary{Published: 1})
	w.write("contract.yaml", paymentContract+identity)
	want.Drained = 1
	w.verify(planJob, want)

	w.kafka.produce(w.rejects, w.kafka.read(w.rejects)...)
	w.kafka.produce(w.target, withProvenance(w, p.upcast(sent[10:11]))...)
	want.Verdict, want.Extra = "differs", 2
	if _, got := w.verify(planJob, want); !slices.Equal(got, []string{"extra " + w.origin(sent[4]), "extra " + w.origin(sent[10])}) {
		t.Errorf("got %q", got)
	}

	forged := withProvenance(w, []record{{Offset: 9999, Time: epoch, Value: []byte("no reject of this job")}})[0]
	forged.Headers = append(forged.Headers, header{Key: "reprise.attempts", Value: []byte("1")})
	w.kafka.produce(w.target, forged)
	want.Extra++
	w.verify(planJob, want)
}

func TestVerifyAllowsForCompactionAtBothEnds(t *testing.T) {
	w := newFakeWorld(t)
	w.kafka.create(w.source, 1, "cleanup.policy=compact")
	records := numbered(0, 10, 1)
	records[7].Key = records[2].Key
	w.kafka.produce(w.source, records...)
	w.archiveSource()
	w.run(copyJob + " --create").wantExit(0)
	w.kafka.produce(w.target, numbered(5, 6, 1)...)
	for _, topic := range []string{w.source, w.target} { // the last batch is never compacted
		w.kafka.produce(topic, numbered(99, 100, 1)...)
	}
	w.kafka.produce(w.source, numbered(0, 1, 1)...)
	w.kafka.produce(w.source, numbered(98, 99, 1)...)
	w.kafka.Fake.Compact()
	w.verify(copyJob+" --archive $ARCHIVE", proof{Verdict: "partial", Read: 10, Matched: 8, Compacted: 2, Others: 2})
	r, _ := w.verify(copyJob, proof{Verdict: "partial", Read: 8, Matched: 7, Compacted: 1, Others: 2})
	r.wantMention("the source no longer has 2 records")
}

func TestVerifyOfAResetAndAnAtLeastOnceJob(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 10, 1)...)
	w.run(copyJob).wantExit(0)
	w.run("job reset $JOB").wantExit(0)
	w.run(copyJob + " --at-least-once --limit 4").wantExit(0)
	w.kafka.produce(w.target, withProvenance(w, sent[4:7])...) // as by a run that died before its checkpoint
	w.verify(copyJob, proof{Verdict: "partial", Read: 4, Matched: 4})
	w.run(copyJob + " --at-least-once --limit 4").wantExit(0)
	r, _ := w.verify(copyJob, proof{Verdict: "partial", Read: 8, Matched: 8, Repeated: 3})
	r.wantMention("was reset", "has not finished")

	w.kafka.recreate(w.target, 1) // and with it go the marks
	w.run(copyJob + " --allow target-recreated").wantExit(0)
	w.verify(copyJob, proof{Verdict: "differs", Read: 10, Matched: 2, Missing: 8})
}

func TestVerifyBesideAFollower(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	p := w.payments()
	records := p.records(12, 2)
	w.kafka.produce(w.source, records[0]) // so the range lacks a version and a partition
	follower := w.start(planJob + " --follow")
	follower.awaitLog("starting")
	for _, until := range []int{6, 12} {
		w.kafka.produce(w.source, records[max(until-6, 1):until]...)
		w.awaitStatus(fmt.Sprint("it has read ", until), func(s standing) bool { return s.Read == until })
		w.verify(planJob, verified(until))
	}
	follower.signal(os.Interrupt).wait().wantExit(130)
}
