package engine_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

const restorePlan = "name: j\nsource: {topic: 'i*', archive: lake}\ntarget: {topic: '{topic}', create: true, register: true}\n"

// recreate gives "in" those settings, as key and value in turn.
func (r *rig) recreate(settings ...string) {
	configs := map[string]string{}
	for pair := range slices.Chunk(settings, 2) {
		configs[pair[0]] = pair[1]
	}
	r.must(r.cluster.DeleteTopic("in"))
	r.must(r.cluster.CreateTopic("in", partitions, configs))
}

// lose archives "in", and then loses it and the registry.
func (r *rig) lose() {
	r.archive()
	r.must(r.cluster.DeleteTopic("in"))
	r.registry = srfake.New()
	r.Cleanup(r.registry.Close)
	r.options.Source.Registry = r.registry.URL()
}

func (r *rig) setting(key string) string {
	described, err := kadm.NewClient(r.client).DescribeTopicConfigs(r.Context(), "in")
	r.must(err)
	i := slices.IndexFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == key })
	return described[0].Configs[i].MaybeValue()
}

// versions registers an empty record of each name, and produces one of the last.
func (r *rig) versions(subject string, names ...string) {
	var id int
	for _, name := range names {
		var err error
		id, _, err = r.registry.RegisterSchema(subject, sr.Schema{Schema: fmt.Sprintf(`{"type":"record","name":%q,"fields":[]}`, name)})
		r.must(err)
	}
	r.produce(&kgo.Record{Key: framed(uint32(id)), Value: framed(uint32(id))})
}

func (r *rig) registryClient() *sr.Client {
	client, err := sr.NewClient(sr.URLs(r.registry.URL()))
	r.must(err)
	return client
}

// fussyRegistry takes a subject's later versions only under the level NONE, and
// refuses every write after the first few.
func (r *rig) fussyRegistry(writes *atomic.Int32) {
	client := r.registryClient()
	r.registry.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		registers := req.Method == http.MethodPost && req.URL.Path == "/subjects/in-value/versions"
		if (registers || req.Method == http.MethodPut || req.Method == http.MethodDelete) && writes.Add(-1) < 0 {
			w.WriteHeader(http.StatusForbidden)
			return true
		}
		if !registers {
			return false
		}
		earlier, _ := client.SubjectVersions(req.Context(), "in-value")
		incompatible := len(earlier) > 0 && client.Compatibility(req.Context(), "in-value")[0].Level != sr.CompatNone
		if incompatible {
			w.WriteHeader(http.StatusConflict)
		}
		return incompatible
	})
}

func TestARestoreOfSubjectsGoesOnAfterAnyWrite(t *testing.T) {
	t.Parallel()
	// Version 1 takes a write and its level another; 2 and 3 take four each, and 3 is then deleted.
	const all = 11
	for n := range int32(all + 1) {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			r := newRig(t)
			r.versions("in-value", "A", "B", "C")
			r.must(r.registryClient().DeleteSchema(r.Context(), "in-value", 3, sr.SoftDelete))
			r.must(r.registry.SetCompat("in-value", sr.CompatFull))
			r.lose()

			var writes atomic.Int32
			writes.Store(n)
			r.fussyRegistry(&writes)
			if _, err := r.try(restorePlan); (err == nil) != (n == all) {
				t.Fatalf("with %d writes of %d: %v", n, all, err)
			}
			writes.Store(all)
			report := r.run(restorePlan)

			active, err := r.registryClient().SubjectVersions(r.Context(), "in-value")
			if r.must(err); !slices.Equal(active, []int{1, 2}) || report.Published != 1 {
				t.Errorf("versions %v are active, and %d records were published", active, report.Published)
			}
			if n == all-2 { // all versions are in, and nothing tells this NONE from one that somebody chose
				r.wantWarning(report, "level NONE at the target")
			} else if level := r.registryClient().Compatibility(r.Context(), "in-value")[0].Level; level != sr.CompatFull {
				t.Errorf("the level is %v", level)
			}
		})
	}
}

func TestARestoreDeletesNoVersionThatMayBeInUse(t *testing.T) {
	r := newRig(t)
	r.versions("in-value", "A", "B")
	r.must(r.registryClient().DeleteSchema(r.Context(), "in-value", 1, sr.SoftDelete))
	r.lose()
	r.must(r.cluster.CreateTopic("in", partitions, nil))
	_, _, err := r.registry.RegisterSchema("in-value", sr.Schema{Schema: `{"type":"record","name":"A","fields":[]}`})
	r.must(err)

	r.wantWarning(r.run(restorePlan), "version 1 of subject in-value was deleted at the source")
	if active, err := r.registryClient().SubjectVersions(r.Context(), "in-value"); !slices.Equal(active, []int{1, 2}) {
		t.Errorf("versions %v are active: %v", active, err)
	}
}

func TestARehearsalNamesKeysThatMayMove(t *testing.T) {
	r := newRig(t)
	r.versions("in-key", "Key")
	r.lose()
	r.options.DryRun = true
	r.wantWarning(r.run(restorePlan), "in: keys have schema id 1")
}

func TestARestoreThatIsToRegisterNeedsARegistry(t *testing.T) {
	r := newRig(t)
	r.versions("in-value", "A")
	r.lose()
	r.options.Source.Registry = ""
	r.refused(restorePlan, "missing-schema")
}

func TestARestoreThatEndedAfterCreatingItsTopicStillMakesItsSettings(t *testing.T) {
	r := newRig(t)
	r.recreate("message.timestamp.type", "LogAppendTime")
	r.count(0, 4)
	r.lose()
	r.cluster.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.InitProducerIDResponse{Version: request.GetVersion(), ErrorCode: kerr.TransactionalIDAuthorizationFailed.Code}, nil, true
	})
	if _, err := r.try(restorePlan); err == nil || r.setting("message.timestamp.type") != "CreateTime" {
		t.Fatalf("want a failure once the topic is there: %v", err)
	}
	if report := r.run(restorePlan); report.Published != 4 || r.setting("message.timestamp.type") != "LogAppendTime" {
		t.Errorf("published %d, with warnings %q", report.Published, report.Warnings)
	}
}

func TestARestoreThatMayNotMakeItsSettingsWritesNothing(t *testing.T) {
	r := newRig(t)
	r.recreate("message.timestamp.type", "LogAppendTime")
	r.count(0, 4)
	r.lose()
	r.cluster.ControlKey(kmsg.IncrementalAlterConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.IncrementalAlterConfigsResponse{Version: request.GetVersion(), Resources: []kmsg.IncrementalAlterConfigsResponseResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "in", ErrorCode: kerr.TopicAuthorizationFailed.Code},
		}}, nil, true
	})
	if _, err := r.try(restorePlan); !strings.Contains(fmt.Sprint(err), "ALTER_CONFIGS on topic in") || r.cluster.TopicInfo("in") != nil {
		t.Errorf("want a denial before the topic is created: %v", err)
	}
}

func TestARestoreGoesWithoutTheSettingsThatTheTargetRefuses(t *testing.T) {
	r := newRig(t)
	r.recreate("segment.bytes", "20000", "message.timestamp.type", "LogAppendTime", "retention.ms", "-1")
	r.count(0, 4)
	r.lose()
	r.cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.cluster.KeepControl()
		refused := slices.ContainsFunc(request.(*kmsg.CreateTopicsRequest).Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool {
			return *c.Value == "20000" || *c.Value == "LogAppendTime"
		})
		return &kmsg.CreateTopicsResponse{Version: request.GetVersion(), Topics: []kmsg.CreateTopicsResponseTopic{{Topic: "in", ErrorCode: kerr.InvalidConfig.Code}}}, nil, refused
	})
	report := r.run(restorePlan)
	r.wantWarning(report, "without segment.bytes=20000")
	r.wantWarning(report, "without message.timestamp.type=LogAppendTime")
	if report.Published != 4 || r.setting("retention.ms") != "-1" || r.setting("message.timestamp.type") != "CreateTime" {
		t.Errorf("published %d, with warnings %q", report.Published, report.Warnings)
	}
}

func TestASecondRestoreUnderAnotherNameDoesNotPassForTheFirst(t *testing.T) {
	r := newRig(t)
	r.count(0, 4)
	r.lose()
	r.run(restorePlan)
	again := strings.Replace(restorePlan, "name: j", "name: k", 1)
	r.refused(again, "target-not-empty")
	r.options.DryRun = true
	r.wantWarning(r.run(again, set("source.topic", "in")), "holds records already")
}

func TestARestoreReportsTheGapThatItWasAllowed(t *testing.T) {
	r := newRig(t)
	r.everyMinute(0, 0, 5)
	r.must(r.cluster.DeleteRecords("in", 0, 3))
	r.lose()
	r.options.Allow = []string{"gap"}
	report := r.run(restorePlan, set("source.from", "-2h"))
	if len(report.Findings) != 1 || !report.Findings[0].Allowed || !strings.Contains(report.Findings[0].Message, "offsets 0..3") {
		t.Errorf("the findings are %+v", report.Findings)
	}
}

func TestARestoreNamesTheTablesThatItLeavesOut(t *testing.T) {
	r := newRig(t)
	r.count(0, 4)
	r.archive()
	r.recreate()
	r.client = r.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic("in"))
	r.count(4, 10)
	r.lose()

	earlier := filepath.Join(r.dir, "lake", "in", "1")
	r.run(restorePlan, set("source.archive", earlier), set("source.topic", "in"), set("name", "earlier"))
	r.refused(restorePlan, "target-not-empty")
	r.options.Allow = []string{"target-not-empty"}
	r.wantWarning(r.run(restorePlan), "from before it was recreated, holds 4 records. To have them too, restore them first, with --archive "+earlier)
	r.run(copyPlan, set("name", "copy"))
	r.wantCounted(10)
}
