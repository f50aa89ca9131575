package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/record"
)

// A Status is a topic as it stood at one moment.
type Status struct {
	Topic    Topic
	Replicas int            // 0 if unknown
	Offsets  []record.Range // as [Client.Offsets] gives them
}

// Status returns one topic's status, or says why there is none.
func (c *Client) Status(ctx context.Context, name string) (Status, error) {
	t, err := c.Topic(ctx, name)
	if err != nil {
		return Status{}, err
	}
	offsets, err := c.Offsets(ctx, t)
	return Status{Topic: t, Offsets: offsets}, err
}

// Survey returns the status of any number of topics, in a fixed number of requests
// to each broker. It leaves out those that do not answer whole and at once, for
// which [Client.Status] has more patience, or the reason.
func (c *Client) Survey(ctx context.Context, names []string) (map[string]Status, error) {
	found, err := c.describeAll(ctx, names)
	if err != nil || len(found) == 0 {
		return found, err
	}
	names = slices.Collect(maps.Keys(found))
	// What a failure costs is missing from the lists.
	starts, _ := c.admin.ListStartOffsets(ctx, names...)
	ends, _ := c.admin.ListCommittedOffsets(ctx, names...)
	after, err := c.describeAll(ctx, names)
	if err != nil {
		return nil, err
	}
	for name, s := range found {
		for p := range s.Topic.Partitions {
			start, hasStart := listedOffset(starts, name, p)
			if end, hasEnd := listedOffset(ends, name, p); hasStart && hasEnd {
				s.Offsets = append(s.Offsets, record.Range{From: start, Until: max(start, end)})
			}
		}
		// Offsets are asked for by name, so they could be another topic's.
		if found[name] = s; len(s.Offsets) < int(s.Topic.Partitions) || !after[name].Topic.Same(s.Topic) {
			delete(found, name)
		}
	}
	return found, nil
}

func listedOffset(listed kadm.ListedOffsets, topic string, partition int32) (int64, bool) {
	o, ok := listed.Lookup(topic, partition)
	return o.Offset, ok && o.Err == nil && o.Offset >= 0
}

// Identify says which topics the names now stand for. It leaves out any in doubt.
func (c *Client) Identify(ctx context.Context, names []string) map[string]Topic {
	found, _ := c.describeAll(ctx, names) // then all are in doubt
	topics := make(map[string]Topic, len(found))
	for name, s := range found {
		topics[name] = s.Topic
	}
	return topics
}

// describeAll returns, without offsets, the topics whose partitions all have leaders.
func (c *Client) describeAll(ctx context.Context, names []string) (map[string]Status, error) {
	found := map[string]Status{}
	if len(names) == 0 { // which would ask for every topic
		return found, nil
	}
	req := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	resp, err := req.RequestWith(ctx, c.kgo)
	if err != nil {
		return nil, fmt.Errorf("describing the topics: %w", err)
	}
	for _, t := range resp.Topics {
		leaderless := slices.ContainsFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
		if t.ErrorCode != 0 || t.Topic == nil || len(t.Partitions) == 0 || leaderless {
			continue
		}
		replicas := len(t.Partitions[0].Replicas)
		for _, p := range t.Partitions {
			replicas = min(replicas, len(p.Replicas)) // one that is being moved has more
		}
		found[*t.Topic] = Status{Topic: c.remember(resp, t, *t.Topic), Replicas: replicas}
	}
	return found, nil
}

// SurveySettings reads the settings of any number of topics in one request. It
// leaves out those that it does not get, for which [Client.Settings] has the reason.
func (c *Client) SurveySettings(ctx context.Context, names []string) map[string]Settings {
	req := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range names {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	resp, err := req.RequestWith(ctx, c.kgo)
	if err != nil {
		return nil
	}
	all := map[string]Settings{}
	for _, resource := range resp.Resources {
		if resource.ErrorCode != 0 {
			continue
		}
		s := newSettings()
		for _, config := range resource.Configs {
			s.add(kadm.Config{Key: config.Name, Value: config.Value, Sensitive: config.IsSensitive, Source: config.Source})
		}
		all[resource.ResourceName] = s
	}
	return all
}
