package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// EpochEnd returns the offset at which a leader epoch ends in the partition's log
// as it is now. Whatever was read under that epoch from there on has since been
// truncated. If the broker cannot tell, known is false.
func (c *Client) EpochEnd(ctx context.Context, t Topic, partition, epoch int32) (end int64, known bool, err error) {
	var req kadm.OffsetForLeaderEpochRequest
	req.Add(t.Name, partition, epoch)
	var answer kadm.OffsetForLeaderEpoch
	err = c.askByName(ctx, t, fmt.Sprintf("asking where leader epoch %d of %s/%d ends", epoch, t.Name, partition), func() error {
		answers, err := c.admin.OffsetForLeaderEpoch(ctx, req)
		if err != nil {
			return err
		}
		var answered bool
		if answer, answered = answers[t.Name][partition]; !answered {
			return kerr.UnknownTopicOrPartition
		}
		return answer.Err
	})
	if err != nil {
		return 0, false, err
	}
	return answer.EndOffset, answer.EndOffset >= 0 && answer.LeaderEpoch <= epoch, nil
}
