//go:build integration

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// plan returns a copy of the orders' plan that reads r's topic, with each old text replaced by a new one.
func (r *rig) plan(b *testing.B, oldNew ...string) string {
	folder := filepath.Join(b.TempDir(), "orders")
	check(b, os.CopyFS(folder, os.DirFS(filepath.Join(moduleRoot, "plans", "orders"))))
	path := filepath.Join(folder, "rebuild.yaml")
	text, err := os.ReadFile(path)
	check(b, err)
	oldNew = append(oldNew, "topic: "+rawTopic, "topic: "+r.topic, "upcast:", "upcast:\n  subject: "+rawTopic+"-value")
	check(b, os.WriteFile(path, []byte(strings.NewReplacer(oldNew...).Replace(string(text))), 0o600))
	return path
}

// rebuild runs a plan into a new topic, and checks that. Start-up is left out: it is the time that the
// same command takes for one record.
func (r *rig) rebuild(b *testing.B, store testenv.S3, plan string) (c cost, target string) {
	run := func(flags string) cost {
		target = r.newTopic(b, "certified", partitions)
		return r.run(b, store, "replay %s --name %s --to %[2]s %s", plan, target, flags)
	}
	startUp := run("--offsets 0:0..1")
	c = run("")
	c.time -= startUp.time
	r.wantRebuilt(b, target)
	return c, target
}

// fromArchive compares with a transactional producer that has the finished records in memory.
func (r *rig) fromArchive(b *testing.B) {
	var ours string
	plan := r.plan(b)
	compare(b, func() (c cost) {
		c, ours = r.rebuild(b, r.store, plan)
		return c
	}, func() cost {
		theirs, finished := r.newTopic(b, "bare", partitions), make([]*kgo.Record, 0, r.good)
		for record := range r.published(b, ours) {
			finished = append(finished, copyTo(theirs, record))
		}
		defer r.wantRebuilt(b, theirs)
		return r.produceBare(b, finished)
	})
}

func (r *rig) produceBare(b *testing.B, records []*kgo.Record) cost {
	const perTransaction = 250_000
	client := r.connect(b, kgo.TransactionalID(r.name("bare")), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(perTransaction))
	defer client.Close()
	_, _, err := client.ProducerID(b.Context())
	check(b, err)
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // so that holding the records costs nothing

	began := time.Now()
	for chunk := range slices.Chunk(records, perTransaction) {
		check(b, client.BeginTransaction())
		check(b, client.ProduceSync(b.Context(), chunk...).FirstErr())
		check(b, client.EndTransaction(b.Context(), kgo.TryCommit))
	}
	return cost{time: time.Since(began)}
}

// fromTopic compares with Kafka Streams.
func (r *rig) fromTopic(b *testing.B) {
	plan := r.plan(b, "archive: ${ARCHIVE}", "")
	compare(b, func() cost {
		c, _ := r.rebuild(b, r.store, plan)
		return c
	}, func() cost {
		theirs := r.newTopic(b, "streams", partitions)
		defer r.wantRebuilt(b, theirs)
		return r.streams(b, filepath.Dir(plan), theirs)
	})
}

// streams runs testdata/interop/java/shop/Rebuild.java, which times itself from its first record.
func (r *rig) streams(b *testing.B, schemas, target string) cost {
	home := os.Getenv("REPRISE_TEST_FRAMEWORKS")
	cmd := exec.CommandContext(b.Context(), "java", "-Xmx"+*heap, "-XX:+UseParallelGC", "-XX:-UsePerfData", "-Djava.io.tmpdir="+schemas,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", filepath.Join(home, "classes")+":"+filepath.Join(home, "libs", "*"),
		"shop.Rebuild", r.broker, r.topic, target, r.newTopic(b, "rejects", partitions), fmt.Sprint(r.total), schemas)
	for version := 1; version <= 3; version++ {
		schema, _ := r.registry.GetSchema(rawTopic+"-value", version)
		cmd.Args = append(cmd.Args, fmt.Sprint(schema.ID))
	}
	c := measure(b, cmd)
	var err error
	c.time, err = time.ParseDuration(strings.TrimSpace(c.stdout))
	check(b, err)
	return c
}
