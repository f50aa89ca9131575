package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// crawl is a rate at which a job of a few thousand records outlasts any test.
const crawl = " --rate 20/s"

const planJob = "replay plan.yaml --json"

// startMidway returns a process that has committed some records and has many to go.
func (w *world) startMidway(line string) *process {
	w.t.Helper()
	// A marker in each partition may belong to the previous run.
	base := w.kafka.written(w.target) + int64(len(w.kafka.offsets(w.kafka.admin.ListEndOffsets, w.target)))
	p := w.start(line + crawl)
	p.await("it committed records", func() bool { return w.kafka.stable(w.target) > base })
	return p
}

func (w *world) interruptMidway(line string) {
	w.t.Helper()
	w.startMidway(line).signal(os.Interrupt).wait().wantExit(130)
}

func TestInterruptStopsCleanlyAndAnyMachineResumes(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(3)
			sent := w.kafka.produce(w.source, numbered(0, 5000, 3)...)

			r := w.startMidway(copyJob).signal(signal).wait().wantExit(130).wantMention("resume")
			if said, seen := r.wantState("interrupted").Published, len(w.kafka.read(w.target)); said != seen {
				r.fatalf("a consumer sees %d records", seen)
			}

			// What arrives after the first start is outside the job.
			w.kafka.produce(w.source, numbered(5000, 5010, 3)...)
			w.dir = t.TempDir()
			w.env["HOME"], w.env["TMPDIR"] = w.dir, w.dir
			w.run(copyJob).wantDone(summary{Published: len(sent)})
			w.wantTarget(sent)
		})
	}
}

func TestResumeAfterTheRecordsMovedIntoTheArchive(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.archiveSource()
	sent = append(sent, w.kafka.produce(w.source, numbered(5, 5000, 1)...)...)
	w.interruptMidway(copyJob + " --archive $ARCHIVE")

	w.archiveSource()
	w.kafka.expire(w.source, 5000)
	w.run(copyJob + " --archive $ARCHIVE").wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestResumeNoticesWhatRetentionTookMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	w.interruptMidway(copyJob)
	w.kafka.expire(w.source, 4500)
	w.wantRefusal(copyJob, "gap")
}

func TestKillWithATransactionOpen(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(2)
	sent := w.kafka.produce(w.source, numbered(0, 5000, 2)...)
	p := w.startMidway(copyJob)
	stall := w.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ConcurrentTransactions, Count: -1})
	p.await("it tries to commit", func() bool { return stall.Hits() > 0 })
	p.signal(syscall.SIGKILL).wait().wantExit(killed)
	if w.kafka.stable(w.target) == w.kafka.written(w.target) {
		t.Fatal("no transaction was left open")
	}
	stall.Remove() // only now, as its last request may still be on its way

	w.run(copyJob).wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestBrokerErrorsNeitherRepeatNorReorder(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]kfake.Fault{
		"one partition loses its leader": {Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.NotLeaderForPartition},
		"a write's reply is lost":        {Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut},
		"a transaction must be aborted":  {Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.TransactionAbortable},
		"a commit's outcome is unknown":  {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnknownServerError},
		"the source loses its leader":    {Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{1}, Err: kerr.NotLeaderForPartition},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFakeWorld(t)
			w.createTopics(2)
			sent := w.kafka.produce(w.source, numbered(0, 200, 2)...)
			if fault.Keys[0] != kmsg.Fetch { // spare the job's own start
				published := w.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: w.target, Observe: true, Count: -1})
				fault.When = func(kmsg.Request) bool { return published.Hits() > 0 }
			}
			injected := w.kafka.Fake.Fault(fault)

			w.run(copyJob + " --rate 100/s").wantDone(summary{Published: len(sent)})
			if injected.Hits() == 0 {
				t.Fatal("the fault never struck")
			}
			w.wantTarget(sent)
		})
	}
}

func TestZombieIsFencedAndLeavesItsSuccessorAlone(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	sent := w.kafka.produce(w.source, numbered(0, 5000, 3)...)
	zombie := w.startMidway(copyJob).signal(syscall.SIGSTOP)
	successor := w.startMidway(copyJob)

	zombie.signal(syscall.SIGCONT).wait().wantExit(1).wantMention("another")
	base := w.kafka.written(w.target)
	successor.await("it went on", func() bool { return w.kafka.stable(w.target) > base+3 })
	successor.signal(os.Interrupt).wait().wantExit(130)

	w.run(copyJob).wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestDryRunDoesNotFenceTheRunningJob(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	p := w.startMidway(copyJob)
	w.run(copyJob + " --dry-run").wantExit(0)
	base := w.kafka.written(w.target)
	p.await("it went on", func() bool { return w.kafka.stable(w.target) > base+1 })
	p.signal(os.Interrupt).wait().wantExit(130)
}

func TestRacingStartsPublishOnce(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	sent := w.kafka.produce(w.source, numbered(0, 3000, 3)...)
	finished := 0
	for _, p := range []*process{w.start(copyJob), w.start(copyJob), w.start(copyJob)} {
		if r := p.wait(); r.code == 0 {
			finished++
		} else {
			r.wantExit(1)
		}
	}
	if finished == 0 {
		t.Fatal("all three gave up")
	}
	w.wantTarget(sent)
}

func TestJobWithoutANameIsKnownByWhatItDoes(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 6, 1)...)
	const line = "replay --topic $SOURCE --to $TARGET --no-provenance --json --offsets "
	w.run(line + "0:0..3").wantDone(summary{Published: 3})
	w.run(line + "0:0..3 --rate 1000/s").wantDone(summary{Published: 3})
	w.run(line + "0:3..6").wantDone(summary{Published: 3})
	wantRecords(t, w.kafka.read(w.target), sent)
}

func TestRelativeTimeIsFrozenAtTheFirstStart(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, aged(numbered(0, 5, 1))...)
	sent := w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	w.interruptMidway(copyJob + " --from -48h")
	time.Sleep(time.Second) // so that -48h reads differently
	w.run(copyJob + " --from -48h").wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestChangedPlanIsRefusedOrMendsTheJobMidway(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("event.euros * 100", "100 / (event.euros == 1 && record.offset == 6 ? 0 : 1)")
	sent := w.kafka.produce(w.source, p.records(10, 1)...)
	w.run("replay plan.yaml --json").wantExit(1).wantState("stopped")
	w.wantTarget(p.upcast(sent[:6]))

	w.payments()
	w.wantRefusal("replay plan.yaml --json", "plan-changed")
	w.run("replay plan.yaml --json --allow plan-changed").wantDone(summary{Published: 10})

	w.payments("name: $JOB", "# Only the layout differs.\nname: '$JOB'")
	w.run("replay plan.yaml --json").wantDone(summary{Published: 10})
	w.wantTarget(p.upcast(sent))

	w.write("contract.yaml", paymentContract+"  - {name: small, check: event.cents < 5}\n")
	w.wantRefusal("replay plan.yaml --json", "plan-changed")
}

func TestRecreatedTarget(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	w.interruptMidway(copyJob)
	w.kafka.recreate(w.target, 1)
	w.wantRefusal(copyJob, "target-recreated")

	w.again(1) // a finished job must not claim that an empty topic is done
	w.run(copyJob).wantExit(0)
	w.kafka.recreate(w.target, 1)
	w.wantRefusal(copyJob, "target-recreated")
}

func TestRecreatedSource(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	w.interruptMidway(copyJob)
	w.kafka.recreate(w.source, 1)
	w.kafka.produce(w.source, numbered(9000, 15000, 1)...)
	w.wantRefusal(copyJob, "source-recreated")
}

func TestLatestIsPinnedAndItsMeaningChecked(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments("  to: 2\n", "  to: latest\n")
	sent := w.kafka.produce(w.source, p.records(5000, 1)...)
	w.interruptMidway("replay plan.yaml")

	wider := avroRecord("Payment", avroField("id", `"string"`), avroField("cents", `"long"`), `{"name":"fee","type":"long","default":0}`)
	rebuilt := newRegistry(t)
	rebuilt.register(w.source+"-value", paymentV1)
	rebuilt.register(w.source+"-value", wider)
	w.wantRefusal("replay plan.yaml --json --registry "+rebuilt.URL(), "schema-changed")

	w.registry.register(w.source+"-value", wider)
	w.run("replay plan.yaml --json").wantDone(summary{Published: len(sent)})
	w.wantTarget(p.upcast(sent))
}

func TestANewJobBehindAnOpenTransactionCanBePaused(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	stall := w.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ConcurrentTransactions, Count: -1})
	p := w.start(copyJob + crawl)
	p.await("it tries to commit", func() bool { return stall.Hits() > 0 })
	other := w.kafka.begin("_reprise_jobs", numbered(0, 1, 1)...)
	stall.Remove()
	p.await("it committed records", func() bool { return w.kafka.stable(w.target) > 1 })

	pause := w.start("job pause $JOB")
	time.Sleep(time.Second) // for it to find no such job, if it would
	other.abort()
	pause.wait().wantExit(0)
	p.signal(os.Interrupt).wait().wantExit(130)
}

func TestAnotherJobsOpenTransactionHidesNothing(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	w.interruptMidway(copyJob)

	// The other transaction opens just behind this run's first write, and hides all the later ones.
	const changed = copyJob + " --where record.offset>=0"
	stall := w.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ConcurrentTransactions, Count: -1})
	base := w.kafka.written(w.target)
	p := w.start(changed + " --allow plan-changed" + crawl)
	p.await("it tries to commit", func() bool { return stall.Hits() > 0 })
	other := w.kafka.begin("_reprise_jobs", numbered(0, 1, 1)...)
	stall.Remove()
	p.await("it committed records", func() bool { return w.kafka.stable(w.target) > base+1 })
	p.signal(os.Interrupt).wait().wantExit(130)

	p = w.start(changed)
	time.Sleep(3 * time.Second) // for it to act on the old state, if it would
	other.abort()
	p.wait().wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestANewJobIsToldOfAnotherThatHasPublishedItsRange(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 20, 1)...)
	w.run(copyJob + " --limit 5").wantExit(0)
	w.kafka.settle(jobTopic)
	for offsets, overlaps := range map[string]bool{"0:4..": true, "0:5..": false} {
		r := w.run("replay --topic $SOURCE --to $TARGET --json --dry-run --name $JOB-again --offsets", offsets).wantExit(0)
		if warned := strings.Contains(r.stdout, "has already published 5 records"); warned != overlaps {
			r.fatalf("with --offsets %s, warned is %v", offsets, warned)
		}
	}
}

func TestARateWithADoubtfulDotIsWarnedOf(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.run(copyJob + " --dry-run --rate 5.000/s").wantExit(0).wantMention("is taken for a decimal point")
}
