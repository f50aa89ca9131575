//go:build integration

package bench

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (r *rig) connect(b *testing.B, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.broker))...)
	check(b, err)
	return client
}

// newTopic makes one that keeps records of any age, and is deleted with the benchmark.
func (r *rig) newTopic(b *testing.B, kind string, partitions int32) string {
	admin, topic := kadm.NewClient(r.connect(b)), r.name(kind)
	_, err := admin.CreateTopic(b.Context(), partitions, 1, map[string]*string{"retention.ms": new("-1")}, topic)
	check(b, err)
	b.Cleanup(func() {
		defer admin.Close()
		_, err := admin.DeleteTopic(context.WithoutCancel(b.Context()), topic)
		check(b, err)
	})
	return topic
}

// fill produces records to their own partitions of topic.
func (r *rig) fill(b *testing.B, topic string, records iter.Seq[*kgo.Record], options ...kgo.Opt) {
	client := r.connect(b, append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	defer client.Close()
	sent := kgo.AbortingFirstErrPromise(client)
	for record := range records {
		client.Produce(b.Context(), copyTo(topic, record), sent.Promise())
	}
	check(b, sent.Err())
}

func copyTo(topic string, r *kgo.Record) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp}
}

// read yields the first n committed records of a topic.
func (r *rig) read(b *testing.B, topic string, n int) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		consumer := r.connect(b, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		defer consumer.Close()
		for left := n; left > 0; {
			ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
			fetches := consumer.PollRecords(ctx, left)
			cancel()
			if err := fetches.Err(); err != nil {
				b.Fatalf("%s lacks %d of %d records: %v", topic, left, n, err)
			}
			for record := range fetches.RecordsAll() {
				if left--; !yield(record) {
					return
				}
			}
		}
	}
}

// lastKey is that of the record which seal puts at the end of each partition. Offsets count
// transactions' markers too, so it takes that to show that a topic holds no more.
const lastKey = "the last"

func (r *rig) seal(b *testing.B, topic string) {
	var ends []*kgo.Record
	for p := range int32(partitions) {
		ends = append(ends, &kgo.Record{Partition: p, Key: []byte(lastKey)})
	}
	r.fill(b, topic, slices.Values(ends))
}

// published yields the orders of a sealed topic, and fails unless they are as many as the good ones.
func (r *rig) published(b *testing.B, topic string) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		orders := 0
		for record := range r.read(b, topic, r.good+partitions) {
			if string(record.Key) == lastKey {
				continue
			}
			if orders++; orders > r.good {
				b.Fatalf("%s has more than %d orders", topic, r.good)
			}
			if !yield(record) {
				return
			}
		}
	}
}

// A digest stands for each partition's records, in order, but for reprise's own headers.
type digest [partitions]uint32

func (r *rig) digest(b *testing.B, topic string) (d digest) {
	var text []byte
	for record := range r.published(b, topic) {
		text = binary.AppendVarint(text[:0], record.Timestamp.UnixMilli())
		text = append(append(text, record.Key...), record.Value...)
		for _, h := range record.Headers {
			if !strings.HasPrefix(h.Key, "reprise.") {
				text = append(append(text, h.Key...), h.Value...)
			}
		}
		d[record.Partition] = crc32.Update(d[record.Partition], crc32.IEEETable, text)
	}
	return d
}

// wantRebuilt seals topic, and fails unless it holds the good orders just as every other
// topic that was made from r's feed does, by whichever side.
func (r *rig) wantRebuilt(b *testing.B, topic string) {
	r.seal(b, topic)
	got := r.digest(b, topic)
	if *r.rebuilt == (digest{}) {
		*r.rebuilt = got
	} else if got != *r.rebuilt {
		b.Fatalf("%s holds other records than the first rebuild of %s", topic, r.topic)
	}
}
