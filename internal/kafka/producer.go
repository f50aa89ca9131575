package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/fault"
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

// A Producer writes transactions under one transactional id, or does without. It belongs
// to one goroutine, and after any error it is good only for Close.
type Producer struct {
	kgo     *kgo.Client
	cluster *Client
	plain   bool // it has no transactions

	flights   [2]*flight // the last that was launched, and the one before
	roundTrip atomic.Int64

	// Of the open transaction.
	began time.Time
	ctx   context.Context
	end   context.CancelFunc
}

func (c *Client) newProducer(cl *kgo.Client, plain bool) *Producer {
	return &Producer{kgo: cl, cluster: c, plain: plain, flights: [2]*flight{newFlight(), newFlight()}}
}

func (c *Client) producerOptions(maxBytes map[string]int) []kgo.Opt {
	return append(c.options(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MaxBufferedRecords(math.MaxInt32),  // the caller bounds a transaction
		kgo.ProducerLinger(2*time.Millisecond), // about as long as a Send takes to hand its records over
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
	return c.newProducer(cl, true), err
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
			return c.newProducer(cl, false), nil
		}
		cl.Close()
		if err = classify(c.needs(err, writeTransactions, id)); errors.Is(err, ErrUnacceptable) || !backoff.Wait(ctx) {
			err = fmt.Errorf("taking transactional id %s: %w", id, errors.Join(ctx.Err(), err))
			return nil, fault.WithHint(err, "%s", cmp.Or(fault.Hint(err), "if the cluster has no transactions, --at-least-once does without"))
		}
	}
}

// Send adds output to the transaction, and begins one if none is open. It does not wait
// for its own output, but for that of the Send before it, whose memory is then free.
func (p *Producer) Send(output []*Message) error {
	if err := p.send(output); err != nil {
		return p.fail(err)
	}
	return nil
}

func (p *Producer) send(output []*Message) error {
	if p.began.IsZero() {
		p.began = time.Now()
		p.ctx, p.end = context.WithTimeout(context.Background(), TransactionTimeout+patience)
		if !p.plain {
			if err := p.kgo.BeginTransaction(); err != nil {
				return err
			}
		}
	}
	p.flights[0], p.flights[1] = p.flights[1], p.flights[0]
	p.flights[0].launch(p.ctx, p.kgo, output)
	return p.await(p.flights[1])
}

// Commit writes output and state in one transaction, with all that Send has been given
// since the last, and returns the last one's offset. After an error the transaction may or
// may not have been committed. Without transactions, it writes the state once all output is
// acknowledged.
//
// It does not take a context: a transaction that has begun is seen to its end,
// so that an interrupt leaves none open. It has a time limit of its own.
func (p *Producer) Commit(output []*Message, state ...Message) (lastOffset int64, err error) {
	if p.plain {
		err, output = p.flush(output), nil
	}
	for i := range state {
		output = append(output, &state[i])
	}
	began := time.Now()
	if err == nil {
		err = p.flush(output)
	}
	if err == nil && !p.plain {
		began = time.Now()
		err = p.kgo.EndTransaction(p.ctx, kgo.TryCommit)
	}
	if err != nil {
		return 0, p.fail(err)
	}
	if took, least := time.Since(began), p.RoundTrip(); least == 0 || took < least {
		p.roundTrip.Store(int64(took))
	}
	p.end()
	p.began = time.Time{}
	lastOffset = p.flights[0].lastOffset()
	p.flights[0].forget()
	p.flights[1].forget()
	return lastOffset, nil
}

// flush sends messages, and waits until all that was sent is acknowledged.
func (p *Producer) flush(messages []*Message) error {
	if err := p.send(messages); err != nil {
		return err
	}
	if err := p.kgo.Flush(p.ctx); err != nil {
		return unacknowledged(err)
	}
	return p.await(p.flights[0])
}

func (p *Producer) await(f *flight) error {
	select {
	case <-f.done:
	case <-p.ctx.Done():
		return unacknowledged(p.ctx.Err())
	}
	if r := f.failed; r != nil {
		return fmt.Errorf("writing to %s/%d: %w", r.Topic, r.Partition, p.cluster.needs(f.err, writeTopic, r.Topic))
	}
	return nil
}

func unacknowledged(err error) error {
	return fmt.Errorf("the broker did not acknowledge the records: %w", err)
}

// fail ends the transaction that err has broken.
func (p *Producer) fail(err error) error {
	defer p.end()
	switch {
	case p.plain:
		return classify(err)
	case !errors.Is(err, kerr.ProducerFenced) && !errors.Is(err, kerr.InvalidProducerEpoch):
		p.abort()
		return classify(err)
	case time.Since(p.began) < TransactionTimeout:
		return ErrFenced
	default: // the broker fences the owner of a transaction that times out, too
		return fmt.Errorf("the transaction outlasted its %v: %w", TransactionTimeout, err)
	}
}

// RoundTrip is the least time that the last request of a Commit has taken. It is safe for concurrent use.
func (p *Producer) RoundTrip() time.Duration { return time.Duration(p.roundTrip.Load()) }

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
