//go:build integration

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// pythonCommand prepares a program of testdata/interop in the world's environment.
func (w *world) pythonCommand(program string, args ...string) *exec.Cmd {
	w.t.Helper()
	home := os.Getenv("REPRISE_TEST_PYTHON")
	if home == "" {
		w.t.Fatal("REPRISE_TEST_PYTHON is not set: run make integration, which installs the clients and sets it")
	}
	cmd := exec.CommandContext(w.t.Context(), filepath.Join(home, "bin", "python"), filepath.Join(moduleRoot, "testdata", "interop", program))
	cmd.Args, cmd.Env = append(cmd.Args, args...), w.environ()
	return cmd
}

func (w *world) python(program string, args ...string) []byte {
	w.t.Helper()
	var stderr bytes.Buffer
	cmd := w.pythonCommand(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return out
}

func TestConfluentClientsWriteTheInputAndReadTheOutput(t *testing.T) {
	const orders = 3000
	w := newWorld(t)
	w.writeOrdersPlan()
	w.createTopics(3)
	w.python("orders.py", "write", w.source, strconv.Itoa(orders))
	w.archiveSource()

	w.registry.Close()
	w.registry = newRegistry(t)
	w.registry.register("unrelated", avroRecord("Other"))
	w.forgetSource()
	w.run("replay rebuild.yaml --json").wantDone(summary{
		Published: 2970, Rejected: 30, Reasons: map[string]int{"rule:known_market": 30},
		Versions: map[string]int{"1": 1000, "2": 1000, "3": 1000},
	})

	w.env["REPRISE_BROKERS"], w.env["REPRISE_REGISTRY"] = w.kafka.Broker, w.registry.URL()
	if out := w.python("orders.py", "check", w.target, strconv.Itoa(orders)); string(out) != "2970 orders are as expected\n" {
		t.Errorf("got %q", out)
	}
}

func TestConfluentClientsReadUpcastJSONAndProtobuf(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"json", "protobuf"} {
		t.Run(format, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(3)
			w.env["PYTHONDONTWRITEBYTECODE"] = "1"
			w.python("formats.py", "write", format, w.source, "400")
			w.write("plan.yaml", upcastPlan("{to: 2, migrations: [{from: 1, to: 2, set: {cents: event.euros * 100}}]}"))
			target := newRegistry(t)
			target.register("unrelated", avroRecord("Other"))
			w.run(planJob + " --target-registry " + target.URL()).wantDone(summary{Published: 400, Versions: map[string]int{"1": 200, "2": 200}})

			w.env["REPRISE_REGISTRY"] = target.URL()
			if out := w.python("formats.py", "check", format, w.target, "400"); string(out) != "400 payments are as expected\n" {
				t.Errorf("got %q", out)
			}
		})
	}
}

func TestLakehouseToolsReadTheArchive(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"S3", "disk"} {
		t.Run(store, func(t *testing.T) {
			w := newWorld(t)
			if store == "disk" {
				w.archive = filepath.Join(w.dir, "lake")
			}
			w.kafka.create(w.source, 3)
			sent := w.kafka.produce(w.source, awkward()...)
			w.archiveSource()
			w.wantLakehouse(sent, "log")

			for i := range checkpointEvery + 2 {
				sent = append(sent, w.kafka.produce(w.source, numbered(i, i+1, 3)...)...)
				w.archiveSource()
			}
			w.wantLakehouse(sent, "checkpoint")
		})
	}
}

// checkpointEvery is from docs/format.md.
const checkpointEvery = 32

func (w *world) wantLakehouse(want []record, through string) {
	w.t.Helper()
	var readers map[string][]record
	must(w.t, json.Unmarshal(w.python("lakehouse.py", w.wantArchived(len(want)).Location, through), &readers))
	for _, reader := range []string{"deltalake", "duckdb"} {
		w.t.Logf("%s, through the %s", reader, through)
		compare(w.t, readers[reader], want, func(got, want record) bool { return got.same(want) && got.Offset == want.Offset })
	}
}
