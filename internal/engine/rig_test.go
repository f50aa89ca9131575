package engine_test

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine"
)

// A rig is a cluster with the topics "in", "out" and "bad", and a registry.
type rig struct {
	*testing.T
	cluster  *kfake.Cluster
	client   *kgo.Client
	registry *srfake.Registry
	options  engine.Options
	dir      string
}

const partitions = 2

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, registry: srfake.New(), dir: t.TempDir()}
	t.Cleanup(r.registry.Close)
	var err error
	r.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "in", "out", "bad"))
	r.must(err)
	t.Cleanup(r.cluster.Close)
	r.client = r.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic("in"))
	r.options.Source = engine.Cluster{Brokers: r.cluster.ListenAddrs(), Registry: r.registry.URL()}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.cluster.ListenAddrs()...))...)
	r.must(err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) produce(records ...*kgo.Record) {
	r.Helper()
	r.must(r.client.ProduceSync(r.Context(), records...).FirstErr())
}

// count produces the numbers from up to until, as text, over the partitions in turn.
func (r *rig) count(from, until int) {
	var records []*kgo.Record
	for i := from; i < until; i++ {
		records = append(records, &kgo.Record{Partition: int32(i % partitions), Value: fmt.Append(nil, i)})
	}
	r.produce(records...)
}

// wantCounted checks that "out" has what count(0, n) produced: once, in order.
func (r *rig) wantCounted(n int) {
	r.Helper()
	var got, want [partitions][]string
	for _, record := range r.read("out") {
		got[record.Partition] = append(got[record.Partition], string(record.Value))
	}
	for i := range n {
		want[i%partitions] = append(want[i%partitions], fmt.Sprint(i))
	}
	for p := range partitions {
		if !slices.Equal(got[p], want[p]) {
			r.Fatalf("partition %d has %d records, want %d:\n%.300s", p, len(got[p]), len(want[p]), fmt.Sprint(got[p]))
		}
	}
}

// read returns a topic's committed records, by partition and then offset.
func (r *rig) read(topic string) (records []*kgo.Record) {
	consumer := r.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	open := map[int32]int64{}
	for _, p := range r.cluster.PartitionInfos(topic) {
		if p.HighWatermark > 0 {
			open[p.Partition] = p.HighWatermark
		}
	}
	for len(open) > 0 {
		fetches := consumer.PollFetches(r.Context())
		r.must(fetches.Err())
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= open[record.Partition] {
				delete(open, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return records
}

// archive archives "in" to the folder that plans call "lake".
func (r *rig) archive() {
	lake, err := archive.Open(r.Context(), filepath.Join(r.dir, "lake"))
	r.must(err)
	_, err = lake.Run(r.Context(), archive.RunOptions{Brokers: r.cluster.ListenAddrs(), Registry: r.options.Source.Registry, Topics: []string{"in"}})
	r.must(err)
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	r.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

const copyPlan = "name: j\nsource: {topic: in}\ntarget: {topic: out}\n"

func (r *rig) load(text string, settings ...engine.Setting) *engine.Plan {
	r.Helper()
	plan, err := engine.Load(r.write("plan.yaml", text), settings...)
	r.must(err)
	return plan
}

func set(key, value string) engine.Setting {
	return engine.Setting{Key: key, Values: []string{value}, Origin: key}
}

func (r *rig) try(text string, settings ...engine.Setting) (*engine.Report, error) {
	r.Helper()
	return engine.Run(r.Context(), r.load(text, settings...), r.options)
}

func (r *rig) run(text string, settings ...engine.Setting) *engine.Report {
	r.Helper()
	report, err := r.try(text, settings...)
	if err != nil {
		r.Fatalf("%v\n%+v", err, report.Findings)
	}
	return report
}

// interrupt runs a plan slowly, and stops it after its first records.
func (r *rig) interrupt(text string) {
	r.Helper()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	options := r.options
	options.Progress = func(p engine.Progress) {
		if !p.Checking && p.Done > 0 {
			cancel()
		}
	}
	report, err := engine.Run(ctx, r.load(text, set("target.rate", "20/s")), options)
	if report.State != engine.Interrupted || report.Read == 0 || report.Read == report.Total {
		r.Fatalf("the run ended %s after %d of %d records: %v", report.State, report.Read, report.Total, err)
	}
}

// refused checks that a plan is refused by just those checks.
func (r *rig) refused(text string, checks ...string) *engine.Report {
	r.Helper()
	report, err := r.try(text)
	var got []string
	for _, f := range report.Findings {
		got = append(got, f.Check)
	}
	if report.State != engine.Refused || !slices.Equal(got, checks) {
		r.Fatalf("the run ended %s with findings %q, want %q: %v", report.State, got, checks, err)
	}
	return report
}

func framed(id uint32, body ...byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), body...)
}

func header(record *kgo.Record, key string) (values []string) {
	for _, h := range record.Headers {
		if h.Key == key {
			values = append(values, string(h.Value))
		}
	}
	return values
}

func (r *rig) topicID(name string) string {
	return base64.RawURLEncoding.EncodeToString(r.cluster.TopicInfo(name).TopicID[:])
}
