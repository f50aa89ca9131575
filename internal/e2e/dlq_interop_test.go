//go:build integration

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The groups of dlq ls for failingOrders, where the framework writes a stack trace.
var rootCauses = []string{
	"java.lang.NumberFormatException|cannot read: no number in #|3+0",
	"java.net.SocketTimeoutException|cannot ship: no answer for #|2+0",
	"java.net.SocketTimeoutException|cannot ship: no answer for null|1+0",
}

func TestDrainsWhatSpringKafkaWrote(t *testing.T) {
	t.Parallel()
	causes := slices.Concat([]string{"java.lang.NumberFormatException|failed to deserialize: no number in #|3+0"}, rootCauses[1:])
	t.Run("recoverer", func(t *testing.T) {
		newWorld(t).drainAfterOutage(framework{application: "SpringKafka recoverer", causes: causes, attempts: 1})
	})
	t.Run("retry topics", func(t *testing.T) {
		w := newWorld(t)
		w.rejects = w.source + "-dlt"
		w.kafka.create(w.source+"-retry", 3)
		w.drainAfterOutage(framework{application: "SpringKafka retry-topics", causes: causes, attempts: 3})
	})
}

func TestDrainsWhatKafkaConnectWrote(t *testing.T) {
	newWorld(t).drainAfterOutage(framework{application: "ConnectSink", causes: rootCauses, attempts: 1})
}

func TestDrainsWhatKafkaStreamsWrote(t *testing.T) {
	newWorld(t).drainAfterOutage(framework{application: "Streams", causes: rootCauses, attempts: 1})
}

func TestDrainsWhatTheBrokerWroteForAShareGroup(t *testing.T) {
	t.Parallel()
	for _, copies := range []string{"false", "true"} {
		t.Run("copies="+copies, func(t *testing.T) {
			w := newWorld(t)
			w.rejects = "dlq." + w.source // the broker insists
			w.drainAfterOutage(framework{
				application: "ShareGroup " + copies, attempts: 2, settings: []string{"errors.deadletterqueue.group.enable=true"},
				causes: []string{"(none)|Offset delivery count exceeded the threshold.|3+0", "(none)|Offset rejected by client.|3+0"},
			})
		})
	}
}

type framework struct {
	application string   // a class of testdata/interop/java, and its arguments
	settings    []string // of its dead-letter topic
	causes      []string // as wantGroups takes them
	attempts    int      // before it gives up on an order
}

// failingOrders returns orders that fail during an outage, in each way that Shop.java has.
func failingOrders() []record {
	orders := numbered(3, 9, 3)
	orders[0].Value, orders[1].Value, orders[2].Value = []byte("slow-1"), []byte("slow-2"), nil
	orders[3].Value, orders[4].Key = []byte("garbled-1"), []byte("garbled-2")
	orders[5].Key, orders[5].Value = []byte("garbled-3"), []byte("garbled-4")
	for i := range orders {
		orders[i].Headers = []header{textHeader("trace", "1"), {Key: "null"}, textHeader("trace", "2")}
	}
	return orders
}

// drainAfterOutage drains once too early, and again when the application has recovered.
func (w *world) drainAfterOutage(f framework) {
	w.kafka.create(w.source, 3)
	w.kafka.create(w.rejects, 3, f.settings...)
	w.kafka.produce(w.source, numbered(0, 3, 3)...)
	failing := w.kafka.produce(w.source, failingOrders()...)
	n := len(failing)

	w.write("outage", "")
	app := w.startJava(f.application)
	printed := func(text string) int { return strings.Count(app.stdout.String(), text) }
	awaitFailures := func(trips int) {
		app.await("the orders have failed", func() bool {
			return w.kafka.written(w.rejects) >= int64(trips*n) && printed("failed slow-1\n") >= trips*f.attempts
		})
	}
	awaitFailures(1)
	letters := w.letters("--topic $REJECTS")
	w.wantGroups(letters.Causes, f.causes...)
	w.wantGroups(letters.Origins, fmt.Sprintf("$SOURCE||%d+0", n))
	for _, cause := range letters.Causes {
		if !slices.ContainsFunc(failing, func(r record) bool { return w.origin(r) == cause.Sample.Origin }) {
			w.t.Errorf("no order failed at %s", cause.Sample.Origin)
		}
	}

	w.run(drainJob).wantDone(summary{Published: n})
	w.wantSentHome(failing, "1")
	awaitFailures(2) // each with all its attempts
	w.run(drainJob + " --max-attempts 1").wantDone(summary{Rejected: n, Reasons: map[string]int{"parked": n}}).wantPending(n)

	must(w.t, os.Remove(filepath.Join(w.dir, "outage")))
	w.run(drainJob).wantDone(summary{Published: n}).wantPending(0)
	w.wantSentHome(failing, "2")
	app.await("every order is shipped", func() bool { return printed("shipped ") >= 3+n })
	w.run(drainJob).wantDone(summary{})
	if got := len(w.kafka.read(w.source)); got != 3+3*n || printed("shipped ") != 3+n || printed("failed slow-1\n") != 2*f.attempts {
		w.t.Errorf("the topic has %d records, and the application printed\n%s", got, app.stdout.String())
	}
}

// wantSentHome fails unless one trip brought back exactly these records. Their
// order is the dead-letter topic's, which some frameworks partition by key.
func (w *world) wantSentHome(want []record, trip string) {
	w.t.Helper()
	got := keep(w.kafka.read(w.source), func(r record) bool { return r.header("reprise.attempts") == trip })
	slices.SortFunc(got, func(a, b record) int { return cmp.Compare(a.Time, b.Time) })
	compare(w.t, got, want, func(got, want record) bool { return got.withoutProvenance().same(want) })
}

// startJava runs an application until the test ends, with the JVM set for a quick start.
func (w *world) startJava(application string) *process {
	w.t.Helper()
	home := os.Getenv("REPRISE_TEST_FRAMEWORKS")
	if home == "" {
		w.t.Fatal("REPRISE_TEST_FRAMEWORKS is not set: run make integration, which builds the applications and sets it")
	}
	cmd := exec.CommandContext(w.t.Context(), "java",
		"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.io.tmpdir="+w.dir,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-Dbroker="+w.kafka.Broker, "-Dsource="+w.source, "-Dletters="+w.rejects,
		"-cp", filepath.Join(home, "classes")+string(os.PathListSeparator)+filepath.Join(home, "libs", "*"))
	cmd.Args = append(cmd.Args, strings.Fields("shop."+application)...)
	_, err := cmd.StdinPipe() // it halts when this closes
	must(w.t, err)
	return w.launch(cmd)
}
