package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/retry"
)

// Offsets returns, by partition, what a read_committed reader can read now: from
// the log's start to its last stable offset.
func (c *Client) Offsets(ctx context.Context, t Topic) ([]record.Range, error) {
	starts, err := c.list(ctx, t, c.admin.ListStartOffsets)
	if err != nil {
		return nil, err
	}
	ends, err := c.list(ctx, t, c.admin.ListCommittedOffsets)
	if err != nil {
		return nil, err
	}
	ranges := make([]record.Range, t.Partitions)
	for p := range ranges {
		ranges[p] = record.Range{From: starts[p], Until: max(starts[p], ends[p])}
	}
	return ranges, nil
}

// Ends returns, by partition, the offset after the last record written, whether
// or not its transaction has ended.
func (c *Client) Ends(ctx context.Context, t Topic) ([]int64, error) {
	return c.list(ctx, t, c.admin.ListEndOffsets)
}

// Settled is Offsets and Ends, once the transactions that are open now have ended or the
// wait is over. Such a transaction hides all that follows it.
func (c *Client) Settled(ctx context.Context, t Topic, wait time.Duration) (readable []record.Range, written []int64, err error) {
	if written, err = c.Ends(ctx, t); err != nil {
		return nil, nil, err
	}
	for backoff := (retry.Backoff{Patience: wait}); ; {
		if readable, err = c.Offsets(ctx, t); err != nil {
			return nil, nil, err
		}
		if slices.EqualFunc(readable, written, func(r record.Range, end int64) bool { return r.Until >= end }) || !backoff.Wait(ctx) {
			return readable, written, ctx.Err()
		}
	}
}

// OffsetsAt returns, by partition, the first offset stamped at or after ms, or
// the high watermark if there is none. Timestamps need not rise with offsets, so
// this can start a time range but cannot end one.
func (c *Client) OffsetsAt(ctx context.Context, t Topic, ms int64) ([]int64, error) {
	return c.list(ctx, t, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return c.admin.ListOffsetsAfterMilli(ctx, max(ms, 0), topics...) // negative times are commands
	})
}

type lister func(context.Context, ...string) (kadm.ListedOffsets, error)

func (c *Client) list(ctx context.Context, t Topic, ask lister) ([]int64, error) {
	offsets := make([]int64, t.Partitions)
	err := c.askByName(ctx, t, "listing the offsets of topic "+t.Name, func() error {
		listed, err := ask(ctx, t.Name)
		if err == nil {
			err = listed.Error()
		}
		for p := int32(0); err == nil && p < t.Partitions; p++ {
			o, ok := listed.Lookup(t.Name, p)
			if !ok {
				err = kerr.UnknownTopicOrPartition
			}
			offsets[p] = o.Offset
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return offsets, nil
}

// askByName repeats a request that names t until it succeeds. It confirms t each
// time, since the answer could be that of another topic of the name.
func (c *Client) askByName(ctx context.Context, t Topic, doing string, ask func() error) error {
	for backoff := (retry.Backoff{Patience: patience}); ; {
		err := ask()
		if gone := c.Confirm(ctx, t); gone != nil || err == nil {
			return gone
		}
		if isDenial(err) || !backoff.Wait(ctx) {
			return fmt.Errorf("%s: %w", doing, c.needs(err, describeTopic, t.Name))
		}
	}
}
