package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/retry"
)

// EpochEnd returns the offset at which a leader epoch ends in the partition's log
// as it is now. Whatever was read under that epoch from there on has since been
// truncated. If the broker cannot tell, known is false.
func (c *Client) EpochEnd(ctx context.Context, t Topic, partition, epoch int32) (end int64, known bool, err error) {
	var req kadm.OffsetForLeaderEpochRequest
	req.Add(t.Name, partition, epoch)
	for backoff := (retry.Backoff{Patience: patience}); ; {
		answers, err := c.admin.OffsetForLeaderEpoch(ctx, req)
		answer, answered := answers[t.Name][partition]
		switch {
		case err != nil:
		case answered:
			err = answer.Err
		default:
			err = kerr.UnknownTopicOrPartition
		}
		// The question goes by name, so the answer could be another topic's.
		if gone := c.Confirm(ctx, t); gone != nil {
			return 0, false, gone
		}
		if err == nil {
			return answer.EndOffset, answer.EndOffset >= 0 && answer.LeaderEpoch <= epoch, nil
		}
		if _, denied := errors.AsType[*kadm.AuthError](err); denied || !backoff.Wait(ctx) {
			return 0, false, fmt.Errorf("asking where leader epoch %d of %s/%d ends: %w", epoch, t.Name, partition, err)
		}
	}
}
