package e2e

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/internal/testenv"
)

func TestArchiveDryRunReplay(t *testing.T) {
	w := newWorld(t)
	want := w.seedOrders(2000)
	w.archiveSource()

	w.wantNoWrites(func() {
		dry := want.summary
		dry.DryRun = true
		w.run("replay rebuild.yaml --dry-run --json").wantDone(dry)
	})
	done := w.run("replay rebuild.yaml --rate 5000/s --json").wantDone(want.summary)
	if done.wantState("done").Job != w.job {
		done.fatalf("want the job %s", w.job)
	}
	w.wantRebuilt(want)

	w.run("replay rebuild.yaml --json").wantDone(want.summary)
	w.run("replay rebuild.yaml").wantExit(3).wantMention("already")
	w.wantRebuilt(want)
}

func TestDryRunExplainsItselfToAPerson(t *testing.T) {
	w := newWorld(t)
	want := w.seedOrders(1000)
	w.archiveSource()

	r := w.run("replay rebuild.yaml --dry-run --rate 1/s").wantExit(3)
	r.wantMention("992", "16m")                        // how many records, and how long at that rate
	r.wantMention(`"cust"`, `"customer_id"`, "legacy") // before and after
	sampled := map[string]bool{}
	for _, rejected := range want.rejected {
		if !sampled[rejected.reason] && regexp.MustCompile(`\b`+strconv.FormatInt(rejected.Offset, 10)+`\b`).MatchString(r.stdout) {
			sampled[rejected.reason] = true
		}
	}
	for reason := range want.summary.Reasons {
		if !strings.Contains(r.stdout, reason) || !sampled[reason] {
			r.fatalf("want the reason %s on stdout, with the offset of a sample", reason)
		}
	}
	if strings.ContainsAny(r.stdout+r.stderr, "\x1b\r") {
		r.fatalf("terminal control characters were written to a pipe")
	}
}

func TestTenKillsLoseAndRepeatNothing(t *testing.T) {
	orders := 20_000
	if realServers {
		orders = 1_000_000 // and alone, because a killed job holds up the others' starts
	} else {
		t.Parallel()
	}
	w := worldOn(t, servers.Kafka(t))
	want := w.seedOrders(orders)
	w.archiveSource()
	w.kafka.remove(w.source)

	// At this rate a transaction or two beyond each mark cannot finish the job.
	rate := strconv.Itoa(orders/20) + "/s"
	jitter, leftOpen := rand.New(rand.NewPCG(1, 2)), 0
	for kill := range 10 {
		// The kills are spread over the job. The last run's abort markers are not progress.
		mark := max(int64(kill*orders/13), w.kafka.written(w.target)+3)
		p := w.start("replay rebuild.yaml --rate", rate)
		if kill%2 == 0 {
			p.await("it sent records", func() bool { return w.kafka.written(w.target) > mark })
		} else {
			p.await("it committed records", func() bool { return w.kafka.stable(w.target) > mark })
			time.Sleep(time.Duration(jitter.IntN(300)) * time.Millisecond)
		}
		p.signal(syscall.SIGKILL).wait().wantExit(killed)
		if w.kafka.stable(w.target) < w.kafka.written(w.target) {
			leftOpen++
		}
	}
	t.Logf("%d of 10 kills left a transaction open; the target's offsets reach %d", leftOpen, w.kafka.written(w.target))
	if realServers && leftOpen == 0 { // small transactions are too brief to count on
		t.Error("no kill fell inside a transaction")
	}

	w.run("replay rebuild.yaml --json").wantDone(want.summary)
	w.wantRebuilt(want)
}

func TestDemoNeedsNothing(t *testing.T) {
	w := newFakeWorld(t)
	delete(w.env, "REPRISE_BROKERS")
	delete(w.env, "REPRISE_REGISTRY")
	w.run("demo").wantExit(0).wantMention("reprise archive run", "--dry-run", "reprise replay", "reprise dlq drain", "orders.certified has each of the 10,000 orders, once")
	if left, err := os.ReadDir(w.dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

func TestDemoLeavesTheUsersServersAlone(t *testing.T) {
	w := newFakeWorld(t)
	w.env["REPRISE_TARGET_BROKERS"], w.env["REPRISE_TARGET_REGISTRY"] = w.kafka.Broker, w.registry.URL()
	w.wantNoWrites(func() { w.run("demo").wantExit(0) })
}

func TestSandboxServesUntilInterrupted(t *testing.T) {
	w := newFakeWorld(t)
	p := w.start("sandbox")
	p.await("it suggests a replay", func() bool { return strings.Contains(p.stdout.String(), "reprise replay") })
	for _, name := range []string{"REPRISE_BROKERS", "REPRISE_REGISTRY"} {
		match := regexp.MustCompile(name + `=['"]?((http://)?127\.0\.0\.1:\d+)`).FindStringSubmatch(p.stdout.String())
		if match == nil {
			t.Fatalf("no loopback address for %s in:\n%s", name, p.stdout.String())
		}
		w.env[name] = match[1]
	}

	w.run("replay --topic orders.raw --to copy --create --register").wantExit(0)
	sandbox := connect(t, testenv.Kafka{Broker: w.env["REPRISE_BROKERS"]})
	if raw, copied := len(sandbox.read("orders.raw")), len(sandbox.read("copy")); raw == 0 || copied != raw {
		t.Errorf("copied %d of %d orders", copied, raw)
	}
	if r := p.signal(os.Interrupt).wait(); r.code != 0 && r.code != 130 {
		r.fatalf("want a clean stop")
	}
}
