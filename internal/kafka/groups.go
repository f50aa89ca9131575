package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/retry"
)

// groupsAtOnce bounds the size of one reply.
const groupsAtOnce = 500

// Commits is where consumer groups stand in one topic: by group and then by
// partition, the next offset that the group will read.
type Commits map[string]map[int32]int64

// Commits returns, by topic, the committed offsets of every group that the
// principal may describe. Beside an error it returns those that it could read.
//
// It leaves out a group that stands past the end of a partition. Such offsets were
// committed for an earlier topic of the name, or for a log since truncated.
func (c *Client) Commits(ctx context.Context, topics []string) (map[string]Commits, error) {
	groups, err := c.groups(ctx)
	byTopic := map[string]Commits{}
	for batch := range slices.Chunk(groups, groupsAtOnce) {
		for group, fetched := range c.admin.FetchManyOffsets(ctx, batch...) {
			if errors.Is(fetched.Err, kerr.GroupIDNotFound) { // just deleted, or of a kind that has no such offsets
				continue
			}
			if failure := cmp.Or(fetched.Err, fetched.Fetched.Error()); failure != nil {
				err = cmp.Or(err, fmt.Errorf("reading the offsets of group %s: %w", group, c.needs(failure, describeGroup, group)))
				continue
			}
			addCommits(byTopic, group, fetched.Fetched)
		}
	}
	wanted := map[string]Commits{}
	for _, topic := range topics {
		if commits := byTopic[topic]; commits != nil {
			wanted[topic] = commits
		}
	}
	return wanted, cmp.Or(c.dropStrays(ctx, wanted), err)
}

// whileRetriable asks again while a group's coordinator is starting or moving. On a
// new cluster that can take longer than the client library's own retries last.
func whileRetriable(ctx context.Context, ask func() error) error {
	for backoff := (retry.Backoff{Patience: patience}); ; {
		if err := ask(); !kerr.IsRetriable(err) || !backoff.Wait(ctx) {
			return err
		}
	}
}

func addCommits(byTopic map[string]Commits, group string, fetched kadm.OffsetResponses) {
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.At < 0 {
			return
		}
		if byTopic[o.Topic] == nil {
			byTopic[o.Topic] = Commits{}
		}
		if byTopic[o.Topic][group] == nil {
			byTopic[o.Topic][group] = map[int32]int64{}
		}
		byTopic[o.Topic][group][o.Partition] = o.At
	})
}

// dropStrays also drops the groups that it cannot check, and then says why.
func (c *Client) dropStrays(ctx context.Context, byTopic map[string]Commits) error {
	if len(byTopic) == 0 {
		return nil
	}
	ends, err := c.admin.ListEndOffsets(ctx, slices.Collect(maps.Keys(byTopic))...)
	for topic, commits := range byTopic {
		for group, offsets := range commits {
			for p, offset := range offsets {
				if end, ok := listedOffset(ends, topic, p); !ok || offset > end {
					delete(commits, group)
				}
			}
		}
	}
	if err = cmp.Or(err, ends.Error()); err != nil {
		return fmt.Errorf("comparing groups' offsets with the ends of their topics: %w", err)
	}
	return nil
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
