package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A standing is a job or a shard, as job status --json prints it.
type standing struct {
	Job, State, Delivery   string
	Total, Read, Published int
	Behind                 int
	PerSecond              float64  `json:"per_second"`
	SecondsLeft            *float64 `json:"seconds_left"`
	ConsumerLag            *int     `json:"consumer_lag"`
	Steered                bool
	Shards                 []standing
}

func (w *world) status() (s standing) {
	w.t.Helper()
	w.run("job status $JOB --json").wantExit(0).decode(&s)
	return s
}

// lastStatus is the status after a run has ended, which another job's transaction could hide.
func (w *world) lastStatus() standing {
	w.t.Helper()
	w.kafka.settle(jobTopic)
	return w.status()
}

// awaitStatus polls until the job is as wanted.
func (w *world) awaitStatus(what string, wanted func(standing) bool) (s standing) {
	w.t.Helper()
	eventually(w.t, what, func() bool {
		s = w.status()
		return wanted(s)
	})
	return s
}

func (p *process) awaitLog(phrase string) {
	p.t.Helper()
	p.await("it logs "+phrase, func() bool { return strings.Contains(p.stderr.String(), phrase) })
}

func TestJobIsPausedResumedAndSpedUpFromOutside(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	sent := w.kafka.produce(w.source, numbered(0, 5000, 2)...)
	p := w.startMidway(copyJob)
	running := w.awaitStatus("it has a pace", func(s standing) bool { return s.PerSecond > 0 })
	if running.State != "running" || running.Total != 5000 || running.Behind != 5000-running.Read || running.SecondsLeft == nil {
		t.Errorf("the status is %+v", running)
	}

	w.run("job pause $JOB").wantExit(0).wantMention("paused")
	p.awaitLog("paused")
	written := w.kafka.written(w.target)
	p.signal(syscall.SIGKILL).wait()
	p = w.start(copyJob + " --rate 1/hour") // a later run obeys too
	p.awaitLog("paused")
	w.run("job ls "+w.prefix+"*").wantExit(0).wantMention(w.job, w.target, "paused")
	if now := w.kafka.written(w.target); now > written+2 { // a marker may have been on its way to each partition
		t.Errorf("%d records were written during the pause", now-written)
	}

	w.run("job resume $JOB").wantExit(0)
	p.awaitLog("resumed")
	w.run("job rate $JOB 5/fortnight").wantExit(2).wantMention("not a rate")
	w.run("job rate $JOB unlimited").wantExit(0) // which ends an hour's wait
	p.wait().wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
	if done := w.lastStatus(); done.State != "done" || done.Read != 5000 || !done.Steered {
		t.Errorf("the status is %+v", done)
	}
	w.run("job pause " + w.job + "x").wantExit(2).wantMention("did you mean " + w.job)
}

func TestOrdersPassAnotherJobsOpenTransaction(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 5000, 1)...)
	p := w.startMidway(copyJob)
	open := w.kafka.begin("_reprise_jobs", record{Time: epoch, Key: []byte("other/checkpoint/0")})
	w.run("job pause $JOB").wantExit(0)
	p.awaitLog("paused")
	if s := w.status(); s.State != "paused" {
		t.Errorf("the status is %+v", s)
	}
	open.abort()
}

func TestCanaryStopsAndTheNextRunGoesOn(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 30, 1)...)
	for _, published := range []int{10, 20} {
		if s := w.run(copyJob + " --limit 10").wantExit(0).wantState("limited"); s.Published != published {
			t.Errorf("published %d, want %d", s.Published, published)
		}
		w.wantTarget(sent[:published])
	}
	if s := w.lastStatus(); s.State != "limited" {
		t.Errorf("the status is %+v", s)
	}
	w.run(copyJob + " --limit 10").wantDone(summary{Published: 30})
}

func TestResetEndsTheRunsAndStartsOver(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	sent := w.kafka.produce(w.source, numbered(0, 5000, 2)...)
	running, frozen := w.startMidway(copyJob+" --shard 0/2"), w.start(copyJob+" --shard 1/2"+crawl)
	frozen.awaitLog("starting")
	frozen.signal(syscall.SIGSTOP)
	w.run("job pause $JOB").wantExit(0)
	w.run("job reset $JOB").wantExit(0).wantMention("reset")
	running.wait().wantExit(1)
	frozen.signal(syscall.SIGCONT).wait().wantExit(1)
	w.kafka.settle(jobTopic)
	w.run("job status $JOB").wantExit(2)

	w.kafka.recreate(w.target, 2)
	w.run(copyJob).wantDone(summary{Published: len(sent)}) // in one shard, and not paused
	w.wantTarget(sent)
}

func TestShardsStartAtOnceAndShareTheWork(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 3)
	sent := w.kafka.produce(w.source, numbered(0, 300, 3)...)
	const job = copyJob + " --create --from -30d"
	var shards []*process
	for i := range 4 {
		w.env[[]string{"JOB_COMPLETION_INDEX", "AWS_BATCH_JOB_ARRAY_INDEX"}[i%2]] = fmt.Sprint(i)
		shards = append(shards, w.start(job+" --shard auto/4"))
		delete(w.env, "JOB_COMPLETION_INDEX")
		delete(w.env, "AWS_BATCH_JOB_ARRAY_INDEX")
	}
	for i, p := range shards {
		p.wait().wantDone(summary{Published: []int{100, 100, 100, 0}[i]})
	}
	w.wantTarget(sent)
	if s := w.lastStatus(); s.State != "done" || s.Published != 300 || len(s.Shards) != 4 || s.Shards[2].Total != 100 {
		t.Errorf("the status is %+v", s)
	}
	w.wantNoWrites(func() {
		w.run(job + " --shard 0/3").wantFindings("shard-count")
		w.run(job).wantFindings("shard-count")
		w.run(job + " --shard auto/4").wantExit(2).wantMention("JOB_COMPLETION_INDEX")
	})
}

func TestShardsShareTheErrorBudget(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	records := w.payments(withRejects("3")...).records(8, 2)
	for i := range 4 {
		records[i].Value = []byte("bad")
	}
	w.kafka.produce(w.source, records...)
	w.run(planJob + " --shard 1/2").wantDone(summary{Published: 2, Rejected: 2, Reasons: map[string]int{"decode": 2}})
	if s := w.run(planJob + " --shard 0/2").wantExit(1).wantState("stopped"); s.Rejected != 1 {
		t.Errorf("the first shard rejected %d", s.Rejected)
	}
	if s := w.lastStatus(); s.State != "stopped" || s.Shards[1].State != "done" {
		t.Errorf("the status is %+v", s)
	}
}

func TestAtLeastOnceNeedsNoTransactions(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(2)
	sent := w.kafka.produce(w.source, numbered(0, 2000, 2)...)
	w.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.UnsupportedVersion, Count: -1})
	w.run(copyJob).wantExit(1).wantMention("--at-least-once")

	const job = copyJob + " --at-least-once"
	first := w.startMidway(job)
	second := w.startMidway(job)
	first.wait().wantExit(1).wantMention("taken over", "twice")
	second.signal(syscall.SIGKILL).wait()
	w.run(job).wantDone(summary{Published: len(sent)}).wantMention(`"delivery": "at-least-once"`)
	w.run("replay --topic $SOURCE --to $TARGET --name $JOB").wantExit(0).wantMention("at least once")

	seen := map[string]bool{}
	wantRecords(t, slices.DeleteFunc(w.kafka.read(w.target), func(r record) bool {
		again := seen[string(r.Key)]
		seen[string(r.Key)] = true
		return again
	}), withProvenance(w, sent))
}

func withProvenance(w *world, records []record) []record {
	records = slices.Clone(records)
	for i, r := range records {
		records[i].Headers = append(records[i].Headers, textHeader("reprise.job", w.job), textHeader("reprise.source", w.origin(r)))
	}
	return records
}
