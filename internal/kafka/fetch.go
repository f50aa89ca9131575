package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/retry"
)

// ErrOutOfRange means that the partition does not hold the offset asked for:
// retention took it, or the log was truncated.
var ErrOutOfRange = errors.New("the offset is not in the log")

var errNoProgress = errors.New("the broker returns nothing for an offset below the end it reported")

// Fetch reads the first committed records of offsets, a range that is not empty
// and ends at or below the last stable offset. It stops near limit bytes, counted
// after decompression, but always takes one of Kafka's batches whole.
//
// next is where to go on, and is always past offsets.From: markers, aborted
// records and compaction holes move it though they yield no records. The caller
// owns the records. Outages are retried for a while; ErrOutOfRange, ErrNoTopic
// and ErrRecreated are not.
func (c *Client) Fetch(ctx context.Context, t Topic, partition int32, offsets record.Range, limit int) ([]record.Record, int64, error) {
	return c.FetchInto(ctx, new(record.Buffer), t, partition, offsets, limit)
}

// FetchInto is Fetch for records that last until their buffer is reset.
func (c *Client) FetchInto(ctx context.Context, into *record.Buffer, t Topic, partition int32, offsets record.Range, limit int) ([]record.Record, int64, error) {
	return c.fetchAt(ctx, readCommitted, into, t, partition, offsets, limit)
}

// FetchUncommitted is Fetch up to the high watermark, aborted records included.
func (c *Client) FetchUncommitted(ctx context.Context, t Topic, partition int32, offsets record.Range, limit int) ([]record.Record, int64, error) {
	return c.fetchAt(ctx, readUncommitted, new(record.Buffer), t, partition, offsets, limit)
}

type isolation int8

const (
	readUncommitted isolation = 0
	readCommitted   isolation = 1
)

func (c *Client) fetchAt(ctx context.Context, level isolation, into *record.Buffer, t Topic, partition int32, offsets record.Range, limit int) (records []record.Record, next int64, err error) {
	for backoff := (retry.Backoff{Patience: patience}); ; {
		var part *kmsg.FetchResponseTopicPartition
		if part, err = c.fetch(ctx, level, t, partition, offsets.From, c.compressed(t.Name, limit)); err == nil {
			d := decoder{inflater: c.inflater, into: into, maxBatch: c.config.maxBatch(), limit: limit}
			if records, next, err = d.decode(part, offsets); err != nil {
				break
			}
			c.noteRatio(t.Name, d.ratio())
			if next > offsets.From {
				return records, next, nil
			}
			err = errNoProgress
		}
		if ctx.Err() != nil {
			return nil, 0, ctx.Err()
		}
		// This also finds the partition's new leader.
		if gone := c.Confirm(ctx, t); gone != nil {
			err = gone
			break
		}
		if errors.Is(err, kerr.OffsetOutOfRange) {
			err = ErrOutOfRange
			break
		}
		if code, ok := errors.AsType[*kerr.Error](err); (ok && !code.Retriable) || !backoff.Wait(ctx) {
			break
		}
	}
	return nil, 0, fmt.Errorf("reading %s/%d at offset %d: %w", t.Name, partition, offsets.From, errors.Join(ctx.Err(), c.needs(err, readTopic, t.Name)))
}

// fetch makes one request of the partition's leader.
func (c *Client) fetch(ctx context.Context, level isolation, t Topic, partition int32, offset int64, limit int) (*kmsg.FetchResponseTopicPartition, error) {
	leader, ok := c.leader(t.Name, partition)
	if !ok {
		return nil, kerr.LeaderNotAvailable
	}
	part := kmsg.NewFetchRequestTopicPartition()
	part.Partition, part.FetchOffset, part.PartitionMaxBytes = partition, offset, int32(min(limit, 1<<30))
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID, topic.Partitions = t.Name, t.rawID(), []kmsg.FetchRequestTopicPartition{part}
	req := kmsg.NewPtrFetchRequest()
	req.Topics = []kmsg.FetchRequestTopic{topic}
	// The partition's limit is the only one. At the request's, the sandbox's broker leaves out which records were aborted.
	req.IsolationLevel, req.MinBytes, req.MaxWaitMillis = int8(level), 1, 500

	resp, err := req.RequestWith(ctx, c.kgo.Broker(int(leader)))
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(resp.ErrorCode); err != nil {
		return nil, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, errNoProgress // a quota answers like this
	}
	answer := &resp.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

// compressed guesses how many bytes on the wire make limit bytes of a topic's
// records. What is fetched beyond that would be dropped, and fetched again.
func (c *Client) compressed(topic string, limit int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return 1 + int(float64(limit)/max(c.ratios[topic], 1))
}

func (c *Client) noteRatio(topic string, ratio float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ratios[topic] = ratio
}

func (c *Client) leader(topic string, partition int32) (int32, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	leaders := c.leaders[topic]
	if int(partition) >= len(leaders) {
		return 0, false
	}
	return leaders[partition], leaders[partition] >= 0
}
