package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// patience bounds every wait. It is there to end a hang, not to judge speed.
const patience = 3 * time.Minute

// A world is what one user has: servers, a working directory and a shell's
// variables. In commands and files, $SOURCE, $TARGET, $REJECTS, $JOB and $ARCHIVE
// stand for names that no other test uses.
type world struct {
	t        *testing.T
	kafka    *cluster
	registry *registry
	s3       testenv.S3
	dir      string
	env      map[string]string
	// executable, if it is set, is run in place of reprise.
	executable string
	// memoryCap, if it is set, is how many bytes of heap and stacks the kernel allows a command.
	memoryCap int

	prefix, source, target, rejects, job, archive string
}

var worlds atomic.Int64

// newWorld sets the test up on the suite's servers, in parallel with others.
func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, servers.Kafka(t))
}

// newFakeWorld is for a test that must own its cluster, to break it.
func newFakeWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, testenv.FakeKafka(t))
}

func worldOn(t *testing.T, kafka testenv.Kafka) *world {
	must(t, dependOnSource())
	prefix := fmt.Sprintf("w%03d", worlds.Add(1))
	w := &world{
		t: t, kafka: connect(t, kafka), registry: newRegistry(t), dir: t.TempDir(),
		prefix: prefix, source: prefix + ".raw", target: prefix + ".certified", rejects: prefix + ".quarantine",
		job: prefix + "-rebuild", archive: "s3://" + testenv.Bucket + "/" + prefix,
	}
	w.env = map[string]string{"HOME": w.dir, "TMPDIR": w.dir, "REPRISE_BROKERS": kafka.Broker, "REPRISE_REGISTRY": w.registry.URL()}
	w.useStore(servers.S3(t))
	return w
}

func (w *world) useStore(store testenv.S3) {
	w.s3 = store
	for _, variable := range store.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		w.env[name] = value
	}
}

func (w *world) expand(text string) string {
	return strings.NewReplacer(
		"$SOURCE", w.source, "$TARGET", w.target, "$REJECTS", w.rejects, "$JOB", w.job, "$ARCHIVE", w.archive,
	).Replace(text)
}

func (w *world) environ() []string {
	var environ []string
	for name, value := range w.env {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// write puts a file in the working directory.
func (w *world) write(name, text string) {
	w.t.Helper()
	must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(w.expand(text)), 0o600))
}

// createTopics creates the source, the target and the rejects topic.
func (w *world) createTopics(partitions int32) {
	w.t.Helper()
	for _, topic := range []string{w.source, w.target, w.rejects} {
		w.kafka.create(topic, partitions)
	}
}

// archiveSource archives the source topic to its end.
func (w *world) archiveSource() {
	w.t.Helper()
	w.run("archive run --archive $ARCHIVE --topic $SOURCE").wantExit(0)
}

// forgetSource leaves later commands with the archive as their only source.
func (w *world) forgetSource() {
	w.env["REPRISE_TARGET_BROKERS"], w.env["REPRISE_TARGET_REGISTRY"] = w.kafka.Broker, w.registry.URL()
	delete(w.env, "REPRISE_BROKERS")
	delete(w.env, "REPRISE_REGISTRY")
}

// wantNoWrites fails if do creates a topic, adds a record or registers a schema.
func (w *world) wantNoWrites(do func()) {
	w.t.Helper()
	for topic := range w.kafka.topics() {
		if topic == jobTopic || w.owns(topic) {
			w.kafka.settle(topic)
		}
	}
	before := w.footprint()
	do()
	if after := w.footprint(); !maps.Equal(before, after) {
		w.t.Errorf("something was written\nbefore: %v\nafter:  %v", before, after)
	}
}

// footprint counts offsets by topic and versions by subject. The job topic is
// part of it only where no other test shares the cluster.
func (w *world) footprint() map[string]int64 {
	counts := w.registry.versionCounts()
	for topic := range w.kafka.topics() {
		if w.owns(topic) {
			counts[topic] = w.kafka.written(topic)
		}
	}
	return counts
}

func (w *world) owns(topic string) bool {
	return w.kafka.Fake != nil || strings.HasPrefix(topic, w.prefix)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls until done says so.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
