package engine_test

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestARunThatRecoversFromAFailureHeedsWhatItMissed(t *testing.T) {
	t.Parallel()
	const reset, claim = `{"format":2,"generation":1}`, `{"format":1,"owner":{"run":"next","host":"there","pid":7}}`
	hidden := func(r *rig, write func()) {
		other := r.connect(kgo.TransactionalID("other"))
		r.must(other.BeginTransaction())
		r.must(other.ProduceSync(r.Context(), &kgo.Record{Topic: "_reprise_jobs", Key: []byte("other/checkpoint/0")}).FirstErr())
		write()
	}
	asItClaims := func(r *rig, write func()) {
		r.cluster.ControlKey(int16(kmsg.InitProducerID), func(kmsg.Request) (kmsg.Response, error, bool) {
			r.cluster.DropControl()
			r.cluster.SleepControl(write)
			return nil, nil, false
		})
	}
	for name, c := range map[string]struct {
		when             func(*rig, func())
		key, value, want string
	}{
		"a reset behind another job's transaction":     {hidden, "j/manifest", reset, "to reset the job"},
		"a successor behind another job's transaction": {hidden, "j/owner/0", claim, "process 7 on there"},
		"a reset as it claims again":                   {asItClaims, "j/manifest", reset, "to reset the job"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.count(0, 10)
			var commits atomic.Int32 // the claim, the manifest, and then the output
			r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnknownServerError, When: func(kmsg.Request) bool { return commits.Add(1) > 2 }})
			r.options.Log = slog.New(slog.NewTextHandler(onLog(func(message string) {
				if strings.Contains(message, "a transaction failed") {
					c.when(r, func() { r.produce(&kgo.Record{Topic: "_reprise_jobs", Key: []byte(c.key), Value: []byte(c.value)}) })
				}
			}), nil))
			if _, err := r.try(copyPlan); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("the run ended with %v", err)
			}
		})
	}
}
