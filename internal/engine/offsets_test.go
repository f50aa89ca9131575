package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

// commit puts group g at an offset of a topic's first partition.
func (r *rig) commit(topic string, next int64) {
	var position kadm.Offsets
	position.AddOffset(topic, 0, next, -1)
	r.must(kadm.NewClient(r.client).CommitAllOffsets(r.Context(), "g", position))
}

func TestACutOverPassesNoDrainedReject(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		drain, from string
		next        int64
		cutover     engine.Cutover
	}{
		"that the old topic never had": {"j", "old", 2, engine.Cutover{OldTopic: "old"}},
		"that is unread, among others": {"mend", "in", 1, engine.Cutover{SkipOthers: true}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			id, _, err := r.registry.RegisterSchema("in-value", sr.Schema{Schema: `{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}`})
			r.must(err)
			const truncated = 0x80
			for _, n := range []byte{2, truncated} {
				r.produce(&kgo.Record{Value: framed(uint32(id), n)})
			}
			const rest = "source: {topic: in}\nupcast: {to: 1, repairs: [{name: zero, version: 1, when: 'false', set: {n: '0'}}]}\nrejects: {topic: bad, max: 1}\n"
			const plan = "name: j\ntarget: {topic: out, register: true}\n" + rest
			if report := r.run(plan); report.Rejected != 1 {
				t.Fatalf("%+v", report)
			}
			drained := &kgo.Record{Topic: "out", Value: framed(uint32(id), 4), Headers: []kgo.RecordHeader{
				{Key: "reprise.job", Value: []byte(c.drain)}, {Key: "reprise.source", Value: []byte("in/0/1")}, {Key: "reprise.attempts", Value: []byte("1")},
			}}
			r.produce(drained, &kgo.Record{Value: framed(uint32(id), 6)})
			r.run("name: earlier\ntarget: {topic: old, create: true, register: true}\n" + rest)
			r.options.Follow, r.options.Limit = true, 1
			r.run(plan)

			r.commit(c.from, c.next)
			c.cutover.Job, c.cutover.Groups = "j", []string{"g"}
			moves, err := engine.CutOver(t.Context(), c.cutover, r.options)
			if r.must(err); moves[0].New[0] > drained.Offset {
				t.Errorf("it passes offset %d: %+v", drained.Offset, moves[0])
			}
			if !strings.Contains(strings.Join(moves[0].Warnings, "\n"), "has rejected 1 record") {
				t.Errorf("the warnings are %q", moves[0].Warnings)
			}
		})
	}
}

func TestAnOldTopicOfAnEarlierSourceGivesNoPosition(t *testing.T) {
	r := newRig(t)
	admin := kadm.NewClient(r.client)
	r.count(0, 10)
	r.run("name: earlier\nsource: {topic: in}\ntarget: {topic: old, create: true}\n")
	r.commit("old", 5)

	_, err := admin.DeleteTopic(t.Context(), "in")
	r.must(err)
	_, err = admin.CreateTopic(t.Context(), partitions, 1, nil, "in")
	r.must(err)
	r.client = r.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic("in"))
	r.count(10, 30)
	r.run(copyPlan)

	moves, err := engine.CutOver(t.Context(), engine.Cutover{Job: "j", Groups: []string{"g"}, OldTopic: "old"}, r.options)
	if !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), "job earlier filled old from another in") {
		t.Errorf("%d moves: %v", len(moves), err)
	}
}
