package engine_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/engine"
)

const drainPlan = "name: d\nsource: {dlq: in}\n"

// fail is count for dead letters that came from "out".
func (r *rig) fail(from, until int) {
	var records []*kgo.Record
	for i := from; i < until; i++ {
		records = append(records, &kgo.Record{Partition: int32(i % partitions), Value: fmt.Append(nil, i), Headers: []kgo.RecordHeader{
			{Key: "__connect.errors.topic", Value: []byte("out")}, {Key: "__connect.errors.partition", Value: fmt.Append(nil, i%partitions)},
		}})
	}
	r.produce(records...)
}

func TestADrainSurvivesAFailedTransaction(t *testing.T) {
	t.Parallel()
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
		for nth := range int32(4) {
			t.Run(fmt.Sprint(key.Name(), nth), func(t *testing.T) {
				r := newRig(t)
				r.fail(0, 1000)
				var seen atomic.Int32
				fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: kerr.UnknownServerError, When: func(kmsg.Request) bool { return seen.Add(1) > nth }})
				r.options.Memory = 1 << 20
				if report := r.run(drainPlan); report.Published != 1000 || *report.Pending != 0 || fault.Hits() == 0 {
					t.Errorf("published %d and left %d, with %d faults", report.Published, *report.Pending, fault.Hits())
				}
				if report := r.run(drainPlan); report.Read != 0 {
					t.Errorf("the next drain read %d", report.Read)
				}
				r.wantCounted(1000)
			})
		}
	}
}

func TestADrainThatIsOvertakenDuringItsPreflightRepeatsNothing(t *testing.T) {
	r := newRig(t)
	r.fail(0, 10_000) // enough for a report of progress, and for runs that are stepped over
	plan, slow, overtaken := r.load(drainPlan), r.options, false
	slow.Progress = func(p engine.Progress) {
		if p.Checking && !overtaken {
			overtaken, r.options.Limit = true, 9000
			r.run(drainPlan)
			r.options.Limit = 500
			r.run(drainPlan)
		}
	}
	report, err := engine.Run(t.Context(), plan, slow)
	if err != nil || report.Published != 500 || *report.Pending != 0 {
		t.Fatalf("it published %d: %v", report.Published, err)
	}
	r.wantCounted(10_000)
}

func TestAFailedLookAtTheOriginDoesNotChangeAPartition(t *testing.T) {
	r := newRig(t)
	r.produce(&kgo.Record{Key: []byte("k"), Value: []byte("v"), Headers: []kgo.RecordHeader{
		{Key: "__connect.errors.topic", Value: []byte("home")}, {Key: "__connect.errors.partition", Value: []byte("1")},
	}})
	r.cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		asked := request.(*kmsg.MetadataRequest).Topics
		if len(asked) != 1 || asked[0].Topic == nil || *asked[0].Topic != "home" {
			return nil, nil, false
		}
		return &kmsg.MetadataResponse{Version: request.GetVersion(), Topics: []kmsg.MetadataResponseTopic{{Topic: asked[0].Topic, ErrorCode: kerr.UnknownServerError.Code}}}, nil, true
	})
	if report, err := engine.Run(t.Context(), r.load(drainPlan+"target: {topic: out}\n"), r.options); !errors.Is(err, kerr.UnknownServerError) || report.Published != 0 {
		t.Errorf("it published %d: %v", report.Published, err)
	}
}

func TestHeadersCanNameOnlySoManyTopicsToFetchFrom(t *testing.T) {
	r := newRig(t)
	var letters []*kgo.Record
	for i := range 1001 {
		letters = append(letters, &kgo.Record{Headers: []kgo.RecordHeader{
			{Key: "__dlq.errors.topic", Value: fmt.Append(nil, "t", i)}, {Key: "__dlq.errors.partition", Value: []byte("0")}, {Key: "__dlq.errors.offset", Value: []byte("0")},
		}})
	}
	r.produce(letters...)
	var last atomic.Bool
	r.cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, asked := range request.(*kmsg.MetadataRequest).Topics {
			last.CompareAndSwap(false, asked.Topic != nil && *asked.Topic == "t1000")
		}
		return nil, nil, false
	})
	if report := r.run(drainPlan); report.RejectedByReason["no_original"] != 1001 || last.Load() {
		t.Errorf("it left %v, and looked for the last topic: %t", report.RejectedByReason, last.Load())
	}
}

func TestALedgerAheadOfItsTopicIsAFinding(t *testing.T) {
	r := newRig(t)
	r.fail(0, 20)
	r.run(drainPlan)
	var cut atomic.Bool
	cut.Store(true)
	r.cluster.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		asked := request.(*kmsg.ListOffsetsRequest).Topics[0]
		if !cut.Load() || asked.Topic != "in" || asked.Partitions[0].Timestamp != -1 {
			return nil, nil, false
		}
		return &kmsg.ListOffsetsResponse{Version: request.GetVersion(), Topics: []kmsg.ListOffsetsResponseTopic{
			{Topic: "in", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Partition: 0, Offset: 7}, {Partition: 1, Offset: 10}}},
		}}, nil, true
	})
	r.refused(drainPlan, "source-truncated")
	r.options.Allow = []string{"source-truncated"}
	r.run(drainPlan)
	cut.Store(false) // as if new letters had come
	if report := r.run(drainPlan); report.Published != 3 {
		t.Errorf("published %d of the 3 letters at offsets that were used before", report.Published)
	}
}

func TestADestinationThatMayBeCompactedIsAFinding(t *testing.T) {
	r := newRig(t)
	r.produce(&kgo.Record{Key: []byte("k"), Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "__connect.errors.topic", Value: []byte("out")}}})
	r.cluster.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		return &kmsg.DescribeConfigsResponse{Version: request.GetVersion(), Resources: []kmsg.DescribeConfigsResponseResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ErrorCode: kerr.TopicAuthorizationFailed.Code,
			ResourceName: request.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceName,
		}}}, nil, true
	})
	r.refused(drainPlan, "newer-data")
	r.options.Allow = []string{"newer-data"}
	if report := r.run(drainPlan); report.Published != 1 {
		t.Errorf("published %d", report.Published)
	}
}

func TestLettersLeftBehindByARestoreAreAFinding(t *testing.T) {
	r := newRig(t)
	r.produce(&kgo.Record{Value: []byte("v"), Timestamp: time.Now().Add(-time.Minute), Headers: []kgo.RecordHeader{{Key: "__connect.errors.topic", Value: []byte("out")}}})
	r.run(drainPlan)
	elsewhere, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID("elsewhere"))
	r.must(err)
	t.Cleanup(elsewhere.Close)
	r.options.Target.Brokers = elsewhere.ListenAddrs()
	r.run("name: j\nsource: {topic: out}\ntarget: {topic: out, create: true}\n")
	r.refused(drainPlan, "ledger-lost")
}
