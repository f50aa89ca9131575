package engine_test

import (
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/upcast"
)

func TestPiecesOfASplitEventAreVerifiedAndCutOver(t *testing.T) {
	r := newRig(t)
	id, _, err := r.registry.RegisterSchema("in-value", sr.Schema{Schema: `{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}`})
	r.must(err)
	r.options.Funcs = map[string]upcast.Func{"thrice": {
		Reads: []string{"n"}, Writes: []string{"n"},
		Apply: func(_ *upcast.Record, in map[string]any) ([]map[string]any, error) {
			return []map[string]any{in, {"n": int64(0)}, in}, nil
		},
	}}
	for n := range byte(4) {
		r.produce(&kgo.Record{Value: framed(uint32(id), 2+2*n)})
	}
	const plan = "name: j\nsource: {topic: in}\ntarget: {topic: out, register: true}\nupcast: {to: 1, repairs: [{name: split, version: 1, when: 'true', func: thrice}]}"
	r.run(plan)
	if proof, err := engine.Verify(t.Context(), r.load(plan), r.options); err != nil || proof.Verdict != "verified" || proof.Read != 4 || proof.Matched != 12 {
		t.Errorf("%+v: %v", proof, err)
	}

	var position kadm.Offsets
	position.AddOffset("in", 0, 2, -1)
	r.must(kadm.NewClient(r.client).CommitAllOffsets(t.Context(), "g", position))
	moves, err := engine.CutOver(t.Context(), engine.Cutover{Job: "j", Groups: []string{"g"}}, r.options)
	if r.must(err); !maps.Equal(moves[0].New, map[int32]int64{0: 6, 1: 0}) {
		t.Errorf("%+v", moves[0])
	}

	piece := r.read("out")[4]
	r.produce(&kgo.Record{Topic: "out", Value: piece.Value, Headers: piece.Headers, Timestamp: piece.Timestamp})
	if proof, err := engine.Verify(t.Context(), r.load(plan), r.options); err == nil || proof.Extra != 1 || proof.Differences[0].Source != "in/0/1" {
		t.Errorf("%+v: %v", proof, err)
	}
}

func TestARejectThatIsThereTwiceAsDrainedIsNotVerified(t *testing.T) {
	r := newRig(t)
	r.count(0, 2)
	r.run(copyPlan)
	for _, want := range []string{"verified", "partial"} {
		r.produce(&kgo.Record{Topic: "out", Value: []byte("mended"), Timestamp: r.read("in")[0].Timestamp, Headers: []kgo.RecordHeader{
			{Key: "reprise.job", Value: []byte("j")}, {Key: "reprise.source", Value: []byte("bad/0/0")}, {Key: "reprise.attempts", Value: []byte("1")},
		}})
		if proof, err := engine.Verify(t.Context(), r.load(copyPlan), r.options); err != nil || proof.Verdict != want {
			t.Errorf("want %s, got %+v: %v", want, proof, err)
		}
	}
}
