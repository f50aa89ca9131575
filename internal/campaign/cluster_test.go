package campaign

import (
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/reprise-stream/reprise/internal/campaign/model"
)

// A cluster is a Kafka, and the campaign's own way into it.
type cluster struct {
	*kfake.Cluster
	world         *world
	plain, atomic *kgo.Client

	moving  sync.Mutex
	writes  int   // those of runs that found their transaction open
	movesAt []int // which of them the leaders are still to move before
}

// What befalls a cluster whatever its clients do, by its name in the totals.
const (
	moved   = "fault: Kafka: leaders and coordinators move"
	expired = "fault: Kafka: retention deletes what is archived"
	lost    = "fault: Kafka: retention deletes what is not archived"
)

func (w *world) newCluster() *cluster {
	c, brokers := &cluster{world: w}, model.Pick(w.dice, 1, 1, 1, 2)
	if brokers > 1 {
		c.movesAt = []int{w.dice.Between(1, 4), w.dice.Between(5, 15)}
	}
	options := []kfake.Opt{
		kfake.NumBrokers(brokers),
		// kfake compacts past open transactions, which can lose a checkpoint.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "3600000"}),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			listener, err := new(net.ListenConfig).Listen(w.ctx, network, address)
			return door{listener, c}, err
		}),
	}
	if w.dice.Percent(35) { // transactions changed in 4.0
		w.logf("the next cluster is Kafka 3.7")
		options = append(options, kfake.MaxVersions(kversion.V3_7_0()))
	}
	fake, err := kfake.NewCluster(options...)
	w.must(err)
	w.t.Cleanup(fake.Close)
	c.Cluster = fake
	compression := kgo.ProducerBatchCompression(model.Pick(w.dice, kgo.NoCompression(), kgo.SnappyCompression(), kgo.ZstdCompression()))
	c.plain, c.atomic = c.connect(compression), c.connect(compression, kgo.TransactionalID(ownClient), kgo.TransactionTimeout(5*time.Minute))
	return c
}

func (c *cluster) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.ListenAddrs()...), kgo.ClientID(ownClient), kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond))...)
	c.world.must(err)
	c.world.t.Cleanup(client.Close)
	return client
}

func (c *cluster) create(topic string, partitions int32) {
	c.world.must(c.CreateTopic(topic, partitions, map[string]string{"retention.ms": "-1"}))
}

// produce also makes sure that the records land where the model has them.
func (c *cluster) produce(wave model.Wave) {
	w, client := c.world, c.plain
	if wave.Ending == model.Committed || wave.Ending == model.Aborted {
		client = c.atomic
		w.must(client.BeginTransaction())
		defer func() { w.must(client.EndTransaction(w.ctx, wave.Ending == model.Committed)) }()
	}
	records := each(wave.Records, func(r model.Record) *kgo.Record {
		headers := each(r.Headers, func(h model.Header) kgo.RecordHeader { return kgo.RecordHeader(h) })
		return &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: headers, Timestamp: time.UnixMilli(r.Time)}
	})
	w.must(client.ProduceSync(w.ctx, records...).FirstErr())
	for i, r := range records {
		if r.Offset != wave.Records[i].Offset && w.ctx.Err() == nil {
			w.failf("the broker gave offset %d to what the model has at %d", r.Offset, wave.Records[i].Offset)
		}
	}
}

// trim has the source forget all up to the end of a wave.
func (c *cluster) trim(wave model.Wave) {
	c.world.logf("the source is trimmed to %v", wave.Ends)
	if wave.Ending == model.Lost {
		c.world.count(lost, 1)
	} else {
		c.world.count(expired, 1)
	}
	for p, end := range wave.Ends {
		c.world.must(c.DeleteRecords(model.Source, int32(p), end))
	}
}

func (c *cluster) moveLeaders() {
	c.world.logf("leaders and coordinators move")
	c.world.count(moved, 1)
	c.moving.Lock()
	defer c.moving.Unlock()
	c.ShufflePartitionLeaders()
	c.RehashCoordinators()
}

// consume returns what a read_committed consumer sees of the topics, once no transaction is open.
func (c *cluster) consume(topics ...string) (records []model.Record) {
	for _, topic := range topics {
		for p := range int32(len(c.PartitionInfos(topic))) {
			for offset, end := int64(0), int64(1); offset < end && c.world.ctx.Err() == nil; {
				fetched, next := c.fetch(topic, p, offset)
				for _, r := range fetched.Records {
					headers := each(r.Headers, func(h kgo.RecordHeader) model.Header { return model.Header(h) })
					records = append(records, model.Record{Topic: topic, Partition: p, Offset: r.Offset, Key: r.Key, Value: r.Value, Headers: headers, Time: r.Timestamp.UnixMilli()})
				}
				if end = fetched.HighWatermark; next == offset && offset < end {
					time.Sleep(200 * time.Millisecond)
				}
				offset = next
			}
		}
	}
	c.world.count("records compared", len(records))
	return records
}

func (c *cluster) fetch(topic string, p int32, offset int64) (_ kgo.FetchPartition, next int64) {
	part := kmsg.NewFetchRequestTopicPartition()
	part.Partition, part.FetchOffset, part.PartitionMaxBytes = p, offset, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = 1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: c.TopicInfo(topic).TopicID, Partitions: []kmsg.FetchRequestTopicPartition{part}}}
	response, err := request.RequestWith(c.world.ctx, c.plain.Broker(int(c.LeaderFor(topic, p))))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if c.world.must(err); err != nil {
		return kgo.FetchPartition{}, offset
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: topic, Partition: p}
	fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], decompressor, nil)
	c.world.must(fetched.Err)
	return fetched, next
}

var decompressor = kgo.DefaultDecompressor()
