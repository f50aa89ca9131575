//go:build integration

package e2e

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// TestChaos runs alone, since a broker that is short of CPU is taken for dead.
// Each part leaves the cluster whole, and needs none of the others.
func TestChaos(t *testing.T) {
	kafka := testenv.ThreeBrokers(t)
	for _, part := range []struct {
		name string
		test func(*testing.T, testenv.Kafka)
	}{
		{"new topics", testNewTopics},
		{"retention", testRetention},
		{"coordinator killed", testCoordinatorKilled},
		{"controller killed", testControllerKilled},
		{"leaders moved", testLeadersMoved},
		{"new leader behind", testNewLeaderBehind},
		{"unclean election", testUncleanElection},
		{"frozen while the seed dies", testFrozenWhileTheSeedDies},
		{"store restarted", testStoreRestarted},
		{"100 SIGKILLs", testHundredKills},
	} {
		t.Run(part.name, func(t *testing.T) {
			connect(t, kafka).heal()
			part.test(t, kafka)
		})
	}
}

// The cluster's default is one replica, as Kafka's is. Each topic is used the moment
// that it is made, when some brokers have yet to hear of it.
func testNewTopics(t *testing.T, kafka testenv.Kafka) {
	w := worldOn(t, kafka)
	w.kafka.create(w.source, 3)
	sent := w.kafka.produce(w.source, numbered(0, 30, 3)...)
	for range 5 {
		w.target, w.rejects, w.job = w.target+"x", w.rejects+"x", w.job+"x"
		w.run(copyJob + " --rejects $REJECTS --create").wantDone(summary{Published: len(sent)})
		w.wantTarget(sent)
		wantReplicas(t, w.kafka, 3, jobTopic, w.target, w.rejects)
	}
}

// Preflight's model of retention is Kafka's: old records go from a topic that has no
// others, though they were written just now, and last behind one that is fresh.
func testRetention(t *testing.T, kafka testenv.Kafka) {
	w := worldOn(t, kafka)
	w.kafka.create(w.source, 1)
	sent := w.kafka.produce(w.source, aged(numbered(0, 10, 1))...)
	empty, busy := w.target+"-empty", w.target+"-busy"
	for _, topic := range []string{busy, empty} {
		w.kafka.create(topic, 1, "retention.ms=604800000")
		if topic == busy {
			w.kafka.produce(busy, numbered(10, 11, 1)...)
		}
		w.run("replay --topic $SOURCE --allow retention --to " + topic).wantExit(0)
	}
	eventually(t, "the old records are deleted", func() bool { return w.kafka.sum(w.kafka.admin.ListStartOffsets, empty) >= int64(len(sent)) })
	time.Sleep(time.Second) // two more sweeps, on whichever broker leads the other
	if got := w.kafka.read(busy); len(got) != 1+len(sent) {
		t.Errorf("%s holds %v", busy, got)
	}
}

// The victim coordinates both jobs' transactions, and leads a partition of each output.
// It hangs before it dies, so it takes with it the requests of jobs that are running.
func testCoordinatorKilled(t *testing.T, kafka testenv.Kafka) {
	l := newWorkload(t, kafka, servers.S3(t)).start()
	c := l.replay.kafka
	victim := others(kafka, c.controller())[0]
	c.lead(to(victim), transactionLog)
	c.lead(to(others(kafka, victim)[0]), jobTopic)
	l.survive(victim, func() int32 { return c.transaction(l.replay.id()).Coordinator }, func() {
		must(t, kafka.Nodes[victim].Signal(syscall.SIGSTOP))
		l.thaw()
		time.Sleep(2 * time.Second) // for each job's next write, which cannot be acknowledged without the victim
	})
}

// The victim is the active controller, and leads the job topic and a partition of each output.
func testControllerKilled(t *testing.T, kafka testenv.Kafka) {
	l := newWorkload(t, kafka, servers.S3(t)).start()
	c := l.replay.kafka
	victim := c.controller()
	c.lead(to(victim), jobTopic)
	c.lead(to(others(kafka, victim)[0]), transactionLog)
	l.survive(victim, c.controller, func() {})
}

// survive kills a node while it has a role, and both jobs have a transaction open on it.
// The jobs are frozen, unless lastly thaws them. The same processes must then finish without it.
func (l *workload) survive(victim int32, role func() int32, lastly func()) {
	c := l.replay.kafka
	open := func(node int32) bool { return c.hasOpen(node, l.replay.output) && c.hasOpen(node, l.drain.output) }
	eventually(c.t, "both jobs have a transaction open on the victim", func() bool {
		l.thaw()
		l.freeze()
		return open(victim)
	})
	if holder := role(); holder != victim {
		c.t.Fatalf("node %d has lost its role to node %d too soon", victim, holder)
	}
	lastly()
	defer c.kill(victim)()
	if !slices.ContainsFunc(others(c.Kafka, victim), open) {
		c.t.Errorf("the transactions had ended when node %d died", victim)
	}
	l.thaw()
	l.awaitProgress()
	eventually(c.t, "another node has the role", func() bool { return slices.Contains(others(c.Kafka, victim), role()) })
	l.finish()
}

// others returns the nodes but those given.
func others(kafka testenv.Kafka, but ...int32) []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kafka.Nodes)), func(node int32) bool { return slices.Contains(but, node) })
}

// Every partition that the jobs touch moves, and so do their coordinators: once in
// mid-transaction, and then wherever the jobs happen to be.
func testLeadersMoved(t *testing.T, kafka testenv.Kafka) {
	l := newWorkload(t, kafka, servers.S3(t)).start()
	c := l.replay.kafka
	move := func() {
		c.lead(func(p kadm.PartitionDetail) int32 { return p.Leader%3 + 1 },
			l.replay.source, l.replay.target, l.replay.rejects, l.drain.source, l.drain.rejects, jobTopic, transactionLog)
	}
	eventually(t, "a transaction has outlived its coordinator", func() bool {
		l.freeze()
		defer l.thaw()
		before := c.transaction(l.replay.id())
		move()
		after := c.transaction(l.replay.id())
		return after.State == "Ongoing" && after.StartTimestamp == before.StartTimestamp && after.Coordinator != before.Coordinator
	})
	for range 4 { // which leaves no leader where it began
		l.awaitProgress()
		move()
	}
	l.finish()
}

// A new leader cannot tell where its log ends until every replica in sync has fetched
// from it, and one of them is dead. That one is also the first seed.
func testNewLeaderBehind(t *testing.T, kafka testenv.Kafka) {
	w := worldOn(t, kafka)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 100, 1)...)
	w.run("replay --topic $SOURCE --to $REJECTS").wantExit(0) // no topic is made while a node is down
	c := w.kafka
	attempt := func() (behind bool) {
		w.again(1)
		leader := c.controller() // which must live, to move it
		dead, next := others(kafka, leader)[0], others(kafka, leader)[1]
		c.lead(to(leader), w.source)
		alive := connect(t, testenv.Kafka{Broker: kafka.Nodes[leader].Addr(), Nodes: kafka.Nodes})
		hasty := alive.client(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
		defer c.kill(dead)()
		sent = append(sent, c.send(hasty, w.source, numbered(len(sent), len(sent)+10, 1))...)
		eventually(t, "the living follower has copied them", func() bool { return c.endOn(next, w.source, asDebugger).Offset == int64(len(sent)) })
		alive.lead(to(next), w.source)
		eventually(t, "it knows that it leads", func() bool {
			return c.endOn(next, w.source, asConsumer).ErrorCode != kerr.NotLeaderForPartition.Code
		})
		if !c.endUnavailable(next, w.source) {
			return false
		}
		w.env["REPRISE_BROKERS"] = kafka.Nodes[dead].Addr() + "," + kafka.Nodes[next].Addr()
		replay, archiver := w.start(copyJob), w.start("archive run --archive $ARCHIVE --topic $SOURCE")
		time.Sleep(time.Second)
		behind = c.endUnavailable(next, w.source)
		replay.wait().wantDone(summary{Published: len(sent)})
		archiver.wait().wantExit(0)
		return behind
	}
	const mostAttempts = 6
	for attempts := 1; !attempt(); attempts++ {
		if attempts == mostAttempts {
			t.Fatalf("in %d attempts, the leader was never still behind a second after the commands' start", attempts)
		}
		t.Log("the leader caught up too soon")
	}
	w.wantTarget(sent)
	w.wantRestorable(1, sent)
}

// A replica that is behind becomes the leader, and gives archived offsets to other
// records. The log grows past the archive's end, so only its epochs show that.
func testUncleanElection(t *testing.T, kafka testenv.Kafka) {
	w := worldOn(t, kafka)
	c := w.kafka
	c.create(w.source, 1, "min.insync.replicas=1")
	c.create(w.target, 1)
	const ahead, behind = 1, 2
	c.assign(kadm.AlterPartitionAssignmentsReq{w.source: {0: {ahead, behind}}})
	sent := c.produce(w.source, numbered(0, 3, 1)...)
	must(t, kafka.Nodes[behind].Kill(t.Context()))
	sent = append(sent, c.produce(w.source, numbered(3, 8, 1)...)...)
	w.archiveSource()

	revive := c.kill(ahead)
	must(t, kafka.Nodes[behind].Restart(t.Context()))
	c.elect(kadm.ElectLiveReplica, kadm.AlterPartitionAssignmentsReq{w.source: {0: {behind}}})
	if reused := c.produce(w.source, numbered(100, 110, 1)...)[0].Offset; reused != 3 {
		t.Errorf("the new leader went on from offset %d", reused)
	}
	revive()

	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(4).wantMention("other records from offset 3 on")
	w.run(copyJob + " --archive $ARCHIVE").wantFindings("source-truncated")
	w.run(copyJob + " --archive $ARCHIVE --allow source-truncated").wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

// The jobs wake to find their transactions aborted, and need new connections, but the
// one broker that they were told of is gone.
func testFrozenWhileTheSeedDies(t *testing.T, kafka testenv.Kafka) {
	l := newWorkload(t, kafka, servers.S3(t))
	const seed = 1
	for _, w := range []*world{l.replay.world, l.drain.world, l.archiver} {
		w.env["REPRISE_BROKERS"] = kafka.Nodes[seed].Addr()
	}
	l.start().freeze()
	l.archiving.signal(syscall.SIGSTOP)
	c := l.replay.kafka
	for _, job := range l.crawlers() {
		job.await("the broker has aborted its transaction", func() bool {
			time.Sleep(100 * time.Millisecond)
			state := c.transaction(job.id()).State
			if state == "CompleteCommit" {
				t.Fatalf("%s committed while it was frozen", job.name)
			}
			return state == "CompleteAbort"
		})
	}
	defer c.kill(seed)()
	l.archiving.signal(syscall.SIGCONT)
	l.thaw()
	l.awaitProgress()
	l.finish()
	for _, job := range l.crawlers() {
		job.wait().wantMention("going back to the checkpoint")
	}
}

// The store dies with a request on its way: a read of the replay's, then an upload and
// a commit of the archiver's.
func testStoreRestarted(t *testing.T, kafka testenv.Kafka) {
	store, server := testenv.MortalMinIO(t)
	l := newWorkload(t, kafka, store)
	var fatal atomic.Pointer[func(*http.Request) bool]
	died := make(chan error, 1)
	l.replay.interceptS3(func(_ http.ResponseWriter, r *http.Request) bool {
		if is := fatal.Load(); is != nil && (*is)(r) && fatal.CompareAndSwap(is, nil) {
			died <- server.Kill(t.Context())
		}
		return false
	})
	l.archiver.env["AWS_ENDPOINT_URL"] = l.replay.env["AWS_ENDPOINT_URL"]
	restart := func(p *process) {
		p.await("the store has died", func() bool { return len(died) > 0 })
		must(t, <-died)
		must(t, server.Restart(t.Context()))
	}

	fatal.Store(new(func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".parquet")
	}))
	l.replay.begin()
	restart(l.replay.process)
	l.drain.begin()
	l.awaitProgress()

	fatal.Store(new(isUpload))
	l.startArchiver()
	restart(l.archiving)
	fatal.Store(new(func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "_delta_log/")
	}))
	restart(l.archiving)
	l.finish()
}

// Seventy kills strike the replay and thirty the drain; the archiver gets twenty more.
func testHundredKills(t *testing.T, kafka testenv.Kafka) {
	l := newWorkload(t, kafka, servers.S3(t))
	l.startArchiver()
	dice := rand.New(rand.NewPCG(1, 2))
	dawdle := func(most time.Duration) { time.Sleep(time.Duration(dice.Int64N(int64(most)))) }
	for kill := range 100 {
		job := l.replay
		if kill >= 70 {
			job = l.drain
		}
		epoch := job.kafka.transaction(job.id()).ProducerEpoch
		job.begin()
		switch kill % 4 {
		case 0: // in preflight, or while it claims the job
			dawdle(200 * time.Millisecond)
		case 1: // anywhere in its stride
			job.awaitProgress()
			dawdle(200 * time.Millisecond)
		default:
			job.await("it has fenced the last run", func() bool { return job.kafka.transaction(job.id()).ProducerEpoch > epoch })
			job.await("it is in a transaction", func() bool { return job.publishing() })
		}
		job.signal(syscall.SIGKILL).wait().wantExit(killed)
		if kill == 69 { // or the drain would wait for the timeout of the replay's last transaction
			job.begin()
			job.run("job pause $JOB").wantExit(0)
		}
		if kill < 60 && kill%3 == 0 {
			l.archiving.signal(syscall.SIGKILL).wait().wantExit(killed)
			l.startArchiver()
		}
	}
	l.drain.begin()
	l.replay.run("job resume $JOB").wantExit(0)
	l.awaitProgress()
	l.finish()

	inReplay, inDrain := l.replay.kafka.aborted(l.replay.output), l.drain.kafka.aborted(l.drain.output)
	t.Logf("%d of the replay's 70 kills and %d of the drain's 30 left records that were aborted", inReplay, inDrain)
	if inReplay < 10 || inDrain < 4 {
		t.Error("too few kills fell inside a transaction")
	}
}
