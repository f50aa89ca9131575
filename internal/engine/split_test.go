package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/upcast"
)

func TestAFunctionBeforeACompactedTargetDrawsAWarning(t *testing.T) {
	r := newRig(t)
	id := r.registered("in-value", sr.Schema{Schema: `{"type":"record","name":"R","fields":[{"name":"n","type":"long"}]}`})
	r.produce(&kgo.Record{Key: []byte("k"), Value: framed(id, 2)})
	r.must(r.cluster.CreateTopic("table", partitions, map[string]string{"cleanup.policy": "compact"}))
	r.options.DryRun = true
	r.options.Funcs = map[string]upcast.Func{"twice": {
		Reads: []string{"n"}, Writes: []string{"n"},
		Apply: func(_ *upcast.Record, in object) ([]object, error) { return []object{in, in}, nil },
	}}
	const plan = "name: j\nsource: {topic: in}\ntarget: {register: true}\nupcast: {to: 1, repairs: [{name: split, version: 1, func: twice}]}"
	for target, want := range map[string]bool{"table": true, "out": false} {
		warnings := r.run(plan, set("target.topic", target)).Warnings
		if slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "func twice splits") }) != want {
			t.Errorf("the warnings for %s are %q", target, warnings)
		}
	}
}
