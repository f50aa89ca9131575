package kafka

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/retry"
)

// Settings is a topic's configuration, without the values that are secret.
type Settings struct {
	// Effective holds every setting, the cluster's defaults included.
	Effective map[string]string
	// Overrides holds those that were set on the topic itself.
	Overrides map[string]string
}

// Int returns a numeric setting, and whether there is one.
func (s Settings) Int(key string) (int64, bool) {
	n, err := strconv.ParseInt(s.Effective[key], 10, 64)
	return n, err == nil
}

// Policy reports whether cleanup.policy includes policy: "compact" or "delete".
func (s Settings) Policy(policy string) bool {
	return strings.Contains(s.Effective["cleanup.policy"], policy)
}

// Inherited returns the cluster's defaults that decide whether a copy of the topic
// would accept and keep its records, since the copy's cluster may have others.
func (s Settings) Inherited() map[string]string {
	inherited := map[string]string{}
	for _, key := range []string{"cleanup.policy", "retention.ms", "max.message.bytes"} {
		if _, overridden := s.Overrides[key]; !overridden && s.Effective[key] != "" {
			inherited[key] = s.Effective[key]
		}
	}
	return inherited
}

func newSettings() Settings {
	return Settings{Effective: map[string]string{}, Overrides: map[string]string{}}
}

func (s Settings) add(c kadm.Config) {
	if c.Value == nil || c.Sensitive {
		return
	}
	s.Effective[c.Key] = *c.Value
	if c.Source == kmsg.ConfigSourceDynamicTopicConfig {
		s.Overrides[c.Key] = *c.Value
	}
}

// Settings reads a topic's configuration. That takes an ACL of its own, so
// callers that can do without should tolerate ErrDenied.
func (c *Client) Settings(ctx context.Context, topic string) (Settings, error) {
	for backoff := (retry.Backoff{Patience: metadataLag}); ; {
		var described kadm.ResourceConfig
		all, err := c.admin.DescribeTopicConfigs(ctx, topic)
		if err == nil {
			described, err = all.On(topic, func(r *kadm.ResourceConfig) error { return r.Err })
		}
		switch {
		case err == nil:
			s := newSettings()
			for _, config := range described.Configs {
				s.add(config)
			}
			return s, nil
		case !kerr.IsRetriable(err) || !backoff.Wait(ctx): // a broker may not know a new topic yet
			return Settings{}, fmt.Errorf("reading the settings of topic %s: %w", topic, c.needs(err, describeConfigs, topic))
		}
	}
}
