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

	"github.com/reprise-stream/reprise/internal/fault"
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

// Committed returns a group's committed offsets, by topic and then by partition.
// A group that does not exist has none.
func (c *Client) Committed(ctx context.Context, group string) (map[string]map[int32]int64, error) {
	var fetched kadm.OffsetResponses
	err := whileRetriable(ctx, func() (err error) {
		fetched, err = c.admin.FetchOffsets(ctx, group)
		return cmp.Or(err, fetched.Error())
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, c.needs(err, describeGroup, group))
	}
	commits, byTopic := map[string]Commits{}, map[string]map[int32]int64{}
	addCommits(commits, group, fetched)
	for topic, groups := range commits {
		byTopic[topic] = groups[group]
	}
	return byTopic, nil
}

// StableOffsets returns a group's committed offsets in one topic, or nil. Unlike Committed,
// it waits for a transaction that is committing newer ones.
func (c *Client) StableOffsets(ctx context.Context, group, topic string) (map[int32]int64, error) {
	var fetched kadm.OffsetResponses
	err := whileRetriable(ctx, func() error {
		all, err := c.admin.FetchOffsets(kadm.RequireStable(ctx), group)
		fetched = kadm.OffsetResponses{topic: all[topic]} // in other topics, transactions may go on
		return cmp.Or(err, fetched.Error())
	})
	switch {
	case errors.Is(err, kerr.UnstableOffsetCommit):
		return nil, fault.WithHint(fmt.Errorf("an open transaction holds offsets of group %s in %s", group, topic),
			"stop the group's consumers, and run this again once their transaction.timeout.ms has passed")
	case err != nil && !errors.Is(err, kerr.GroupIDNotFound):
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, c.needs(err, describeGroup, group))
	}
	commits := map[string]Commits{}
	addCommits(commits, group, fetched)
	return commits[topic][group], nil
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

// whileRetriable asks again while a group's coordinator is starting or moving. On a
// new cluster that can take longer than the client library's own retries last.
func whileRetriable(ctx context.Context, ask func() error) error {
	for backoff := (retry.Backoff{Patience: patience}); ; {
		if err := ask(); !kerr.IsRetriable(err) || !backoff.Wait(ctx) {
			return err
		}
	}
}
