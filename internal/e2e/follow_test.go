package e2e

import (
	"os"
	"slices"
	"syscall"
	"testing"
)

func (w *world) awaitPublished(p *process, n int) {
	w.t.Helper()
	p.await("it has published all", func() bool { return w.kafka.stable(w.target) >= int64(n) && len(w.kafka.read(w.target)) >= n })
}

func TestFinishedJobFollowsFromTheArchiveToTheTail(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	sent := w.kafka.produce(w.source, numbered(0, 20, 2)...)
	w.archiveSource()
	const job = copyJob + " --archive $ARCHIVE"
	w.run(job).wantDone(summary{Published: 20})
	sent = append(sent, w.kafka.produce(w.source, numbered(20, 26, 1)...)...)
	w.archiveSource()
	w.kafka.expire(w.source, 14)

	p := w.start(job + " --follow")
	sent = append(sent, w.kafka.produce(w.source, numbered(26, 40, 3)...)...)
	w.kafka.begin(w.source, numbered(900, 903, 3)...).abort()
	w.awaitPublished(p, 40)
	w.awaitStatus("it has caught up", func(s standing) bool { return s.State == "following" && s.Behind == 0 && s.Read == 40 })
	p.signal(syscall.SIGKILL).wait()

	sent = append(sent, w.kafka.produce(w.source, numbered(40, 50, 3)...)...)
	w.wantNoWrites(func() { w.run(job).wantDone(summary{Published: 40}) }) // without --follow, its range is done
	p = w.start(job + " --follow")
	w.awaitPublished(p, 50)
	p.signal(os.Interrupt).wait().wantExit(130)
	w.wantTarget(sent)
}

func TestFollowerSaysHowFarItIsBehind(t *testing.T) {
	w := newWorld(t)
	w.createTopics(2)
	w.kafka.produce(w.source, numbered(0, 10, 2)...)
	p := w.start(copyJob + " --follow")
	w.awaitPublished(p, 10)
	w.run("job pause $JOB").wantExit(0)
	p.awaitLog("paused")
	w.kafka.produce(w.source, numbered(10, 60, 2)...)
	w.awaitStatus("it knows what it has yet to read", func(s standing) bool { return s.State == "paused" && s.Behind == 50 })

	p.signal(syscall.SIGTERM).wait().wantExit(130)
	if s := w.lastStatus().Shards[0]; s.State != "interrupted" || s.Behind != 50 {
		t.Errorf("once it is stopped, its status is %+v", s)
	}
}

func TestFollowerMeetsSchemasThatItsRangeLacked(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	follower := w.start(planJob + " --follow")
	follower.awaitLog("starting")
	records := p.records(4, 1)
	key := w.registry.register(w.source+"-key", `"string"`)
	records[3].Key = key.encode("k")
	records[3].Value = p.v1.encode(fields{"id": string(records[3].Key), "euros": 1})
	sent := w.kafka.produce(w.source, records...)
	w.awaitPublished(follower, 4)

	// A version that the plan cannot bring down stops the job, and loses nothing.
	v3 := w.registry.register(w.source+"-value", avroRecord("Payment", avroField("id", `"string"`), avroField("mills", `"long"`)))
	sent = append(sent, w.kafka.produce(w.source, record{Time: epoch, Key: []byte("new"), Value: v3.encode(fields{"id": "new", "mills": 1000})})...)
	follower.wait().wantExit(1).wantMention("[no-path]").wantState("stopped")
	w.payments(paymentMigrations, paymentMigrations+"\n    - {from: 3, to: 2, set: {cents: event.mills / 10}}")
	w.run(planJob + " --follow --limit 1 --allow plan-changed").wantExit(0).wantState("limited")
	w.wantTarget(p.upcast(sent))
}

func TestFollowerStopsAtHistoryThatItMissed(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.run(copyJob).wantDone(summary{Published: 5})
	later := w.kafka.produce(w.source, numbered(5, 10, 1)...)
	w.kafka.expire(w.source, 8)
	w.run(copyJob + " --follow").wantExit(4).wantMention("offsets 5..8")
	w.run(copyJob + " --follow --allow gap --limit 2").wantExit(0)
	w.wantTarget(slices.Concat(sent, later[3:]))
}

func TestFollowerTakesUpANewPartition(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	w.kafka.create(w.target, 1)
	p := w.start(copyJob + " --follow")
	p.awaitLog("starting")
	w.kafka.grow(w.source, 2)
	sent := w.kafka.produce(w.source, numbered(1, 2, 2)...)
	p.wait().wantExit(1).wantMention("[partition-count]")
	w.kafka.grow(w.target, 2)
	w.run(copyJob + " --follow --limit 1").wantExit(0)
	w.wantTarget(sent)
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.archiveSource()
	w.run(copyJob + " --follow --until now").wantExit(2).wantMention("has an end")
	w.run("replay --topic $SOURCE --to $SOURCE --allow same-topic --follow").wantExit(2).wantMention("own output")
	w.forgetSource()
	w.run(copyJob + " --follow --archive $ARCHIVE").wantExit(2).wantMention("live topic")
}
