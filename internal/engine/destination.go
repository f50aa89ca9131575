package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// A destination is a topic that the job writes to, as it is or as it will be created.
type destination struct {
	kafka.Topic
	settings kafka.Settings // empty if they cannot be read
	exists   bool
	create   *kafka.TopicSpec
}

func (p *preparation) destinations() []*destination {
	all := []*destination{p.output, p.rejects}
	if p.drain != nil {
		for _, l := range p.drain.sending() {
			if !slices.Contains(all, l.output) {
				all = append(all, l.output)
			}
		}
	}
	return slices.DeleteFunc(all, func(d *destination) bool { return d == nil || d.Name == "" })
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
	return d.settings.Effective[timestampType] == "LogAppendTime"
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
