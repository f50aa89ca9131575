package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// A binary wrote the files that these tests read, and they are never written again: every later
// one must go on from them as they are. So the names, records and plan below are frozen too.
const (
	frozenCluster = "frozen"
	frozenFares   = 40 // in the archive, of which the job has read 15
	frozenLetters = 20 // of which the even ones are drained

	frozenPlan = `name: $JOB
source: {topic: $SOURCE, archive: lake}
upcast: {to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}
contract: contract.yaml
target: {topic: $TARGET, register: true}
rejects: {topic: $REJECTS, max: 9}
`
	frozenContract = "rules: [{name: lucky, check: event.euros % 10 != 3}]"
)

func frozenWorld(t *testing.T, options ...kfake.Opt) *world {
	t.Parallel()
	w := worldOn(t, testenv.FakeKafka(t, append(options, kfake.ClusterID(frozenCluster))...))
	w.source, w.target, w.rejects, w.job, w.archive = "fares", "fares.v2", "fares.dlt", "fares-rebuild", "lake"
	w.createTopics(2)
	w.write("plan.yaml", frozenPlan)
	w.write("contract.yaml", frozenContract)
	return w
}

// frozenRecords are a second apart, and have the offsets that they would get in an empty topic.
func frozenRecords(n int) []record {
	const start = 1_796_083_200_000 // 2026-12-01
	records := numbered(0, n, 2)
	for i := range records {
		records[i].Offset, records[i].Time = int64(i/2), start+int64(i)*1000
	}
	return records
}

// apicurioFares starts the source's registry, and returns n fares of two versions in its framing.
func (w *world) apicurioFares(n int) []record {
	s, versions := serializers["apicurio-3"](w), []string{fareV1, fareV2}
	for _, schema := range versions {
		s.register(w.source, schema)
	}
	w.env["REPRISE_REGISTRY"] = s.url
	records := frozenRecords(n)
	for i := range records {
		s.frame(&records[i], w.source, i/2%2+1, w.fare(versions[i/2%2], i))
	}
	return records
}

func (w *world) thawArchive() {
	must(w.t, os.CopyFS(filepath.Join(w.dir, w.archive), os.DirFS(filepath.Join(moduleRoot, "testdata", "archives", "format-2"))))
}

// topicIDs pairs what a frozen file has in place of the topics' ids, which a broker draws at random, with those.
func (w *world) topicIDs() (pairs []string) {
	for placeholder, topic := range map[string]string{"TARGET_ID": w.target, "REJECTS_ID": w.rejects} {
		pairs = append(pairs, placeholder, base64.RawURLEncoding.EncodeToString(w.kafka.Fake.TopicInfo(topic).TopicID[:]))
	}
	return pairs
}

// thawJobs fills the job topic from a file that has a key and a value on each line.
func (w *world) thawJobs(name string) {
	text, err := os.ReadFile(filepath.Join(moduleRoot, "testdata", "jobs", name))
	must(w.t, err)
	var records []record
	for line := range strings.Lines(strings.NewReplacer(w.topicIDs()...).Replace(string(text))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		records = append(records, record{Time: epoch, Key: []byte(key), Value: []byte(value)})
	}
	w.kafka.create("_reprise_jobs", 1, "cleanup.policy=compact")
	w.kafka.produce("_reprise_jobs", records...)
}

// wantFares checks that the target and the rejects topic have the fares from..until-1, and no others.
func (w *world) wantFares(fares []record, from, until int) {
	w.t.Helper()
	var published []record
	var rejected []rejection
	for i := from; i < until; i++ {
		if r := fares[i]; i%10 == 3 {
			rejected = append(rejected, rejection{r, "rule:lucky"})
		} else {
			r.Value = frame(w.registry.latest(w.target+"-value").id, w.fare(fareV2, i)...)
			published = append(published, r)
		}
	}
	w.wantTarget(published)
	w.wantRejects(rejected...)
}

func TestAFrozenArchiveIsContinuedAndReplayed(t *testing.T) {
	// Brokers this old have no topic ids, so a topic is known by its name and its cluster's id.
	w := frozenWorld(t, kfake.MaxVersions(kversion.V2_7_0()))
	w.thawArchive()
	fares := w.kafka.produce(w.source, w.apicurioFares(frozenFares+10)...)
	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(0).wantMention("archived 10 records", filepath.Join("lake", "fares", "1"))
	w.run("archive verify --archive $ARCHIVE").wantExit(0)

	w.forgetSource()
	w.run("replay plan.yaml --json").wantDone(summary{Published: 45, Rejected: 5, Reasons: map[string]int{"rule:lucky": 5}})
	w.wantFares(fares, 0, len(fares))
}

// The job was reset once, which makes it format 2, and its second run was stopped by --limit.
func TestAFrozenJobResumes(t *testing.T) {
	w := frozenWorld(t)
	fares := w.apicurioFares(frozenFares)
	w.forgetSource()
	w.thawArchive()
	w.registry.register(w.target+"-value", fareV2)
	w.thawJobs("format-2.txt")

	w.run("job status $JOB --json").wantExit(0).wantMention(`"state": "limited"`, `"read": 15`)
	w.run("replay plan.yaml --json").wantDone(summary{
		Published: 36, Rejected: 4, Reasons: map[string]int{"rule:lucky": 4}, Versions: map[string]int{"1": 20, "2": 20},
	})
	w.wantFares(fares, 15, frozenFares)
}

func TestAFrozenLedgerLeavesTheRestPending(t *testing.T) {
	w := frozenWorld(t)
	failed := frozenRecords(frozenLetters)
	w.kafka.produce(w.rejects, springLetters(w.source, failed)...)
	w.thawJobs("ledger.txt")

	if letters := w.letters("--topic $REJECTS"); letters.Pending != frozenLetters/2 || letters.Drained != frozenLetters/2 {
		t.Errorf("%d letters are pending and %d drained", letters.Pending, letters.Drained)
	}
	w.run(drainJob).wantDone(summary{Published: frozenLetters / 2}).wantPending(0)
	wantRecords(t, w.drained(w.source), everyOther(failed, 1))
}
