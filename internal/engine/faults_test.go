package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/engine"
)

// The first transactions are the claim and the manifest; the others carry output.
func TestAnyOneRequestMayFail(t *testing.T) {
	t.Parallel()
	for _, f := range []struct {
		key kmsg.Key
		err *kerr.Error
	}{
		{kmsg.Produce, kerr.NotLeaderForPartition},
		{kmsg.Produce, kerr.NotEnoughReplicasAfterAppend}, // written, but reported as failed
		{kmsg.Produce, kerr.UnknownServerError},
		{kmsg.Produce, kerr.OutOfOrderSequenceNumber},
		{kmsg.Produce, kerr.TransactionAbortable},
		{kmsg.EndTxn, kerr.RequestTimedOut},
		{kmsg.EndTxn, kerr.UnknownServerError},
		{kmsg.EndTxn, kerr.InvalidTxnState},
	} {
		for nth := range int32(4) {
			t.Run(fmt.Sprintf("%s %d %s", f.key.Name(), nth, f.err.Message), func(t *testing.T) {
				r := newRig(t)
				r.count(0, 1000)
				var seen atomic.Int32
				fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{f.key}, Err: f.err, When: func(kmsg.Request) bool { return seen.Add(1) > nth }})
				r.options.Memory = 1 << 20
				var settings []engine.Setting
				if f.key == kmsg.EndTxn { // under a rate, each load has a transaction of its own
					settings = append(settings, set("target.rate", "1000000/s"))
				}
				if report := r.run(copyPlan, settings...); report.Published != 1000 || fault.Hits() == 0 {
					t.Errorf("published %d, with %d faults", report.Published, fault.Hits())
				}
				r.wantCounted(1000)
			})
		}
	}
}

func TestACommitThatIsReportedAsFailedIsNotRepeated(t *testing.T) {
	r := newRig(t)
	r.count(0, 1000)
	direct := r.connect()
	var commits atomic.Int32
	r.cluster.ControlKey(int16(kmsg.EndTxn), func(req kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		if commits.Add(1) != 3 {
			return nil, nil, false
		}
		same := *req.(*kmsg.EndTxnRequest)
		r.cluster.SleepControl(func() {
			if resp, err := same.RequestWith(r.Context(), direct); err != nil || resp.ErrorCode != 0 {
				t.Errorf("the commit did not take effect: %v, %v", resp, err)
			}
		})
		resp := req.ResponseKind().(*kmsg.EndTxnResponse)
		resp.ErrorCode = kerr.UnknownServerError.Code
		return resp, nil, true
	})
	r.options.Memory = 1 << 20
	if report := r.run(copyPlan); report.Read != 1000 {
		t.Errorf("read %d", report.Read)
	}
	r.wantCounted(1000)
}

func TestARefusalByTheBrokerEndsTheRunAndLosesNothing(t *testing.T) {
	r := newRig(t)
	r.count(0, 100)
	fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.TopicAuthorizationFailed, Count: -1})
	if report, err := r.try(copyPlan); !errors.Is(err, kerr.TopicAuthorizationFailed) || report.State != engine.Failed || report.Read != 0 {
		t.Fatalf("the run ended %s after %d records: %v", report.State, report.Read, err)
	}
	fault.Remove()
	r.run(copyPlan)
	r.wantCounted(100)
}

// onLog calls a function with each message that is logged.
type onLog func(message string)

func (f onLog) Write(line []byte) (int, error) {
	f(string(line))
	return len(line), nil
}

func TestACheckpointBehindAnotherJobsTransactionIsWaitedFor(t *testing.T) {
	r := newRig(t)
	r.count(0, 200)
	r.interrupt(copyPlan)

	// This holds the job topic's stable offset below the checkpoints to come.
	other := r.connect(kgo.TransactionalID("other"))
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	options, begun := r.options, false
	options.Progress = func(engine.Progress) {
		if begun {
			cancel()
			return
		}
		begun = true
		r.must(other.BeginTransaction())
		r.must(other.ProduceSync(r.Context(), &kgo.Record{Topic: "_reprise_jobs", Key: []byte("other/checkpoint/0")}).FirstErr())
	}
	if report, err := engine.Run(ctx, r.load(copyPlan, set("target.rate", "20/s")), options); report.State != engine.Interrupted {
		t.Fatal(report.State, err)
	}

	waited := false
	r.options.Log = slog.New(slog.NewTextHandler(onLog(func(message string) {
		if strings.Contains(message, "waiting for another job") {
			waited = true
			r.must(other.EndTransaction(r.Context(), kgo.TryAbort))
		}
	}), nil))
	if r.run(copyPlan); !waited {
		t.Fatal("the run did not wait")
	}
	r.wantCounted(200)
}

func TestRacingStartersDoOneJob(t *testing.T) {
	r := newRig(t)
	r.count(0, 2000)
	plan := r.load(copyPlan, set("source.from", "-1h"), set("target.rate", "10000/s"))
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			if _, err := engine.Run(r.Context(), plan, r.options); err != nil && !strings.Contains(err.Error(), "another process has taken over") {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	report, err := engine.Run(r.Context(), plan, r.options)
	if err != nil || report.Published != 2000 {
		t.Fatalf("published %d: %v", report.Published, err)
	}
	r.wantCounted(2000)
}

func TestARefusedPlanDoesNotFenceTheRunningJob(t *testing.T) {
	r := newRig(t)
	r.count(0, 200)
	options, tried := r.options, false
	options.Progress = func(p engine.Progress) {
		if !p.Checking && !tried {
			tried = true
			r.refused(copyPlan+"rejects: {topic: bad}\n", "plan-changed")
		}
	}
	_, err := engine.Run(r.Context(), r.load(copyPlan), options)
	r.must(err)
	r.wantCounted(200)
}
