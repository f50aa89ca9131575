package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Configure makes settings on a topic, and leaves its others as they are.
func (c *Client) Configure(ctx context.Context, topic string, settings map[string]string) error {
	return c.alter(ctx, c.admin.AlterTopicConfigs, topic, settings)
}

// TryConfigure changes nothing, and fails if Configure would be denied or find the
// settings unacceptable. Of a topic that does not exist, it can tell only the first.
func (c *Client) TryConfigure(ctx context.Context, topic string, settings map[string]string) error {
	if err := c.alter(ctx, c.admin.ValidateAlterTopicConfigs, topic, settings); errors.Is(err, ErrDenied) || errors.Is(err, ErrUnacceptable) {
		return err
	}
	return ctx.Err()
}

type alterer func(context.Context, []kadm.AlterConfig, ...string) (kadm.AlterConfigsResponses, error)

func (c *Client) alter(ctx context.Context, send alterer, topic string, settings map[string]string) error {
	var changes []kadm.AlterConfig
	for key, value := range settings {
		changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: key, Value: &value})
	}
	answers, err := send(ctx, changes, topic)
	if err == nil {
		_, err = answers.On(topic, func(answer *kadm.AlterConfigsResponse) error {
			if objects(answer.Err) {
				return fmt.Errorf("%w: %s", ErrUnacceptable, cmp.Or(answer.ErrMessage, answer.Err.Error()))
			}
			return answer.Err
		})
	}
	if err != nil {
		return fmt.Errorf("changing the settings of topic %s: %w", topic, c.needs(err, alterConfigs, topic))
	}
	return nil
}
