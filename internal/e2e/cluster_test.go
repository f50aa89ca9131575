package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/testenv"
)

const jobTopic = "_reprise_jobs"

// A cluster is the test's own access to Kafka, as producer, consumer and operator.
type cluster struct {
	testenv.Kafka
	t     *testing.T
	admin *kadm.Client
}

func connect(t *testing.T, kafka testenv.Kafka) *cluster {
	c := &cluster{Kafka: kafka, t: t}
	c.admin = kadm.NewClient(c.client())
	return c
}

func (c *cluster) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(c.Broker, ",")...),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.FetchMaxWait(100 * time.Millisecond),
	}, slices.Concat(c.Login, options)...)...)
	must(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// create makes a topic on every broker, that keeps records for ever, unless a "key=value" says otherwise.
func (c *cluster) create(topic string, partitions int32, settings ...string) {
	c.t.Helper()
	configs := map[string]*string{"retention.ms": new("-1")}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	created, err := c.admin.CreateTopic(c.t.Context(), partitions, int16(max(len(c.Nodes), 1)), configs, topic)
	must(c.t, err)
	eventually(c.t, topic+" has leaders", func() bool {
		details, err := c.admin.ListTopics(c.t.Context(), topic)
		return err == nil && details[topic].ID == created.ID && c.leads(topic, int(partitions))
	})
}

// grow gives a topic more partitions, and waits until the broker has heard of them.
func (c *cluster) grow(topic string, partitions int) {
	c.t.Helper()
	grown, err := c.admin.UpdatePartitions(c.t.Context(), partitions, topic)
	must(c.t, errors.Join(err, grown.Error()))
	eventually(c.t, topic+" has grown", func() bool { return c.leads(topic, partitions) })
}

// leads reports whether that many partitions of a topic have a leader that answers.
func (c *cluster) leads(topic string, partitions int) bool {
	ends, err := c.admin.ListEndOffsets(c.t.Context(), topic)
	return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
}

func (c *cluster) topics() kadm.TopicDetails {
	c.t.Helper()
	topics, err := c.admin.ListTopics(c.t.Context())
	must(c.t, err)
	return topics
}

func (c *cluster) remove(topic string) {
	c.t.Helper()
	_, err := c.admin.DeleteTopic(c.t.Context(), topic)
	must(c.t, err)
	eventually(c.t, topic+" is gone", func() bool {
		details, err := c.admin.ListTopics(c.t.Context(), topic)
		return err == nil && errors.Is(details[topic].Err, kerr.UnknownTopicOrPartition)
	})
}

func (c *cluster) recreate(topic string, partitions int32, settings ...string) {
	c.t.Helper()
	c.remove(topic)
	c.create(topic, partitions, settings...)
}

func (c *cluster) setting(topic, key string) string {
	c.t.Helper()
	described, err := c.admin.DescribeTopicConfigs(c.t.Context(), topic)
	must(c.t, err)
	must(c.t, described[0].Err)
	for _, config := range described[0].Configs {
		if config.Key == key {
			return config.MaybeValue()
		}
	}
	return ""
}

// expire does to partition 0 what retention would.
func (c *cluster) expire(topic string, before int64) {
	c.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, before, -1)
	deleted, err := c.admin.DeleteRecords(c.t.Context(), offsets)
	must(c.t, errors.Join(err, deleted.Error()))
}

// written is the sum of the partitions' ends, open transactions and markers included.
func (c *cluster) written(topic string) int64 { return c.sum(c.admin.ListEndOffsets, topic) }

// stable is like written, but stops at the first open transaction.
func (c *cluster) stable(topic string) int64 { return c.sum(c.admin.ListCommittedOffsets, topic) }

// settle waits until the transactions that are open in a topic have their markers. Kafka writes
// those after it has answered, and in the job topic, any test's transaction hides what follows it.
func (c *cluster) settle(topic string) {
	c.t.Helper()
	written := c.written(topic)
	eventually(c.t, "the transactions in "+topic+" have ended", func() bool { return c.stable(topic) >= written })
}

type offsetLister func(context.Context, ...string) (kadm.ListedOffsets, error)

func (c *cluster) sum(list offsetLister, topic string) (sum int64) {
	for _, offset := range c.offsets(list, topic) {
		sum += offset
	}
	return sum
}

func (c *cluster) offsets(list offsetLister, topic string) map[int32]int64 {
	c.t.Helper()
	listed, err := list(c.t.Context(), topic)
	must(c.t, errors.Join(err, listed.Error()))
	offsets := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
	return offsets
}

// produce appends records, uncompressed, and returns them with their offsets.
func (c *cluster) produce(topic string, records ...record) []record {
	c.t.Helper()
	client := c.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(batchLimit(records)))
	defer client.Close()
	return c.send(client, topic, records)
}

// batchLimit stays under Kafka's default, unless a single record is larger.
func batchLimit(records []record) int32 {
	limit := 1_000_000
	for _, r := range records {
		limit = max(limit, r.size()+1000)
	}
	return int32(limit)
}

func (c *cluster) send(client *kgo.Client, topic string, records []record) []record {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	sent, errs := make([]record, len(records)), make([]error, len(records))
	for i, r := range records {
		client.Produce(ctx, r.toKafka(topic), func(done *kgo.Record, err error) {
			r.Offset = done.Offset
			sent[i], errs[i] = r, err
		})
	}
	must(c.t, client.Flush(ctx))
	for _, err := range errs {
		must(c.t, err)
	}
	return sent
}

// A transaction is another producer's, left open until the test ends it.
type transaction struct {
	cluster *cluster
	client  *kgo.Client
	topic   string
	records []record
}

func (c *cluster) begin(topic string, records ...record) transaction {
	c.t.Helper()
	client := c.client(kgo.TransactionalID(topic+time.Now().Format(time.RFC3339Nano)), kgo.TransactionTimeout(patience))
	must(c.t, client.BeginTransaction())
	return transaction{cluster: c, client: client, topic: topic, records: c.send(client, topic, records)}
}

func (x transaction) commit() []record {
	x.end(kgo.TryCommit)
	return x.records
}

func (x transaction) abort() { x.end(kgo.TryAbort) }

// end waits for the markers, which Kafka writes after it has answered.
func (x transaction) end(how kgo.TransactionEndTry) {
	c := x.cluster
	before := c.offsets(c.admin.ListEndOffsets, x.topic)
	must(c.t, x.client.EndTransaction(c.t.Context(), how))
	eventually(c.t, "the markers are written", func() bool {
		ends := c.offsets(c.admin.ListEndOffsets, x.topic)
		return !slices.ContainsFunc(x.records, func(r record) bool { return ends[r.Partition] <= before[r.Partition] })
	})
}

// read returns what a read_committed consumer sees, partition by partition.
// It fails if a transaction stays open.
func (c *cluster) read(topic string) []record {
	c.t.Helper()
	partitions := make([][]record, len(c.offsets(c.admin.ListEndOffsets, topic)))
	c.scan(topic, func(r *kgo.Record) {
		if !r.Attrs.IsControl() {
			partitions[r.Partition] = append(partitions[r.Partition], fromKafka(r))
		}
	})
	return slices.Concat(partitions...)
}

// scan visits the committed records and the markers that a topic holds now.
func (c *cluster) scan(topic string, visit func(*kgo.Record)) {
	c.t.Helper()
	ends := c.offsets(c.admin.ListEndOffsets, topic)
	for partition, start := range c.offsets(c.admin.ListStartOffsets, topic) {
		if start == ends[partition] {
			delete(ends, partition)
		}
	}
	consumer := c.consumer(topic, kgo.KeepControlRecords())
	defer consumer.Close()
	for len(ends) > 0 {
		c.poll(consumer).EachRecord(func(r *kgo.Record) {
			if visit(r); r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		})
	}
}

func (c *cluster) consumer(topic string, options ...kgo.Opt) *kgo.Client {
	return c.client(append(options, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
}

func (c *cluster) poll(consumer *kgo.Client) kgo.Fetches {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	fetches := consumer.PollFetches(ctx)
	must(c.t, fetches.Err())
	return fetches
}
