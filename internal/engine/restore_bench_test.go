//go:build integration

package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/testenv"
)

const (
	estateTopics     = 300
	estatePartitions = 3
	estateRecords    = 1000 // in each topic
)

// BenchmarkDisaster archives 300 topics from Apache Kafka to MinIO, again with
// nothing new, and restores them to an empty cluster and registry.
func BenchmarkDisaster(b *testing.B) {
	var first, idle, restore time.Duration
	timed := func(sum *time.Duration, do func() error) {
		began := time.Now()
		check(b, do())
		*sum += time.Since(began)
	}
	for b.Loop() {
		old, fresh := newSite(b), newSite(b)
		for _, variable := range fresh.store.Environ() {
			name, value, _ := strings.Cut(variable, "=")
			b.Setenv(name, value)
		}
		old.seed(b)
		const url = "s3://" + testenv.Bucket + "/kafka"
		lake, err := archive.Open(b.Context(), url)
		check(b, err)
		for _, sum := range []*time.Duration{&first, &idle} {
			timed(sum, func() error {
				_, err := lake.Run(b.Context(), archive.RunOptions{Brokers: old.Brokers, Registry: old.Registry, Topics: []string{"*"}})
				return err
			})
		}
		check(b, old.close())

		plan, err := engine.Load("", set("source.archive", url), set("source.topic", "*"), set("target.topic", "{topic}"),
			set("target.create", "true"), set("target.register", "true"))
		check(b, err)
		timed(&restore, func() error {
			_, err := engine.Run(b.Context(), plan, engine.Options{Target: fresh.Cluster})
			return err
		})
		fresh.wantRestored(b)
		check(b, fresh.close())
	}
	b.ReportMetric(0, "ns/op") // most of it is starting servers
	for unit, sum := range map[string]time.Duration{"archive-s": first, "idle-run-s": idle, "restore-s": restore} {
		b.ReportMetric(sum.Seconds()/float64(b.N), unit)
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A site is a cluster, its registry and a store.
type site struct {
	engine.Cluster
	registry *srfake.Registry
	store    testenv.S3
	close    func() error
}

func newSite(b *testing.B) *site {
	env, err := testenv.Real(b.Context())
	check(b, err)
	kafka, store := env.Addresses()
	s := &site{registry: srfake.New(), store: store, close: sync.OnceValue(env.Close)}
	s.Cluster = engine.Cluster{Brokers: []string{kafka.Broker}, Registry: s.registry.URL()}
	b.Cleanup(func() {
		s.registry.Close()
		check(b, s.close())
	})
	return s
}

func (s *site) connect(b *testing.B, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.Brokers...))...)
	check(b, err)
	return client
}

func estateTopic(n int) string { return fmt.Sprintf("topic-%03d", n) }

func (s *site) seed(b *testing.B) {
	client, noise := s.connect(b), rand.New(rand.NewPCG(1, 1))
	defer client.Close()
	var records []*kgo.Record
	for n := range estateTopics {
		topic := estateTopic(n)
		_, err := kadm.NewClient(client).CreateTopic(b.Context(), estatePartitions, 1, nil, topic)
		check(b, err)
		id, _, err := s.registry.RegisterSchema(topic+"-value", sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":"T%d","size":200}`, n)})
		check(b, err)
		for i := range estateRecords {
			body := fmt.Appendf(nil, "%200x", noise.Uint64())
			records = append(records, &kgo.Record{Topic: topic, Key: fmt.Append(nil, i), Value: framed(uint32(id), body...)})
		}
	}
	check(b, client.ProduceSync(b.Context(), records...).FirstErr())
}

// wantRestored has a consumer count each topic's keys, and check each value's schema id.
func (s *site) wantRestored(b *testing.B) {
	consumer := s.connect(b, kgo.ConsumeRegex(), kgo.ConsumeTopics("^topic-"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
	defer cancel()
	for seen := map[[2]string]bool{}; len(seen) < estateTopics*estateRecords; {
		fetches := consumer.PollFetches(ctx)
		check(b, fetches.Err())
		for r := range fetches.RecordsAll() {
			schema, _ := s.registry.GetSchema(r.Topic+"-value", 1)
			which := [2]string{r.Topic, string(r.Key)}
			if seen[which] || !bytes.HasPrefix(r.Value, framed(uint32(schema.ID))) {
				b.Fatalf("record %v came twice, or without schema id %d", which, schema.ID)
			}
			seen[which] = true
		}
	}
}
