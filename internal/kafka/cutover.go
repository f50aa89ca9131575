package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/fault"
)

// A GroupState is Kafka's word for what a consumer group is doing.
type GroupState string

// Live reports whether the group has members.
func (s GroupState) Live() bool { return s != "" && s != "Empty" && s != "Dead" }

// GroupStates returns the state of every group that the principal may describe. It asks
// for a list, since only that covers the groups of every protocol.
func (c *Client) GroupStates(ctx context.Context) (map[string]GroupState, error) {
	listed, err := c.admin.ListGroups(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing consumer groups: %w", c.needs(err, describeGroup, "*"))
	}
	states := map[string]GroupState{}
	for name, group := range listed {
		if group.State == "" { // before Kafka 2.6
			described, err := c.admin.DescribeGroups(ctx, name)
			if err = cmp.Or(err, described[name].Err); err != nil {
				return nil, fmt.Errorf("describing group %s: %w", name, c.needs(err, describeGroup, name))
			}
			group.State = described[name].State
		}
		states[name] = GroupState(group.State)
	}
	return states, nil
}

// SetOffsets commits, for a group that has no members, the next offset to read of each partition.
func (c *Client) SetOffsets(ctx context.Context, group, topic string, next map[int32]int64) error {
	var offsets kadm.Offsets
	for partition, offset := range next {
		offsets.AddOffset(topic, partition, offset, -1)
	}
	err := whileRetriable(ctx, func() error {
		committed, err := c.admin.CommitOffsets(ctx, group, offsets)
		return cmp.Or(err, committed.Error())
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration):
		return fault.WithHint(fmt.Errorf("group %s is live: it has just gained a member", group), "stop its consumers, and run this again")
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		err = c.needs(err, readTopic, topic)
	}
	return fmt.Errorf("setting the offsets of group %s in %s: %w", group, topic, c.needs(err, readGroup, group))
}
