package replay

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/replay/internal/job"
)

// A destination is a topic that the job writes to, as it is or as it will be created.
type destination struct {
	kafka.Topic
	settings kafka.Settings // empty if they cannot be read
	exists   bool
	create   *kafka.TopicSpec
}

func (p *preparation) destinations() []*destination {
	if p.rejects == nil {
		return []*destination{p.output}
	}
	return []*destination{p.output, p.rejects}
}

func (p *preparation) findDestinations(ctx context.Context) (err error) {
	if p.output, err = p.describe(ctx, p.plan.Target.Topic); err == nil && p.plan.Rejects.Topic != "" {
		p.rejects, err = p.describe(ctx, p.plan.Rejects.Topic)
	}
	return err
}

func (p *preparation) describe(ctx context.Context, name string) (*destination, error) {
	topic, err := p.target.Topic(ctx, name)
	if errors.Is(err, kafka.ErrNoTopic) {
		return &destination{Topic: kafka.Topic{Name: name}}, nil
	} else if err != nil {
		return nil, err
	}
	settings, err := p.target.Settings(ctx, name)
	if errors.Is(err, kafka.ErrDenied) {
		p.warnf("%v; its settings were not checked", err)
	} else if err != nil {
		return nil, err
	}
	return &destination{Topic: topic, settings: settings, exists: true}, nil
}

// portable lists the settings that say what a topic is. The others, such as
// min.insync.replicas, belong to the cluster that it stood on.
var portable = []string{
	"cleanup.policy", "compression.type", "delete.retention.ms", "max.compaction.lag.ms", "max.message.bytes",
	"message.timestamp.after.max.ms", "message.timestamp.before.max.ms", "message.timestamp.type",
	"min.cleanable.dirty.ratio", "min.compaction.lag.ms", "retention.bytes", "retention.ms", "segment.bytes", "segment.ms",
}

// planCreation works out how a missing destination would be created.
func (p *preparation) planCreation(ctx context.Context, d *destination) error {
	overrides, err := p.source.Settings(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(overrides, func(key, _ string) bool { return !slices.Contains(portable, key) })
	if d == p.rejects { // it must take any source record, with headers added, and keep each
		const headroom = 64 << 10
		size, _ := kafka.Settings{Effective: overrides}.Int("max.message.bytes")
		size = min(max(size, kafka.DefaultMaxMessageBytes)+headroom, math.MaxInt32)
		overrides = map[string]string{"cleanup.policy": "delete", "max.message.bytes": strconv.FormatInt(size, 10)}
	}
	d.Partitions = p.manifest.Source.Partitions
	d.create = &kafka.TopicSpec{Name: d.Name, Partitions: d.Partitions, Overrides: overrides}
	d.settings, err = p.target.Preview(ctx, *d.create)
	return err
}

// is reports whether d is the very topic t.
func (d *destination) is(t kafka.Topic) bool { return d.exists && d.Cluster == t.Cluster && d.Same(t) }

// maxBytes is the largest batch that d is sure to take.
func (d *destination) maxBytes() int {
	n, ok := d.settings.Int("max.message.bytes")
	if !ok {
		n = kafka.DefaultMaxMessageBytes
	}
	// The broker checks the size after it has compressed a batch, and data that is
	// random or encrypted grows a little.
	if !slices.Contains([]string{"", "producer", "uncompressed"}, d.settings.Effective["compression.type"]) {
		n -= n/128 + 128
	}
	return int(n)
}

// retention returns how old a record's own timestamp can be before d deletes it.
func (d *destination) retention(now int64) (ms int64, limited bool) {
	ms, ok := d.settings.Int("retention.ms")
	return ms, ok && ms >= 0 && ms <= now && d.settings.Policy("delete") && !d.stampsOnAppend()
}

func (d *destination) stampsOnAppend() bool {
	return d.settings.Effective["message.timestamp.type"] == "LogAppendTime"
}

// timestampBounds returns the oldest and newest timestamps that can be written at now.
func (d *destination) timestampBounds(now int64) (oldest, newest int64) {
	bound := func(key string) int64 {
		limit := kafka.MaxTimestamp
		for _, key := range []string{key, "message.timestamp.difference.max.ms"} { // the name before Kafka 3.6
			if ms, ok := d.settings.Int(key); ok && !d.stampsOnAppend() {
				limit = min(limit, ms)
			}
		}
		return limit
	}
	return now - bound("message.timestamp.before.max.ms"), min(now+bound("message.timestamp.after.max.ms"), kafka.MaxTimestamp)
}

func (d *destination) frozen() job.Topic {
	if d == nil {
		return job.Topic{}
	}
	return job.Topic{Name: d.Name, ID: d.ID, Partitions: d.Partitions}
}
