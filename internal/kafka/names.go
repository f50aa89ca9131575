package kafka

import (
	"context"
	"fmt"
)

// TopicNames lists, in order, the topics that the principal may describe.
func (c *Client) TopicNames(ctx context.Context) ([]string, error) {
	topics, err := c.admin.ListTopicsWithInternal(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the cluster's topics: %w", err)
	}
	return topics.Names(), nil
}
