package app

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/sandbox"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// Of this many orders, the example plan rejects eight.
const runbookOrders, runbookGood = 1000, 992

var typed = regexp.MustCompile(`^(reprise |export |unset |[A-Z]+=)`)

// runbook returns a follower, and a function that types the commands under a heading, as page.md#anchor names it.
func runbook(t *testing.T, address string) (*follower, func()) {
	name, anchor, _ := strings.Cut(address, "#")
	text, _ := section(readPage(t, "docs/"+name), anchor)
	f := newFollower(t, runbookOrders)
	return f, func() {
		for _, snippet := range snippets(text) {
			if typed.MatchString(snippet) {
				f.succeed(snippet)
			}
		}
	}
}

// startS3 gives later commands a store that has the bucket "lake".
func (f *follower) startS3() { f.export(new(testenv.Env).S3(f.T).Environ()...) }

func (f *follower) seedLetters() {
	_, err := f.stage.SeedLetters(f.Context())
	f.must(err)
}

func (f *follower) wantRecords(topic string, n int) {
	f.Helper()
	client, err := kafka.Connect(f.Context(), kafka.Config{Brokers: f.stage.Brokers})
	f.must(err)
	defer client.Close()
	records, err := readTopic(f.Context(), client, topic)
	if f.must(err); len(records) != n {
		f.Errorf("%s has %d records, want %d", topic, len(records), n)
	}
}

func (f *follower) wantMention(command, phrase string) {
	f.Helper()
	if out := f.succeed(command); !strings.Contains(out, phrase) {
		f.Errorf("$ %s\n%swant a mention of %q", command, out, phrase)
	}
}

func (f *follower) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(f.stage.Brokers...))
	f.must(err)
	f.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// billingHasRead puts that group a little way into the first partition of a topic.
func (f *follower) billingHasRead(topic string) {
	f.must(f.admin().CommitAllOffsets(f.Context(), "billing", kadm.Offsets{topic: {0: {Topic: topic, At: 10, LeaderEpoch: -1}}}))
}

func (f *follower) wantBillingIn(topic string) {
	f.Helper()
	offsets, err := f.admin().FetchOffsets(f.Context(), "billing")
	f.must(err)
	if o, _ := offsets.Lookup(topic, 0); o.At < 10 {
		f.Errorf("billing stands at %d of %s", o.At, topic)
	}
}

func TestReadme(t *testing.T) {
	page := readPage(t, "README.md")
	f := newFollower(t, 10_000)
	f.startS3()
	f.seedLetters()
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		if block[1] == "console" {
			f.transcribe(block[2])
		}
	}
	f.wantRecords("orders.certified", 9920)
	f.wantRecords("orders.raw", 10_040)
}

func TestRunbookOfARebuild(t *testing.T) {
	f, follow := runbook(t, "cutover.md#runbook")
	f.succeed("reprise archive run --archive lake --topic orders.raw")
	f.succeed("reprise replay rebuild.yaml --name earlier --rejects earlier.rejects --create")
	f.billingHasRead("orders.certified")
	for _, name := range []string{"rebuild.yaml", "mended.yaml"} {
		f.must(os.WriteFile(name, []byte(strings.Replace(f.read(name), "topic: orders.certified", "topic: orders.rebuilt\n  create: true", 1)), 0o644))
	}
	follow()
	f.wantRecords("orders.rebuilt", runbookGood)
	f.wantBillingIn("orders.rebuilt")
}

func TestRunbookOfADrain(t *testing.T) {
	f, follow := runbook(t, "dlq.md#runbook-after-a-consumers-fix")
	f.seedLetters()
	follow()
	f.wantRecords("orders.raw", runbookOrders+40)
	f.wantMention("reprise dlq ls --topic orders-dlt", "20 letters pending, and 40 drained")
}

func TestRunbookOfAQuarantine(t *testing.T) {
	f, follow := runbook(t, "dlq.md#runbook-a-replays-quarantine")
	f.succeed("reprise archive run --archive lake --topic orders.raw")
	follow()
	f.wantRecords("orders.certified", runbookOrders)
}

func TestRunbookOfArchival(t *testing.T) {
	f, follow := runbook(t, "archival.md#runbook")
	f.startS3()
	follow()
	f.wantMention("reprise inspect --archive s3://lake/kafka --topic orders.raw --json", `"archived_until": 3`)
}

func TestRunbookOfMaintenance(t *testing.T) {
	f, follow := runbook(t, "maintenance.md#maintaining-an-archive")
	f.succeed("reprise archive run --archive lake --topic orders.raw")
	follow()
	f.wantMention("reprise archive ls --archive lake", "1,000")
}

func TestRunbookOfARestore(t *testing.T) {
	f, follow := runbook(t, "restore.md#runbook")
	f.startS3()
	f.billingHasRead("orders.raw")
	f.succeed("reprise archive run --archive s3://lake/kafka --topic '*'")

	empty, err := sandbox.Start(t.Context())
	f.must(err)
	f.stage.Close()
	f.stage.Sandbox = empty
	f.addresses = map[string]string{"new-kafka:9092": empty.Brokers[0], "http://new-registry:8081": empty.Registry}
	follow()
	f.wantRecords("orders.raw", runbookOrders)
	f.wantBillingIn("orders.raw")
}

func TestRunbookOfANewContract(t *testing.T) {
	f, follow := runbook(t, "contracts.md#rolling-one-out")
	f.succeed("reprise archive run --archive lake --topic orders.raw")
	follow()
	f.wantRecords("orders.certified", 0)
	f.wantMention("reprise job status shadow", "is done")
}
