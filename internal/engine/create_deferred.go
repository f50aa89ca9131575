package engine

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// ageLimits would turn a topic's own old records away.
var ageLimits = []string{"message.timestamp.before.max.ms", "message.timestamp.difference.max.ms"}

// takeTimestampRules takes out of settings, and returns, those under which a
// topic would refuse or restamp the records that it once held.
func takeTimestampRules(settings map[string]string) map[string]string {
	rules := map[string]string{}
	for _, key := range ageLimits {
		if value, set := settings[key]; set && value != strconv.FormatInt(math.MaxInt64, 10) {
			rules[key] = value
			delete(settings, key)
		}
	}
	if settings[timestampType] == "LogAppendTime" {
		rules[timestampType], settings[timestampType] = "LogAppendTime", "CreateTime"
	}
	return rules
}

// deferTimestampRules moves them from settings to the end of the job, which one
// that the target refuses would keep from ever finishing.
func (p *preparation) deferTimestampRules(ctx context.Context, settings map[string]string) error {
	if p.plan.Target.Timestamps != plan.KeepTimestamps {
		return nil
	}
	rules := takeTimestampRules(settings)
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		if err := p.trySetting(ctx, key, rules[key]); errors.Is(err, kafka.ErrUnacceptable) {
			p.warnf("topic %s is restored without %s=%s: %v", p.output.Name, key, rules[key], err)
			delete(rules, key)
		} else if err != nil {
			return err
		}
	}
	p.manifest.Deferred = rules
	return nil
}

// trySetting asks whether the output could have a setting, and changes nothing.
func (p *preparation) trySetting(ctx context.Context, key, value string) error {
	setting := map[string]string{key: value}
	if p.output.exists {
		return p.target.TryConfigure(ctx, p.output.Name, setting)
	}
	_, err := p.target.Preview(ctx, kafka.TopicSpec{Name: p.output.Name, Partitions: p.manifest.Source.Partitions, Overrides: setting})
	return err
}

// awaitsTimestampRules reports whether the existing target is as a restore with those
// settings creates it: empty, and without the rules that come at the end.
func (p *preparation) awaitsTimestampRules(ctx context.Context, settings map[string]string) (bool, error) {
	d, created := p.output, maps.Clone(settings)
	rules := takeTimestampRules(created)
	if !p.plan.Target.Create || len(rules) == 0 || d.settings.Overrides["cleanup.policy"] != created["cleanup.policy"] {
		return false, nil
	}
	for key := range rules {
		if d.settings.Overrides[key] != created[key] {
			return false, nil
		}
	}
	ends, err := p.target.Ends(ctx, d.Topic)
	return err == nil && slices.Max(ends) == 0, err
}
