package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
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

// groups lists the groups that the principal may describe.
func (c *Client) groups(ctx context.Context) ([]string, error) {
	listed, err := c.admin.ListGroups(ctx)
	// Brokers hide the other groups without an error.
	if err == nil && len(listed) == 0 && c.hidesGroups(ctx) {
		return nil, fmt.Errorf("no group is visible, so either there is none or: %w", c.needs(kerr.GroupAuthorizationFailed, describeGroup, "*"))
	}
	if err != nil {
		err = fmt.Errorf("listing consumer groups: %w", c.needs(err, describeGroup, "*"))
	}
	return listed.Groups(), err
}

// hidesGroups reports whether the principal is known to lack DESCRIBE on the
// cluster, with which it would see every group.
func (c *Client) hidesGroups(ctx context.Context) bool {
	req := kmsg.NewPtrDescribeClusterRequest()
	req.IncludeClusterAuthorizedOperations = true
	resp, err := req.RequestWith(ctx, c.kgo)
	return err == nil && resp.ErrorCode == 0 && resp.ClusterAuthorizedOperations >= 0 &&
		resp.ClusterAuthorizedOperations&(1<<kmsg.ACLOperationDescribe) == 0
}
