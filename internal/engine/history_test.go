package engine_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/engine"
)

var anHourAgo = time.Now().Add(-time.Hour)

func minute(n int) time.Time { return anHourAgo.Add(time.Duration(n) * time.Minute) }

// everyMinute produces a record to a partition for each of those minutes.
func (r *rig) everyMinute(partition int32, from, until int) {
	for n := from; n < until; n++ {
		r.produce(&kgo.Record{Partition: partition, Value: fmt.Append(nil, n), Timestamp: minute(n)})
	}
}

// between limits a plan to those minutes.
func between(plan string, from, until int) string {
	return strings.Replace(plan, "topic: in", fmt.Sprintf("topic: in, from: %d, until: %d", minute(from).UnixMilli(), minute(until).UnixMilli()), 1)
}

func (r *rig) wantWarning(report *engine.Report, part string) {
	r.Helper()
	if !slices.ContainsFunc(report.Warnings, func(w string) bool { return strings.Contains(w, part) }) {
		r.Errorf("no warning says %q: %q", part, report.Warnings)
	}
}

func TestAPartitionThatLostItsStartIsAGapWhateverTheOthersHave(t *testing.T) {
	r := newRig(t)
	r.everyMinute(0, -10, -9)
	r.everyMinute(1, 0, 50)
	r.must(r.cluster.DeleteRecords("in", 1, 40))
	r.refused(between(copyPlan, 0, 50), "gap")

	r.options.DryRun = true
	if report := r.run(between(copyPlan, 45, 50)); report.Read != 5 || len(report.Gaps) != 0 {
		t.Errorf("a range after the loss read %d, with gaps %v", report.Read, report.Gaps)
	}
	r.options.Allow = []string{"gap"}
	if report, want := r.run(between(copyPlan, 0, 50)), []engine.Gap{{Partition: 1, Until: 40}}; report.Read != 10 || !slices.Equal(report.Gaps, want) {
		t.Errorf("read %d, with gaps %v; want 10 and %v", report.Read, report.Gaps, want)
	}
}

func TestALostStartIsAlwaysNamedUnlessItIsWellBeforeTheRange(t *testing.T) {
	r := newRig(t)
	r.options.DryRun = true
	r.everyMinute(0, 20, 25)
	r.everyMinute(0, 0, 1) // a straggler
	r.everyMinute(0, 26, 55)
	r.must(r.cluster.DeleteRecords("in", 0, 5))
	r.wantWarning(r.run(between(copyPlan, 10, 60)), "no longer has partition 0 offsets 0..5")
	r.wantWarning(r.run(copyPlan, set("source.offsets", "0:..8")), "partition 0 offsets 0..5; the range begins after them")
	if report := r.run(between(copyPlan, 50, 60)); len(report.Warnings) != 0 {
		t.Error(report.Warnings)
	}
}

func TestAnEmptyPartitionIsAGapOnlyBeyondRetention(t *testing.T) {
	r := newRig(t)
	r.options.DryRun = true
	r.everyMinute(0, 0, 5)
	r.everyMinute(1, 0, 5)
	r.must(r.cluster.DeleteRecords("in", 1, 5))
	r.wantWarning(r.run(between(copyPlan, 0, 60)), "partition 1 offsets 0..5")
	r.refused(between(copyPlan, -8*24*60, 60), "gap")
}

func TestAGapIsJudgedByTheRecordsNextToIt(t *testing.T) {
	r := newRig(t)
	r.produce(&kgo.Record{Value: []byte("outlier"), Timestamp: minute(59)})
	r.everyMinute(0, 1, 10)
	r.archive()
	r.everyMinute(0, 10, 30)
	r.must(r.cluster.DeleteRecords("in", 0, 20))

	r.options.DryRun = true
	r.refused(between(archivePlan, 0, 40), "gap")
	r.wantWarning(r.run(between(archivePlan, 0, 5)), "partition 0 offsets 10..20")
	r.wantWarning(r.run(between(archivePlan, 25, 40)), "partition 0 offsets 10..20")
}

func TestARangePastTheEndOfAnArchiveSaysSo(t *testing.T) {
	r := newRig(t)
	r.everyMinute(0, 0, 10)
	r.archive()
	r.options.Target.Brokers, r.options.Source.Brokers, r.options.DryRun = r.options.Source.Brokers, nil, true
	r.wantWarning(r.run(between(archivePlan, 0, 40)), "the archive of in ends at")
	r.wantWarning(r.run(archivePlan, set("source.offsets", "0:15..")), "the source ends before partition 0 offsets 10..15")
}

func TestRecordsBehindAnOpenTransactionAreNamed(t *testing.T) {
	r := newRig(t)
	r.everyMinute(0, 0, 5)
	open := r.connect(kgo.TransactionalID("open"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.must(open.BeginTransaction())
	r.must(open.ProduceSync(r.Context(), &kgo.Record{Topic: "in"}).FirstErr())
	r.everyMinute(0, 6, 20)
	report := r.run(copyPlan)
	r.wantWarning(report, "hides partition 0 offsets 5..20")
	if report.Published != 5 {
		t.Errorf("published %d, want 5", report.Published)
	}
}

func TestAFinishedJobIsNotTakenForThatOfAnotherTopicOfTheName(t *testing.T) {
	r := newRig(t)
	r.count(0, 10)
	r.archive()
	r.must(r.cluster.DeleteTopic("in"))
	r.must(r.cluster.CreateTopic("in", partitions, nil))
	r.archive()
	earlier := filepath.Join(r.dir, "lake", "in", "1")
	r.wantWarning(r.run(archivePlan), "pass --archive "+earlier+" and another --name")

	r.options.Allow = []string{"source-recreated"}
	r.refused(strings.Replace(archivePlan, "lake", earlier, 1), "source-recreated")
	r.run(archivePlan, set("source.archive", earlier), set("name", "earlier"))
	r.wantCounted(10)
}

func TestATruncatedTopicDoesNotContinueItsArchive(t *testing.T) {
	r := newRig(t)
	r.count(0, 10)
	r.archive()
	r.count(10, 20)
	r.cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		asked := request.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0]
		return &kmsg.OffsetForLeaderEpochResponse{Version: request.GetVersion(), Topics: []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: "in", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{Partition: asked.Partition, EndOffset: 3}}},
		}}, nil, true
	})
	if report := r.refused(archivePlan, "source-truncated"); !strings.Contains(report.Findings[0].Message, "partition 0 offsets 3..5") {
		t.Error(report.Findings[0].Message)
	}
	r.options.Allow = []string{"source-truncated"}
	r.run(archivePlan)
	r.wantCounted(10)
}
