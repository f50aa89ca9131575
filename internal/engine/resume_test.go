package engine_test

import (
	"bufio"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

const archivePlan = "name: j\nsource: {topic: in, archive: lake}\ntarget: {topic: out}\n"

func TestAJobEndsWhereItsFirstStartSawTheEnd(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	r.interrupt(copyPlan)
	r.count(100, 150)
	r.run(copyPlan)
	r.wantCounted(100)
}

func TestTheHandOverMovesWithTheArchive(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	r.archive()
	r.count(100, 200)
	// Once the job has fixed its range, the live half moves into the archive.
	moved := false
	r.options.Progress = func(p engine.Progress) {
		if !p.Checking && !moved {
			moved = true
			r.archive()
			r.must(r.cluster.DeleteTopic("in"))
		}
	}
	r.run(archivePlan)
	r.wantCounted(200)
}

func TestHistoryThatExpiresUnderAJobIsNamed(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	r.options.Progress = func(p engine.Progress) {
		if !p.Checking {
			r.must(r.cluster.DeleteRecords("in", 0, 30))
		}
	}
	if _, err := r.try(copyPlan); !errors.Is(err, fault.ErrHistory) || !strings.Contains(err.Error(), "in/0 at offset 0") {
		t.Fatal(err)
	}
	if f := r.refused(copyPlan, "gap").Findings[0]; !strings.Contains(f.Message, "partition 0 offsets 0..30") {
		t.Fatal(f.Message)
	}
	r.options.Allow = []string{"gap"}
	if report := r.run(copyPlan); report.Published != 70 || len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "30 records") {
		t.Errorf("published %d, with warnings %q", report.Published, report.Warnings)
	}
}

func TestAnotherRangeIsAnotherJob(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	r.interrupt(copyPlan)
	r.options.Allow = []string{"plan-changed"}
	r.refused(strings.Replace(copyPlan, "topic: in", "topic: in, from: -1h", 1), "plan-changed")
}

func TestOffsetsOfARecreatedSourceAreNotTrusted(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	r.interrupt(copyPlan)
	r.must(r.cluster.DeleteTopic("in"))
	r.must(r.cluster.CreateTopic("in", partitions, nil))
	r.options.Allow = []string{"source-recreated"}
	r.refused(copyPlan, "source-recreated")
}

func TestAJobTopicThatForgetsIsRefused(t *testing.T) {
	r := newRig(t)
	r.must(r.cluster.CreateTopic("_reprise_jobs", 1, map[string]string{"cleanup.policy": "compact,delete"}))
	r.options.Allow = []string{"job-topic"}
	r.refused(copyPlan, "job-topic")
}

// seedJobs writes lines of a key, a space and a value to the job topic.
func (r *rig) seedJobs(lines string) {
	r.must(r.cluster.CreateTopic("_reprise_jobs", 1, map[string]string{"cleanup.policy": "compact"}))
	for scanner := bufio.NewScanner(strings.NewReader(lines)); scanner.Scan(); {
		key, value, _ := strings.Cut(scanner.Text(), " ")
		r.produce(&kgo.Record{Topic: "_reprise_jobs", Key: []byte(key), Value: []byte(value)})
	}
}

// The file is frozen. Only the topics' ids, which a broker draws at random, are filled in here.
func TestAJobOfFormat1Resumes(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	r.must(r.cluster.DeleteTopic("out"))
	r.must(r.cluster.CreateTopic("out", partitions, map[string]string{"retention.ms": "-1"}))
	frozen, err := os.ReadFile("../../testdata/jobs/format-1.txt")
	r.must(err)
	r.seedJobs(strings.NewReplacer("SOURCE_ID", r.topicID("in"), "TARGET_ID", r.topicID("out")).Replace(string(frozen)))
	report := r.run(copyPlan)
	if out := r.read("out"); report.Published != 100 || len(out) != 98 || string(out[0].Value) != "4" {
		t.Errorf("published %d in all and %d now, from %q; want 100, and all but 0 and 2", report.Published, len(out), out[0].Value)
	}
}

func TestStateThatCannotBeTrustedIsRefused(t *testing.T) {
	t.Parallel()
	for want, lines := range map[string]string{
		"it has format 3":        `j/manifest {"format":3,"manifest":[]}`,
		"state is missing":       `j/manifest {"format":1,"manifest":{"shards":1}}`,
		"not written by reprise": `j/checkpoint/0 hello`,
		"part of job j's state":  `j/manifest {"format":1,"manifest":{"shards":4}}` + "\n" + `j/checkpoint/0 {"format":1,"checkpoint":{}}`,
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			r.count(0, 10)
			r.seedJobs(lines)
			if _, err := r.try(copyPlan); err == nil || !strings.Contains(err.Error(), want) {
				t.Error(err)
			}
			r.wantCounted(0)
		})
	}
}

func TestRecordsAlreadyPublishedDoNotHoldUpAResume(t *testing.T) {
	r := newRig(t)
	r.everyMinute(0, 0, 1)
	r.produce(values(slices.Repeat([][]byte{{1}}, 50)...)...)
	r.interrupt(copyPlan)
	_, err := kadm.NewClient(r.client).AlterTopicConfigs(r.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("600000")}}, "out")
	r.must(err)
	r.refused(strings.Replace(copyPlan, "name: j", "name: new", 1), "retention")
	if report := r.run(copyPlan); report.Published != 51 {
		t.Errorf("published %d, want 51", report.Published)
	}
}

func TestARelativeStartMayPassAFixedEndOnlyAfterTheFirstStart(t *testing.T) {
	r := newRig(t)
	plan := r.load(copyPlan, set("source.from", "-1m"), set("source.until", "2020-01-01"))
	if _, err := engine.Run(r.Context(), plan, r.options); !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), "the range is empty") {
		t.Error(err)
	}
}

func TestAJobStartedDuringTheSurveyIsNotDisturbed(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	options, started := r.options, false
	options.Progress = func(engine.Progress) {
		if !started {
			started = true
			r.interrupt(copyPlan)
		}
	}
	report, _ := engine.Run(r.Context(), r.load(copyPlan, set("target.topic", "other"), set("target.create", "true")), options)
	if report.State != engine.Refused || r.cluster.TopicInfo("other") != nil {
		t.Errorf("the run ended %s, and created %v", report.State, r.cluster.TopicInfo("other"))
	}
}
