package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/retry"
)

var (
	// ErrNoTopic means that the cluster has no topic of that name.
	ErrNoTopic = errors.New("no such topic")
	// ErrRecreated means that the name now belongs to another topic.
	ErrRecreated = errors.New("the topic was deleted and created again")
)

// A Topic identifies one life of a topic name.
type Topic struct {
	Name       string
	ID         string // as Kafka's tools print it; "" from brokers that have no topic ids
	Cluster    string // the cluster's id
	Partitions int32
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopicName refuses a name that Kafka would not accept.
func CheckTopicName(name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return fault.Refusedf("%q is not a topic name: use 1 to 249 letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}

// Topic describes the named topic as it is now. It never creates one.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	if err := CheckTopicName(name); err != nil {
		return Topic{}, err
	}
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	for backoff := (retry.Backoff{Patience: patience}); ; {
		resp, err := req.RequestWith(ctx, c.kgo)
		if err == nil && len(resp.Topics) != 1 {
			err = fmt.Errorf("the broker described %d topics", len(resp.Topics))
		}
		if err == nil {
			err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
		}
		switch {
		case err == nil:
			return c.remember(resp, resp.Topics[0], name), nil
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return Topic{}, fmt.Errorf("topic %s: %w", name, ErrNoTopic)
		case !kerr.IsRetriable(err) || !backoff.Wait(ctx):
			return Topic{}, fmt.Errorf("describing topic %s: %w", name, c.needs(err, describeTopic, name))
		}
	}
}

// remember notes the brokers and the topic's leaders, and returns its identity.
func (c *Client) remember(resp *kmsg.MetadataResponse, detail kmsg.MetadataResponseTopic, name string) Topic {
	t := Topic{Name: name, Partitions: int32(len(detail.Partitions))}
	if detail.TopicID != [16]byte{} {
		t.ID = base64.RawURLEncoding.EncodeToString(detail.TopicID[:])
	}
	if resp.ClusterID != nil {
		t.Cluster = *resp.ClusterID
	}
	leaders := make([]int32, t.Partitions)
	for _, p := range detail.Partitions {
		if p.Partition >= 0 && p.Partition < t.Partitions {
			leaders[p.Partition] = p.Leader
		}
	}
	brokers := make([]string, len(resp.Brokers))
	for i, b := range resp.Brokers {
		brokers[i] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.leaders[name], c.brokers = leaders, brokers
	if _, met := c.met[t.ID]; !met {
		c.met[t.ID] = time.Now()
	}
	return t
}

// spreading reports whether t may be so new that some broker has yet to hear of it.
func (c *Client) spreading(t Topic) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.brokers) > 1 && time.Since(c.met[t.ID]) < metadataLag
}

// Same reports whether t and o are the same life of the same topic, as far as
// the brokers let anyone tell.
func (t Topic) Same(o Topic) bool {
	if t.ID != "" && o.ID != "" {
		return t.ID == o.ID
	}
	return t.Name == o.Name && t.Cluster == o.Cluster
}

// Confirm fails with ErrNoTopic or ErrRecreated unless t still exists.
func (c *Client) Confirm(ctx context.Context, t Topic) error {
	now, err := c.Topic(ctx, t.Name)
	for backoff := (retry.Backoff{Patience: metadataLag}); errors.Is(err, ErrNoTopic) && c.spreading(t) && backoff.Wait(ctx); {
		now, err = c.Topic(ctx, t.Name)
	}
	if err == nil && !now.Same(t) {
		return fmt.Errorf("topic %s: %w", t.Name, ErrRecreated)
	}
	return err
}

func (t Topic) rawID() (id [16]byte) {
	raw, _ := base64.RawURLEncoding.DecodeString(t.ID) // remember wrote it; a bad one is refused by the broker
	copy(id[:], raw)
	return id
}
