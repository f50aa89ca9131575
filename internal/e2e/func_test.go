//go:build integration

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// buildCustom builds the manual's example as a module of its own, outside this one.
func (w *world) buildCustom() string {
	read := func(path ...string) string {
		text, err := os.ReadFile(filepath.Join(append([]string{moduleRoot}, path...)...))
		must(w.t, err)
		return string(text)
	}
	source, module := read("testdata", "custom", "main.go"), read("go.mod")
	if !strings.Contains(read("docs", "upcasting.md"), source) {
		w.t.Error("docs/upcasting.md does not have testdata/custom/main.go")
	}
	root, err := filepath.Abs(moduleRoot)
	must(w.t, err)
	const name = "github.com/reprise-stream/reprise"
	w.write("main.go", source)
	w.write("go.mod", strings.Replace(module, name, "example.com/custom", 1)+"require "+name+" v0.0.0\nreplace "+name+" => "+root+"\n")
	w.write("go.sum", read("go.sum"))
	build := exec.CommandContext(w.t.Context(), "go", "build", "-o", "custom", ".")
	build.Dir = w.dir
	if out, err := build.CombinedOutput(); err != nil {
		w.t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(w.dir, "custom")
}

func TestOwnBinarySplitsAndDropsEvents(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	id, sku, qty := avroField("id", `"long"`), avroField("sku", `"string"`), avroField("qty", `"int"`)
	order := w.registry.register(w.source+"-value", avroRecord("Order", id, avroField("items", `["null",{"type":"array","items":`+avroRecord("Item", sku, qty)+`}]`)))
	line := w.registry.register(w.source+"-value", avroRecord("Line", id, sku, qty))
	w.write("contract.yaml", "rules: [{name: some, check: event.qty > 0}]")
	w.write("plan.yaml", upcastPlan("{to: 2, contract: contract.yaml, migrations: [{from: 1, to: 2, func: one-per-item}]}")+"rejects: {topic: $REJECTS, max: 2}")

	records, lines := numbered(0, 402, 1), []record(nil)
	for i := range 400 {
		items := []fields{}
		for n := range i % 4 {
			items = append(items, fields{"sku": "s", "qty": n + 1})
			lines = append(lines, changedTo(records[i:], line.encode(fields{"id": i, "sku": "s", "qty": n + 1}))...)
			lines[len(lines)-1].Offset = int64(i)
		}
		records[i].Value = order.encode(fields{"id": i, "items": items})
	}
	records[400].Value = order.encode(fields{"id": 400, "items": nil}) // the function panics
	records[401].Value = order.encode(fields{"id": 401, "items": []fields{{"sku": "good", "qty": 1}, {"sku": "bad", "qty": 0}}})
	sent := w.kafka.produce(w.source, records...)

	w.run(planJob).wantExit(2).wantMention("plan.yaml:3", "no Go functions")
	w.executable = w.buildCustom()
	w.run("plan check plan.yaml").wantExit(0).wantMention("func one-per-item")
	w.run("cat --plan plan.yaml --offsets 0:2..3").wantExit(0).wantMention(`"value":{"id":2,"sku":"s","qty":1},"more":[{"id":2,"sku":"s","qty":2}]`)
	w.startMidway(planJob).signal(syscall.SIGKILL).wait()
	w.run(planJob).wantDone(summary{Published: 300, Filtered: 100, Rejected: 2, Reasons: map[string]int{"upcast": 1, "rule:some": 1}}).
		wantMention(`"written": 600`, `"offset": 400`, "panic")
	w.wantTarget(slices.Clip(lines))
	w.wantRejects(rejection{sent[400], "upcast"}, rejection{sent[401], "rule:some"})

	// A drain splits the letter that the contract now allows, and masks each piece.
	w.write("contract.yaml", "pii: {sku: redact}")
	w.run("dlq drain plan.yaml --json --allow pii-in-rejects").wantMention(`"published": 1`, `"written": 2`)
	drained := w.drained(w.target)
	if len(drained) != 2 || slices.ContainsFunc(drained, func(r record) bool {
		return strings.Contains(string(r.Value), "good") || strings.Contains(string(r.Value), "bad")
	}) {
		t.Errorf("the drain has sent %v", drained)
	}
	w.wantSplitDuplicates(order)
}

// wantSplitDuplicates has orders that begin alike, of which only one is a repeat.
func (w *world) wantSplitDuplicates(order schema) {
	of := func(skus ...string) []byte {
		var items []fields
		for _, sku := range skus {
			items = append(items, fields{"sku": sku, "qty": 1})
		}
		return order.encode(fields{"id": 999, "items": items})
	}
	w.kafka.produce(w.source, withValues(of("a", "b"), of("a", "c"), of("a", "b"))...)
	w.write("contract.yaml", "identity: {key: [id, sku]}")
	w.run(planJob+" --name $JOB-again --to $TARGET.again --create --register --where event.id==999").
		wantMention(`"published": 2`, `"written": 4`, `"duplicates": 1`)
}
