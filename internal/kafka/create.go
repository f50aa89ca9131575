package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/reprise-stream/reprise/internal/retry"
)

// A TopicSpec describes a topic to create.
type TopicSpec struct {
	Name       string
	Partitions int32
	Replicas   int // 0 for the cluster's default
	Overrides  map[string]string
}

func (s TopicSpec) configs() map[string]*string {
	configs := make(map[string]*string, len(s.Overrides))
	for key, value := range s.Overrides {
		configs[key] = &value
	}
	return configs
}

func (s TopicSpec) replicas() int16 { return int16(cmp.Or(s.Replicas, -1)) }

// A Preview is a topic as a cluster would create it.
type Preview struct {
	Settings
	Replicas int // 0 if the cluster does not say
}

// Preview asks the cluster whether it would create the topic, and how. Nothing is
// created. An objection to the spec itself matches ErrUnacceptable. A topic that
// has just been created, as by another shard, is shown as it is.
func (c *Client) Preview(ctx context.Context, spec TopicSpec) (Preview, error) {
	created, err := spec.outcome(c.admin.ValidateCreateTopics(ctx, spec.Partitions, spec.replicas(), spec.configs(), spec.Name))
	if errors.Is(err, kerr.TopicAlreadyExists) {
		s, err := c.Settings(ctx, spec.Name)
		return Preview{Settings: s}, err
	}
	if err != nil {
		return Preview{}, c.needs(err, createTopic, spec.Name)
	}
	s := newSettings()
	for _, config := range created.Configs {
		s.add(config)
	}
	for key, value := range spec.Overrides {
		s.Effective[key], s.Overrides[key] = value, value
	}
	return Preview{Settings: s, Replicas: max(int(created.ReplicationFactor), 0)}, nil
}

// Create makes the topic unless it exists, and waits until it can be used.
func (c *Client) Create(ctx context.Context, spec TopicSpec) (Topic, error) {
	_, err := spec.outcome(c.admin.CreateTopics(ctx, spec.Partitions, spec.replicas(), spec.configs(), spec.Name))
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

// objects reports whether err is a broker's objection to a topic's settings.
func objects(err error) bool {
	return errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidReplicationFactor) || errors.Is(err, kerr.PolicyViolation)
}

func (s TopicSpec) outcome(all kadm.CreateTopicResponses, err error) (kadm.CreateTopicResponse, error) {
	one := all[s.Name]
	switch {
	case err != nil:
		return one, fmt.Errorf("creating topic %s: %w", s.Name, err)
	case objects(one.Err):
		return one, fmt.Errorf("creating topic %s: %w: %s", s.Name, ErrUnacceptable, cmp.Or(one.ErrMessage, one.Err.Error()))
	case one.Err != nil:
		return one, fmt.Errorf("creating topic %s: %w %s", s.Name, one.Err, one.ErrMessage)
	}
	return one, nil
}
