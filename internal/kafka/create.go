package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/retry"
)

// A TopicSpec describes a topic to create, at the cluster's default replication.
type TopicSpec struct {
	Name       string
	Partitions int32
	Overrides  map[string]string
}

func (s TopicSpec) configs() map[string]*string {
	configs := make(map[string]*string, len(s.Overrides))
	for key, value := range s.Overrides {
		configs[key] = &value
	}
	return configs
}

// Preview asks the cluster whether it would create the topic, and returns the
// settings that it would have. Nothing is created.
func (c *Client) Preview(ctx context.Context, spec TopicSpec) (Settings, error) {
	created, err := spec.outcome(c.admin.ValidateCreateTopics(ctx, spec.Partitions, -1, spec.configs(), spec.Name))
	if err != nil {
		return Settings{}, c.needs(err, createTopic, spec.Name)
	}
	s := newSettings()
	for _, config := range created.Configs {
		s.add(config)
	}
	for key, value := range spec.Overrides {
		s.Effective[key], s.Overrides[key] = value, value
	}
	return s, nil
}

// Create makes the topic unless it exists, and waits until it can be used.
func (c *Client) Create(ctx context.Context, spec TopicSpec) (Topic, error) {
	_, err := spec.outcome(c.admin.CreateTopics(ctx, spec.Partitions, -1, spec.configs(), spec.Name))
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return Topic{}, c.needs(err, createTopic, spec.Name)
	}
	for backoff := (retry.Backoff{Patience: patience}); ; {
		t, err := c.Topic(ctx, spec.Name)
		if !errors.Is(err, ErrNoTopic) || !backoff.Wait(ctx) {
			return t, err
		}
	}
}

func (s TopicSpec) outcome(all kadm.CreateTopicResponses, err error) (kadm.CreateTopicResponse, error) {
	one := all[s.Name]
	switch {
	case err != nil:
		return one, fmt.Errorf("creating topic %s: %w", s.Name, err)
	case one.Err != nil:
		return one, fmt.Errorf("creating topic %s: %w %s", s.Name, one.Err, one.ErrMessage)
	}
	return one, nil
}
