package replay

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/replay/internal/plan"
)

const (
	timestampType = "message.timestamp.type"
	minInSync     = "min.insync.replicas"
)

var (
	// portable lists the settings that say what a topic is, and that any copy gets.
	portable = []string{
		"cleanup.policy", "compression.type", "delete.retention.ms", "max.compaction.lag.ms", "max.message.bytes",
		"message.timestamp.after.max.ms", "message.timestamp.before.max.ms", timestampType,
		"min.cleanable.dirty.ratio", "min.compaction.lag.ms", "retention.bytes", "retention.ms", "segment.bytes", "segment.ms",
	}
	// placements name brokers and racks, and mean nothing on another cluster.
	placements = []string{"confluent.placement.constraints", "follower.replication.throttled.replicas", "leader.replication.throttled.replicas"}
	// ageLimits would turn a topic's own old records away.
	ageLimits = []string{"message.timestamp.before.max.ms", "message.timestamp.difference.max.ms"}
)

// restoring reports whether the job brings an archived topic back under its own name.
func (p *preparation) restoring() bool {
	return p.source.Archived() && p.output.Name == p.source.Topic.Name && !p.output.is(p.source.Topic)
}

// planCreation works out how a missing destination would be created.
func (p *preparation) planCreation(ctx context.Context, d *destination) error {
	settings, err := p.source.Settings(ctx)
	if err != nil {
		return err
	}
	restored := d == p.output && p.restoring()
	if restored && p.plan.Target.Timestamps == plan.KeepTimestamps {
		p.manifest.Deferred = deferTimestampRules(settings)
	}
	d.Partitions = p.manifest.Source.Partitions
	spec := kafka.TopicSpec{Name: d.Name, Partitions: d.Partitions, Overrides: maps.Clone(settings)}
	maps.DeleteFunc(spec.Overrides, func(key, _ string) bool { return !slices.Contains(portable, key) })
	if d == p.rejects { // it must take any source record, with headers added, and keep each
		const headroom = 64 << 10
		size, _ := kafka.Settings{Effective: settings}.Int("max.message.bytes")
		size = min(max(size, kafka.DefaultMaxMessageBytes)+headroom, math.MaxInt32)
		spec.Overrides = map[string]string{"cleanup.policy": "delete", "max.message.bytes": strconv.FormatInt(size, 10)}
	}
	c := creation{preparation: p, spec: spec}
	if c.preview, err = p.target.Preview(ctx, spec); err == nil && restored {
		err = c.restore(ctx, settings)
	}
	d.create, d.settings = &c.spec, c.preview.Settings
	return err
}

// deferTimestampRules takes out of settings, and returns, those under which a
// topic would refuse or restamp the records that it once held.
func deferTimestampRules(settings map[string]string) map[string]string {
	deferred := map[string]string{}
	for _, key := range ageLimits {
		if value, set := settings[key]; set && value != strconv.FormatInt(math.MaxInt64, 10) {
			deferred[key] = value
			delete(settings, key)
		}
	}
	if settings[timestampType] == "LogAppendTime" {
		deferred[timestampType], settings[timestampType] = "LogAppendTime", "CreateTime"
	}
	return deferred
}

// A creation is a topic's spec, as far as the target has agreed to it.
type creation struct {
	*preparation
	spec    kafka.TopicSpec
	preview kafka.Preview
}

// restore adds as much of the topic's replication and of its other settings as the
// new cluster can honour, and warns of the rest.
func (c *creation) restore(ctx context.Context, settings map[string]string) error {
	table, _ := c.source.Table()
	if wider := c.spec; table.Replicas() > c.preview.Replicas {
		wider.Replicas = table.Replicas()
		if err := c.try(ctx, wider, "its replication factor of "+strconv.Itoa(wider.Replicas)); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		switch n, _ := strconv.Atoi(value); {
		case slices.Contains(portable, key) || slices.Contains(placements, key):
		case key == minInSync && n > c.preview.Replicas:
			c.warnf("topic %s is created without %s=%s: it has fewer replicas here", c.spec.Name, key, value)
		default:
			wider := c.spec
			wider.Overrides = maps.Clone(c.spec.Overrides)
			wider.Overrides[key] = value
			if err := c.try(ctx, wider, key+"="+value); err != nil {
				return err
			}
		}
	}
	return nil
}

// try takes spec if the target would, and otherwise warns that it is without what.
func (c *creation) try(ctx context.Context, spec kafka.TopicSpec, what string) error {
	preview, err := c.target.Preview(ctx, spec)
	if errors.Is(err, kafka.ErrUnacceptable) {
		c.warnf("topic %s is created without %s: %v", spec.Name, what, err)
		return nil
	}
	if err == nil {
		c.spec, c.preview = spec, preview
	}
	return err
}

// warnOfOtherSettings says where a topic that was not created by its restore, as
// a producer may have done, will not be what it was.
func (p *preparation) warnOfOtherSettings(ctx context.Context) error {
	d := p.output
	if !d.exists || p.resuming() || !p.restoring() {
		return nil
	}
	settings, err := p.source.Settings(ctx)
	for _, key := range portable {
		if was, is := settings[key], d.settings.Effective[key]; was != "" && is != "" && was != is {
			p.warnf("topic %s exists with %s=%s, and stays so; the archived one had %s", d.Name, key, is, was)
		}
	}
	return err
}
