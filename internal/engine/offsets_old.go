package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
)

// findReaders finds the groups that are asked for, and how far each has read the source.
func (c *crossing) findReaders(ctx context.Context) error {
	m := c.state.Manifest
	if c.fromOldTopic() {
		return c.findOnOldTopic(ctx)
	}
	if !c.Recorded {
		if cluster, err := c.liveSource(ctx); err != nil {
			return err
		} else if cluster != nil {
			return c.findOnSource(ctx, cluster)
		}
	}
	lake, err := c.sourceArchive()
	if err != nil {
		return err
	} else if lake == nil {
		return fault.WithHint(fault.Refusedf("positions are needed in the %s that had id %s", m.Source.Name, m.Source.ID),
			"pass --archive for those that it records, or --brokers for the cluster that has that topic")
	}
	return c.findRecorded(ctx, lake)
}

func (c *crossing) fromOldTopic() bool {
	return c.OldTopic != "" && c.OldTopic != c.state.Manifest.Source.Name
}

// liveSource returns nil unless the job's source is still there. A restored topic has only its name.
func (c *crossing) liveSource(ctx context.Context) (*kafka.Client, error) {
	m := c.state.Manifest
	cluster, err := c.sourceCluster()
	if cluster == nil {
		return nil, err
	}
	switch topic, err := cluster.Topic(ctx, m.Source.Name); {
	case errors.Is(err, kafka.ErrNoTopic):
		return nil, nil
	case err != nil || topic.ID != m.Source.ID:
		return nil, err
	case topic.Same(c.out.Topic):
		return nil, fault.Refusedf("it appends %s to itself, so its groups have nowhere to go", topic.Name)
	}
	return cluster, nil
}

func (c *crossing) findOnSource(ctx context.Context, cluster *kafka.Client) error {
	status, err := cluster.Status(ctx, c.state.Manifest.Source.Name)
	if err != nil {
		return err
	}
	c.sourceOffsets = status.Offsets
	return c.findCommitted(ctx, cluster, status.Topic.Name)
}

func (c *crossing) addReader(group, from string, old map[int32]int64) *reader {
	r := &reader{Move: &Move{Group: group, Job: c.name, From: from, To: c.out.Name, Old: old, Warnings: []string{}}, positions: old}
	c.readers = append(c.readers, r)
	return r
}

func (c *crossing) findCommitted(ctx context.Context, cluster *kafka.Client, topic string) error {
	states, err := cluster.GroupStates(ctx)
	if err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(states)) {
		if !c.chooses(group, false) {
			continue
		}
		committed, err := cluster.StableOffsets(ctx, group, topic)
		if err != nil {
			return err
		} else if committed == nil {
			continue
		}
		r := c.addReader(group, topic, committed)
		// A consumer that assigns itself partitions is no member, and shows only by its commits.
		c.unmoved = append(c.unmoved, func() error {
			now, err := cluster.StableOffsets(ctx, group, topic)
			if err == nil && !maps.Equal(now, r.Old) {
				return fault.WithHint(fault.Refusedf("group %s is live: it has just moved on in %s", group, topic), hintStopGroup)
			}
			return err
		})
	}
	return c.checkStopped(ctx, cluster)
}

const hintStopGroup = "stop its consumers, and run this again; one that was killed stays a member until its session times out"

// checkStopped also has the check made again before anything is committed.
func (c *crossing) checkStopped(ctx context.Context, cluster *kafka.Client) error {
	check := func() error {
		states, err := cluster.GroupStates(ctx)
		var live []string
		for _, r := range c.readers {
			if states[r.Group].Live() {
				live = append(live, r.Group)
			}
		}
		if live != nil {
			return fault.WithHint(fault.Refusedf("group %s is live: it has members", strings.Join(live, ", ")), hintStopGroup)
		}
		return err
	}
	c.unmoved = append(c.unmoved, check)
	return check()
}

func (c *crossing) findRecorded(ctx context.Context, lake *archive.Archive) error {
	m := c.state.Manifest
	tables, err := lake.Tables(ctx, m.Source.Name)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, func(t *archive.Table) bool { return t.Summary().TopicID != m.Source.ID })
	if m.Table >= len(tables) {
		return fault.Refusedf("the archive does not have the %s that the job read, which had id %s", m.Source.Name, m.Source.ID)
	}
	for _, group := range tables[m.Table].Groups() {
		if c.chooses(group.Name, group.Gone) {
			c.addReader(group.Name, m.Source.Name, group.Offsets).Recorded = &group.Seen
		}
	}
	return nil
}
