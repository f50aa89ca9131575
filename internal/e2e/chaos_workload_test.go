//go:build integration

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// A workload is all that reprise does, at once: a replay of orders from an archive
// and then their topic, a drain, and an archiver that follows the replay's target.
//
// The first two crawl until finish, so a fault cannot come too late, and their memory
// is small, so most of their source is read after it.
type workload struct {
	replay, drain *crawler
	archiver      *world
	archiving     *process

	rebuild rebuild
	letters []record // as they were before they failed
}

// A crawler is a job at a low rate.
type crawler struct {
	*world
	*process
	line, name, output string
}

const (
	workloadSize = 6000
	lifetime     = 3 * patience // of a process, which lives through several waits
	crawling     = " --rate 60/s --memory 4MiB --json"
)

func newWorkload(t *testing.T, kafka testenv.Kafka, store testenv.S3) *workload {
	w, d := worldOn(t, kafka), worldOn(t, kafka)
	w.useStore(store)
	l := &workload{
		replay: &crawler{world: w, line: "replay rebuild.yaml" + crawling, name: w.job, output: w.target},
		drain:  &crawler{world: d, line: "dlq drain --topic $REJECTS" + crawling, name: "dlq/" + d.rejects, output: d.source},
	}
	l.rebuild = w.seedOrdersBy(workloadSize, func(orders []record) []record {
		slices.SortStableFunc(orders, func(a, b record) int { return cmp.Compare(a.Time, b.Time) })
		archived := w.kafka.produce(w.source, orders[:workloadSize/10]...)
		w.archiveSource()
		w.kafka.expire(w.source, w.kafka.offsets(w.kafka.admin.ListEndOffsets, w.source)[0])
		return append(archived, w.kafka.trickle(w.source, orders[workloadSize/10:])...)
	})

	d.createTopics(3)
	l.letters = numbered(0, workloadSize, 3)
	d.kafka.trickle(d.rejects, springLetters(d.source, l.letters))

	l.archiver = new(*w)
	l.archiver.source, l.archiver.target, l.archiver.env = w.target, w.prefix+".restored", maps.Clone(w.env)
	l.archiver.archive += "-certified"
	return l
}

// trickle produces in small batches, since a fetch takes a batch whole.
func (c *cluster) trickle(topic string, records []record) (sent []record) {
	c.t.Helper()
	client := c.client()
	defer client.Close()
	for some := range slices.Chunk(records, 300) {
		sent = append(sent, c.send(client, topic, some)...)
	}
	return sent
}

func (l *workload) crawlers() []*crawler { return []*crawler{l.replay, l.drain} }

func (l *workload) startArchiver() { l.archiving = l.archiver.startFor(lifetime, followAll) }

// start returns once both jobs have published.
func (l *workload) start() *workload {
	l.startArchiver()
	for _, c := range l.crawlers() {
		c.begin()
	}
	l.awaitProgress()
	return l
}

func (l *workload) awaitProgress() {
	for _, c := range l.crawlers() {
		c.awaitProgress()
	}
}

// freeze stops both jobs in mid-transaction.
func (l *workload) freeze() {
	for _, c := range l.crawlers() {
		c.freeze()
	}
}

func (l *workload) thaw() {
	for _, c := range l.crawlers() {
		c.signal(syscall.SIGCONT)
	}
}

// finish lifts the rate, and checks all that the running processes leave behind.
func (l *workload) finish() {
	for _, c := range l.crawlers() {
		c.run("job rate "+c.name+" unlimited --brokers", c.kafka.Broker).wantExit(0)
	}
	l.replay.wait().wantDone(l.rebuild.summary)
	l.replay.wantRebuilt(l.rebuild)
	l.drain.wait().wantExit(0).wantPending(0)
	wantRecords(l.drain.world.t, l.drain.drained(l.drain.source), l.letters)

	certified := l.replay.kafka.read(l.replay.target)
	for i, r := range certified {
		certified[i] = r.withoutProvenance()
	}
	l.archiver.awaitCounts(l.archiving, fmt.Sprint("=", len(certified)))
	l.archiving.signal(syscall.SIGTERM).wait().wantExit(0)
	l.archiver.env["REPRISE_BROKERS"] = l.archiver.kafka.Broker
	l.archiver.run("archive verify --archive $ARCHIVE").wantExit(0)
	l.archiver.forgetSource()
	l.archiver.wantRange(3, "--archive $ARCHIVE --register", certified)

	for _, c := range l.crawlers() {
		c.world.t.Logf("%s went back to its checkpoint %d times in its last run", c.name, strings.Count(c.stderr.String(), "going back to the checkpoint"))
	}
}

func (c *crawler) begin() { c.process = c.startFor(lifetime, c.line) }

// id is the job's transactional id.
func (c *crawler) id() string { return "reprise." + c.name }

// awaitProgress waits until more is stable than was written before. It bears with an outage.
func (c *crawler) awaitProgress() {
	const markers = 3 // that may yet end a transaction, one in each partition
	mark := int64(-1)
	sum := func(list offsetLister) (sum int64, ok bool) {
		listed, err := list(c.world.t.Context(), c.output)
		for _, o := range listed[c.output] {
			sum += o.Offset
		}
		return sum, err == nil && listed.Error() == nil
	}
	c.await("it has committed more", func() bool {
		time.Sleep(20 * time.Millisecond)
		if mark >= 0 {
			stable, ok := sum(c.kafka.admin.ListCommittedOffsets)
			return ok && stable > mark+markers
		}
		if written, ok := sum(c.kafka.admin.ListEndOffsets); ok {
			mark = written
		}
		return false
	})
}

// publishing reports whether a transaction is open that has a partition of the output.
func (c *crawler) publishing() bool {
	x := c.kafka.transaction(c.id())
	return x.State == "Ongoing" && len(x.Topics[c.output]) > 0
}

// freeze stops the process while its transaction is open in every partition of its output,
// and before it has asked for a commit, which a slow broker could carry out at any time.
// It asks only once all writes are acknowledged, so not if a partition joins after the stop.
func (c *crawler) freeze() {
	joined := func(x kadm.DescribedTransaction) int { return len(x.Topics[c.output]) + len(x.Topics[jobTopic]) }
	const all = 3 + 1
	c.await("it is frozen in a transaction", func() bool {
		if c.kafka.transaction(c.id()).State != "Ongoing" {
			return false
		}
		c.signal(syscall.SIGSTOP)
		if before := c.kafka.transaction(c.id()); before.State == "Ongoing" && joined(before) < all {
			time.Sleep(200 * time.Millisecond) // for what it had sent to take effect
			if after := c.kafka.transaction(c.id()); after.State == "Ongoing" && joined(after) == all {
				return true
			}
		}
		c.signal(syscall.SIGCONT)
		return false
	})
}
