package kafka

import (
	"context"
	"fmt"
)

// Replicas returns a topic's replication factor.
func (c *Client) Replicas(ctx context.Context, topic string) (int, error) {
	topics, err := c.admin.ListTopicsWithInternal(ctx, topic)
	if err != nil {
		return 0, fmt.Errorf("describing topic %s: %w", topic, err)
	}
	return topics[topic].Partitions.NumReplicas(), nil
}
