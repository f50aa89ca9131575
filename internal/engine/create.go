package engine

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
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
	if restored {
		if err := p.deferTimestampRules(ctx, settings); err != nil {
			return err
		}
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
	c.preview, err = p.target.Preview(ctx, spec)
	if restored && errors.Is(err, kafka.ErrUnacceptable) { // restore finds out which setting it was
		c.spec.Overrides = maps.Clone(spec.Overrides)
		maps.DeleteFunc(c.spec.Overrides, func(key, _ string) bool { return key != "cleanup.policy" })
		c.preview, err = p.target.Preview(ctx, c.spec)
	}
	if err == nil {
		err = c.replicate(ctx)
	}
	if err == nil && restored {
		err = c.restore(ctx, settings)
	}
	d.create, d.settings = &c.spec, c.preview.Settings
	return err
}

// A creation is a topic's spec, as far as the target has agreed to it.
type creation struct {
	*preparation
	spec    kafka.TopicSpec
	preview kafka.Preview
}

// replicate makes the topic as durable as its source, if the cluster's default is less.
func (c *creation) replicate(ctx context.Context) (err error) {
	wider := c.spec
	if wider.Replicas, err = c.source.Replicas(ctx); err != nil || wider.Replicas <= c.preview.Replicas {
		return err
	}
	return c.try(ctx, wider, "the source's replication factor of "+strconv.Itoa(wider.Replicas))
}

// restore adds as many of the topic's other settings as the new cluster can honour,
// and warns of the rest.
func (c *creation) restore(ctx context.Context, settings map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		value := settings[key]
		switch n, _ := strconv.Atoi(value); {
		case c.spec.Overrides[key] == value || slices.Contains(placements, key):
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

// checkRestore makes sure that a restore can leave its topic as it was, and says
// where it will not.
func (p *preparation) checkRestore(ctx context.Context) error {
	if p.output.exists && !p.resuming() && p.restoring() {
		if err := p.checkEmpty(ctx); err != nil {
			return err
		}
		if err := p.compareSettings(ctx); err != nil {
			return err
		}
	}
	if len(p.manifest.Deferred) == 0 {
		return nil
	}
	if err := p.target.TryConfigure(ctx, p.output.Name, p.manifest.Deferred); errors.Is(err, kafka.ErrDenied) {
		return err
	}
	return ctx.Err()
}

// checkEmpty finds a topic that has survived, or that another job has restored.
// Whoever names a single topic is taken to mean it, and is only warned.
func (p *preparation) checkEmpty(ctx context.Context) error {
	offsets, err := p.target.Offsets(ctx, p.output.Topic)
	if err != nil || !slices.ContainsFunc(offsets, func(r record.Range) bool { return !r.Empty() }) {
		return err
	}
	message := "topic " + p.output.Name + " holds records already; the restored ones would follow them, and may repeat them"
	if !p.inFleet() {
		p.warnf("%s", message)
		return nil
	}
	p.find(Finding{
		Check:    checkTargetNotEmpty,
		Message:  message,
		Hint:     "leave it out with --exclude, or delete it; to resume an earlier restore, give the same range and --name",
		Override: "appends to it",
	})
	return nil
}

// compareSettings is for a topic that is there before its restore starts. A producer
// may have created it, or a run that ended before it had stored the job.
func (p *preparation) compareSettings(ctx context.Context) error {
	settings, err := p.source.Settings(ctx)
	if err != nil {
		return err
	}
	switch own, err := p.awaitsTimestampRules(ctx, settings); {
	case err != nil:
		return err
	case own:
		if err := p.deferTimestampRules(ctx, settings); err != nil {
			return err
		}
	}
	for _, key := range portable {
		if was, is := settings[key], p.output.settings.Effective[key]; was != "" && is != "" && was != is {
			p.warnf("topic %s exists with %s=%s, and stays so; the archived one had %s", p.output.Name, key, is, was)
		}
	}
	return nil
}
