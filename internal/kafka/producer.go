package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/retry"
)

// TransactionTimeout is how long a dead producer's open transaction can hold up
// read_committed consumers before the broker may abort it.
const TransactionTimeout = 10 * time.Second

// DefaultMaxMessageBytes is Kafka's default for max.message.bytes.
const DefaultMaxMessageBytes = 1_048_588

var (
	// ErrFenced means that another producer has taken the transactional id.
	ErrFenced = errors.New("another process has taken over")
	// ErrUnacceptable means that the broker would refuse the same request again.
	ErrUnacceptable = errors.New("refused by the broker")
)

// A Message is a record on its way to a partition of a topic.
type Message struct {
	Topic     string
	Key       []byte
	Value     []byte
	Headers   []record.Header
	Timestamp int64 // epoch milliseconds, or Now
	Partition int32
}

// Now as a Message's Timestamp has it stamped when it is sent.
const Now = math.MinInt64

// Size is the number of bytes in the key, the value and the headers.
func (m *Message) Size() int {
	return (&record.Record{Key: m.Key, Value: m.Value, Headers: m.Headers}).Size()
}

// BatchSize is the size of an uncompressed batch that holds only m, which is
// what max.message.bytes is compared with.
func (m *Message) BatchSize() int {
	prefix := func(n int) int { return (bits.Len(uint(n)) + 7) / 7 } // a zigzag varint's length
	const attributesAndDeltas = 3
	n := attributesAndDeltas + m.Size() + prefix(len(m.Key)) + prefix(len(m.Value)) + prefix(len(m.Headers))
	for _, h := range m.Headers {
		n += prefix(len(h.Key)) + prefix(len(h.Value))
	}
	const arrayLength = 4 // the client counts the length in front of the batch
	return arrayLength + batchHeaderSize + prefix(n) + n
}

// A Producer writes transactions under one transactional id, or does without. It belongs
// to one goroutine, and after any error it is good only for Close.
type Producer struct {
	kgo     *kgo.Client
	cluster *Client
	plain   bool // it has no transactions
}

func (c *Client) producerOptions(maxBytes map[string]int) []kgo.Opt {
	return append(c.config.options(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MaxBufferedRecords(math.MaxInt32), // the caller bounds a transaction
		kgo.BrokerMaxWriteBytes(1<<30),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if n, ok := maxBytes[topic]; ok {
				return int32(min(max(n, 512), 1<<30))
			}
			return DefaultMaxMessageBytes
		}),
	)
}

// Producer returns one that asks nothing of the cluster but to take records. It keeps
// their order, and may write one twice. maxBytes is as for Fence.
func (c *Client) Producer(maxBytes map[string]int) (*Producer, error) {
	cl, err := kgo.NewClient(append(c.producerOptions(maxBytes), kgo.DisableIdempotentWrite())...)
	return &Producer{kgo: cl, cluster: c, plain: true}, err
}

// Fence takes over a transactional id: whoever held it can commit nothing more,
// and a transaction that it left open is aborted. maxBytes gives each topic's
// max.message.bytes, where it is not the default.
func (c *Client) Fence(ctx context.Context, id string, maxBytes map[string]int) (*Producer, error) {
	options := append(c.producerOptions(maxBytes), kgo.TransactionalID(id), kgo.TransactionTimeout(TransactionTimeout))
	for backoff := (retry.Backoff{Patience: patience}); ; {
		cl, err := kgo.NewClient(options...)
		if err != nil {
			return nil, err
		}
		if _, _, err = cl.ProducerID(ctx); err == nil {
			return &Producer{kgo: cl, cluster: c}, nil
		}
		cl.Close()
		if err = classify(c.needs(err, writeTransactions, id)); errors.Is(err, ErrUnacceptable) || !backoff.Wait(ctx) {
			err = fmt.Errorf("taking transactional id %s: %w", id, errors.Join(ctx.Err(), err))
			return nil, fault.WithHint(err, "%s", cmp.Or(fault.Hint(err), "if the cluster has no transactions, --at-least-once does without"))
		}
	}
}

// Commit writes output and state in one transaction and returns the last one's
// offset. After an error the transaction may or may not have been committed.
// Without transactions, it writes the state once all output is acknowledged.
//
// It does not take a context: a transaction that has begun is seen to its end,
// so that an interrupt leaves none open. It has a time limit of its own.
func (p *Producer) Commit(output []Message, state ...Message) (lastOffset int64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), TransactionTimeout+patience)
	defer cancel()
	if p.plain {
		if _, err = p.produce(ctx, output); err == nil {
			lastOffset, err = p.produce(ctx, state)
		}
		return lastOffset, classify(err)
	}
	began := time.Now()
	if err = p.kgo.BeginTransaction(); err == nil {
		lastOffset, err = p.produce(ctx, append(output, state...))
	}
	if err == nil {
		err = p.kgo.EndTransaction(ctx, kgo.TryCommit)
	}
	switch {
	case err == nil:
		return lastOffset, nil
	case !errors.Is(err, kerr.ProducerFenced) && !errors.Is(err, kerr.InvalidProducerEpoch):
		p.abort()
		return 0, classify(err)
	case time.Since(began) < TransactionTimeout:
		return 0, ErrFenced
	default: // the broker fences the owner of a transaction that times out, too
		return 0, fmt.Errorf("the transaction outlasted its %v: %w", TransactionTimeout, err)
	}
}

func (p *Producer) produce(ctx context.Context, messages []Message) (lastOffset int64, err error) {
	if len(messages) == 0 {
		return 0, nil
	}
	var (
		mu     sync.Mutex
		failed error
	)
	promise := func(r *kgo.Record, err error) {
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			if failed == nil {
				failed = fmt.Errorf("writing to %s/%d: %w", r.Topic, r.Partition, p.cluster.needs(err, writeTopic, r.Topic))
			}
		}
	}
	records := toRecords(messages)
	for i := range records {
		p.kgo.Produce(ctx, &records[i], promise)
	}
	if err := p.kgo.Flush(ctx); err != nil {
		return 0, fmt.Errorf("the broker did not acknowledge the records: %w", err)
	}
	mu.Lock()
	defer mu.Unlock()
	return records[len(records)-1].Offset, failed
}

func toRecords(messages []Message) []kgo.Record {
	count := 0
	for i := range messages {
		count += len(messages[i].Headers)
	}
	headers := make([]kgo.RecordHeader, 0, count)
	records := make([]kgo.Record, len(messages))
	for i := range messages {
		m, first := &messages[i], len(headers)
		for _, h := range m.Headers {
			headers = append(headers, kgo.RecordHeader(h))
		}
		records[i] = kgo.Record{Topic: m.Topic, Partition: m.Partition, Key: m.Key, Value: m.Value, Headers: headers[first:]}
		if m.Timestamp != Now {
			records[i].Timestamp = time.UnixMilli(m.Timestamp)
		}
	}
	return records
}

// abort spares consumers the wait for the timeout. It is a courtesy: if it
// fails, the broker or the next Fence aborts the transaction.
func (p *Producer) abort() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if p.kgo.AbortBufferedRecords(ctx) == nil {
		_ = p.kgo.EndTransaction(ctx, kgo.TryAbort)
	}
}

// Close releases the producer's connections.
func (p *Producer) Close() { p.kgo.Close() }

func classify(err error) error {
	for _, final := range []error{
		ErrDenied, kerr.TopicAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.MessageTooLarge, kerr.RecordListTooLarge,
		kerr.InvalidTopicException, kerr.InvalidTransactionTimeout, kerr.PolicyViolation, kerr.UnsupportedVersion,
	} {
		if errors.Is(err, final) {
			return fmt.Errorf("%w: %w", ErrUnacceptable, err)
		}
	}
	return err
}
