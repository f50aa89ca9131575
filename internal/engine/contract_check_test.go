package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/upcast"
)

// withText has m as text, so it follows v1 and cannot read v2.
const withText = `{"type":"record","name":"E","namespace":"shop","fields":[{"name":"n","type":"long"},{"name":"m","type":"string","default":""}]}`

func TestAContractGuardsRegistration(t *testing.T) {
	t.Parallel()
	for name, upcast := range map[string]string{"copied": "", "upcast": "upcast: {to: 1}\n"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.seed(v2)
			other := r.otherRegistry()
			other.SeedSchema("out-value", 1, 60, sr.Schema{Schema: withText})
			other.SeedSchema("out-value", 2, 61, sr.Schema{Schema: v1})
			r.produce(values(framed(1, 2, 4))...)
			plan := "name: j\nsource: {topic: in}\ntarget: {topic: out, register: true}\ncontract: c.yaml\n" + upcast

			r.write("c.yaml", "evolution: {compatibility: backward_transitive}")
			if f := r.refused(plan, "compatibility").Findings[0]; !strings.Contains(f.Message, "against version 1 of subject out-value, m: ") {
				t.Errorf("the finding is %q", f.Message)
			}
			r.options.DryRun, r.options.Allow = true, []string{"compatibility"}
			r.run(plan)

			r.options.DryRun, r.options.Allow = false, nil
			r.write("c.yaml", "evolution: {compatibility: backward}")
			r.run(plan)
			r.wantValues("out", framed(62, 2, 4))
		})
	}
}

func TestRegistrationsOfOneJobAreHeldToEachOther(t *testing.T) {
	r := newRig(t)
	r.seed(v2, withText)
	r.otherRegistry()
	r.produce(values(framed(1, 2, 4), framed(2, 2, 0))...)
	r.write("c.yaml", "evolution: {compatibility: full}")
	r.refused("name: j\nsource: {topic: in}\ntarget: {topic: out, register: true}\ncontract: c.yaml\n", "compatibility")
}

func TestCheckContractAgainstASubject(t *testing.T) {
	r := newRig(t)
	r.seed(v2, v1)
	change := engine.Change{New: r.write("e.avsc", withText), Schemas: engine.Schemas{Subject: "in-value", Cluster: r.options.Source}}
	want := func(mode string, compatible bool) *engine.Compatibility {
		t.Helper()
		v, err := engine.CheckContract(t.Context(), change)
		if err != nil || v.Mode != mode || v.Compatible != compatible {
			t.Fatalf("got %+v, want %s and %v: %v", v, mode, compatible, err)
		}
		return v
	}
	want("backward", true)

	client, err := sr.NewClient(sr.URLs(r.registry.URL()))
	r.must(err)
	r.must(client.SetCompatibility(t.Context(), sr.SetCompatibility{Level: sr.CompatBackwardTransitive}, "in-value")[0].Err)
	change.Plan = r.write("plan.yaml", upcastPlan+"  to: latest\n")
	if v := want("backward_transitive", false); v.Plan.Covered {
		t.Error("a plan with no migration covers the change")
	}
	r.write("plan.yaml", upcastPlan+"  to: 3\n  migrations: [{from: 1, to: 3, set: {m: string(event.m)}}]\n")
	if v := want("backward_transitive", false); !v.Plan.Covered {
		t.Errorf("the plan has the gaps %q", v.Plan.Gaps)
	}

	r.must(client.DeleteSchema(t.Context(), "in-value", 1, sr.SoftDelete))
	want("backward_transitive", true)

	change.Subject = "in"
	if _, err := engine.CheckContract(t.Context(), change); !errors.Is(err, fault.ErrRefused) {
		t.Errorf("a subject that does not exist gave %v", err)
	}
}

func TestLintContractAgainstASubject(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	path := r.write("c.yaml", "owner: us\nidentity: {key: [m, k]}")
	lint, err := engine.LintContract(t.Context(), path, engine.LintOptions{Schemas: engine.Schemas{Subject: "in-value", Cluster: r.options.Source}})
	if r.must(err); len(lint.Findings) != 1 || lint.Findings[0].Line != 2 || lint.Findings[0].Column != 21 {
		t.Errorf("the findings are %+v", lint.Findings)
	}
}

func TestAGoFunctionCoversAChange(t *testing.T) {
	r := newRig(t)
	change := engine.Change{
		Against: []string{r.write("e-v1.avsc", avroRecord("E", `a "int"`))}, New: r.write("e-v2.avsc", avroRecord("E", `b "int"`)),
		Plan: r.write("plan.yaml", "name: j\nsource: {topic: in}\ntarget: {topic: out}\nupcast: {to: 2, migrations: [{from: 1, to: 2, func: f}]}"),
	}
	f := upcast.Func{Reads: []string{"a"}, Writes: []string{"b"}, Apply: func(*upcast.Record, object) ([]object, error) { return nil, nil }}
	for _, change.Funcs = range []map[string]upcast.Func{nil, {"f": f}} {
		verdict, err := engine.CheckContract(r.Context(), change)
		if r.must(err); verdict.Plan.Covered != (change.Funcs != nil) {
			t.Errorf("with %d functions: %+v", len(change.Funcs), verdict.Plan)
		}
	}
}
