package e2e

import (
	"maps"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/internal/testenv"
)

func TestFlagsWorkOnBothSidesOfThePlan(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, w.payments().records(4, 1)...)
	delete(w.env, "REPRISE_BROKERS")
	w.wantNoWrites(func() {
		for _, line := range []string{
			"replay --dry-run --json -b BROKER plan.yaml",
			"replay plan.yaml --dry-run --json --brokers BROKER",
			"replay --brokers=BROKER --rate 10/s plan.yaml --rate=1MiB/s --json --dry-run",
		} {
			w.run(strings.Replace(line, "BROKER", w.kafka.Broker, 1)).wantDone(summary{DryRun: true, Published: 4})
		}
	})
}

func TestBadUsageWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, w.payments().records(4, 1)...)
	w.write("typo.yaml", strings.Replace(paymentPlan, "register:", "regster:", 1))
	w.write("field.yaml", strings.Replace(paymentPlan, "event.euros", "event.dollars", 1))
	w.write("unset.yaml", strings.Replace(paymentPlan, "$TARGET", "${NOWHERE}", 1))

	for line, mentions := range map[string][]string{
		"replay plan.yaml --dry-rn":                           {"dry-rn"},
		"replay plan.yaml dry-run":                            {"dry-run"},
		"replay plan.yaml --rate fast":                        {"fast"},
		"replay absent.yaml":                                  {"absent.yaml"},
		"replay typo.yaml":                                    {"typo.yaml:12:3", "did you mean", "register"},
		"replay field.yaml":                                   {"field.yaml:8", "dollars"},
		"replay unset.yaml":                                   {"unset.yaml:11", "NOWHERE"},
		"replay --topic $SOURCE":                              {"--to"},
		copyJob + " --from yesterweek":                        {"yesterweek"},
		copyJob + " --offsets 0:9..3":                         {"9..3"},
		copyJob + " --offsets 5:0..3":                         {"partition", "5"},
		copyJob + " --partitioner random":                     {"murmur2"},
		"replay --topic $SOURCE.typo --to $TARGET":            {w.source + ".typo"},
		"archive run --topic $SOURCE":                         {"--archive"},
		"archive run --topic $SOURCE --archive ftp://lake":    {"ftp"},
		"archive run --topic $SOURCE.typo --archive $ARCHIVE": {w.source + ".typo"},
		"rewind": {"rewind"},
	} {
		w.wantNoWrites(func() { w.run(line).wantExit(2).wantMention(mentions...) })
	}
}

func TestNoAddressIsAssumed(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, w.payments().records(4, 1)...)
	delete(w.env, "REPRISE_REGISTRY")
	w.run("replay plan.yaml").wantExit(2).wantMention("--registry")
	delete(w.env, "REPRISE_BROKERS")
	w.run(copyJob).wantExit(2).wantMention("brokers")
	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(2).wantMention("--brokers")
}

func TestUnreachableServerIsAnErrorNotAHang(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, w.payments("topic: $SOURCE", "topic: $SOURCE\n  archive: $ARCHIVE").records(4, 1)...)
	w.archiveSource()

	const archive, replay = "archive run --archive $ARCHIVE-fresh --topic $SOURCE", "replay plan.yaml"
	running := map[*process]string{}
	for _, c := range []struct{ variable, scheme, line string }{
		{"REPRISE_BROKERS", "", archive},
		{"REPRISE_BROKERS", "", copyJob},
		{"REPRISE_TARGET_BROKERS", "", replay},
		{"REPRISE_REGISTRY", "http://", archive},
		{"REPRISE_TARGET_REGISTRY", "http://", replay},
		{"AWS_ENDPOINT_URL", "http://", archive},
		{"AWS_ENDPOINT_URL", "http://", replay},
	} {
		for _, addr := range []string{testenv.ClosedPort(t), testenv.SilentPort(t)} {
			broken := *w
			broken.env = maps.Clone(w.env)
			broken.env[c.variable] = c.scheme + addr
			running[broken.start(c.line)] = addr
		}
	}
	for p, addr := range running {
		// The bound is loose so that a busy machine passes, and a default timeout of minutes does not.
		if r := p.wait(); r.code != 1 || !strings.Contains(r.stderr, addr) || r.took > 30*time.Second {
			t.Errorf("want exit 1 within seconds, and a mention of %s\n%v", addr, r)
		}
	}
	w.wantTarget(nil)
}

func TestInterruptEndsAWaitForASilentServer(t *testing.T) {
	w := newFakeWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, w.payments().records(4, 1)...)
	var asked atomic.Bool
	w.registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		asked.Store(true)
		<-r.Context().Done()
		return true
	})
	p := w.start("archive run --archive $ARCHIVE --topic $SOURCE")
	p.await("it asks the registry", asked.Load)
	p.signal(os.Interrupt).wait().wantExit(130)
}

func TestMissingBucketIsNamed(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1)
	for _, line := range []string{"archive run --topic $SOURCE", "archive ls"} {
		if r := w.run(line + " --archive s3://no-such-lake/kafka").wantMention("no-such-lake"); r.code != 1 && r.code != 2 {
			r.fatalf("want a failure")
		}
	}
}
