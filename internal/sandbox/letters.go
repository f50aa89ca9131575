package sandbox

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	letterTopic = "orders-dlt"
	letterGroup = "billing"
	mostLetters = 60
)

// SeedLetters creates orders-dlt, and fills it as a Spring consumer would that failed on the first
// orders of one partition: on two in three for a timeout, and on the rest for a customer that it
// did not know. Its group stands after them. It follows [SeedOrders], and returns how many letters there are.
func (s *Sandbox) SeedLetters(ctx context.Context) (int, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.DisableClientMetrics(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{rawTopic: {0: kgo.NewOffset().AtStart()}}))
	if err != nil {
		return 0, fmt.Errorf("seeding dead letters: %w", err)
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, 1, -1, nil, letterTopic); err != nil {
		return 0, fmt.Errorf("creating topic %s: %w", letterTopic, err)
	}
	var letters []*kgo.Record
	for n := min(mostLetters, int(s.cluster.PartitionInfo(rawTopic, 0).HighWatermark)); len(letters) < n; {
		fetches := client.PollRecords(ctx, n-len(letters))
		if err := fetches.Err(); err != nil {
			return 0, fmt.Errorf("reading %s: %w", rawTopic, err)
		}
		for r := range fetches.RecordsAll() {
			letters = append(letters, springLetter(r))
		}
	}
	if err := client.ProduceSync(ctx, letters...).FirstErr(); err != nil {
		return 0, fmt.Errorf("producing to %s: %w", letterTopic, err)
	}
	read := kadm.Offsets{rawTopic: {0: {Topic: rawTopic, At: int64(len(letters)), LeaderEpoch: -1}}}
	if err := kadm.NewClient(client).CommitAllOffsets(ctx, letterGroup, read); err != nil {
		return 0, fmt.Errorf("committing the offsets of %s: %w", letterGroup, err)
	}
	return len(letters), nil
}

func springLetter(r *kgo.Record) *kgo.Record {
	cause, message := "java.net.SocketTimeoutException", "Read timed out"
	if r.Offset%3 == 2 {
		cause, message = "shop.billing.UnknownCustomerException", "no account for the customer of "+string(r.Key)
	}
	return &kgo.Record{Topic: letterTopic, Key: r.Key, Value: r.Value, Headers: append(r.Headers, []kgo.RecordHeader{
		{Key: "kafka_dlt-original-topic", Value: []byte(r.Topic)},
		{Key: "kafka_dlt-original-partition", Value: binary.BigEndian.AppendUint32(nil, uint32(r.Partition))},
		{Key: "kafka_dlt-original-offset", Value: binary.BigEndian.AppendUint64(nil, uint64(r.Offset))},
		{Key: "kafka_dlt-original-timestamp", Value: binary.BigEndian.AppendUint64(nil, uint64(r.Timestamp.UnixMilli()))},
		{Key: "kafka_dlt-original-consumer-group", Value: []byte(letterGroup)},
		{Key: "kafka_dlt-exception-fqcn", Value: []byte("org.springframework.kafka.listener.ListenerExecutionFailedException")},
		{Key: "kafka_dlt-exception-cause-fqcn", Value: []byte(cause)},
		{Key: "kafka_dlt-exception-message", Value: []byte(message)},
	}...)}
}
