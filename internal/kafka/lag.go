package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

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
