package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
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
			return c.findCommitted(ctx, cluster, m.Source.Name)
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

func (c *crossing) addReader(group, from string, old map[int32]int64) *reader {
	r := &reader{Move: &Move{Group: group, Job: c.name, From: from, To: c.out.Name, Old: old, Warnings: []string{}}, positions: old, seen: -1}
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

// An account is what a group has read of an old topic, in the offsets of the source.
type account struct {
	*reader
	afterRead, firstUnread map[int32]int64
	strangers              int64 // unread, and not from the source
}

func (c *crossing) findOnOldTopic(ctx context.Context) error {
	topic, err := c.target.Topic(ctx, c.OldTopic)
	if errors.Is(err, kafka.ErrNoTopic) || topic.Same(c.out.Topic) {
		return fault.Refusedf("--old-topic must be another topic of the target's cluster, and %s is not", c.OldTopic)
	} else if err != nil {
		return err
	}
	if err := c.findCommitted(ctx, c.target, topic.Name); err != nil || c.readers == nil {
		return err
	}
	offsets, err := c.target.Offsets(ctx, topic)
	if err != nil {
		return err
	}
	var accounts []*account
	for _, r := range c.readers {
		accounts = append(accounts, &account{reader: r, afterRead: map[int32]int64{}, firstUnread: map[int32]int64{}})
	}
	strange, err := c.jobsOfNamesakes(ctx)
	if err != nil {
		return err
	}
	source, related, stranger := c.state.Manifest.Source.Name, false, ""
	each := func(visit func(*account, *record.Record, match.Origin)) error {
		return scan(ctx, c.target, c.options, topic.Name, offsets, func(r *record.Record) {
			from := placeIn(r, source)
			related = related || from != match.Nowhere
			if name, _ := r.Header(header.Job); from != match.Nowhere && strange[string(name)] {
				stranger = string(name)
			}
			for _, a := range accounts {
				visit(a, r, from)
			}
		})
	}
	if err := each((*account).add); err != nil {
		return err
	}
	if stranger != "" {
		return fault.WithHint(fault.Refusedf("job %s filled %s from another %s than this job read, so their offsets cannot be compared", stranger, topic.Name, source),
			"the source was recreated, restored or is on another cluster; set the group's offsets by time, with kafka-consumer-groups.sh --reset-offsets")
	}
	if !related {
		return fault.WithHint(fault.Refusedf("no record of %s says that it came from %s", topic.Name, source),
			"the old topic must have been written by a job of the same source, with provenance")
	}
	overlaps := false
	for _, a := range accounts {
		overlaps = a.settle(offsets, source) || overlaps
	}
	if !overlaps {
		return nil
	}
	return each((*account).countAgain)
}

// jobsOfNamesakes returns the jobs whose source has the name of this one's, and other offsets.
func (c *crossing) jobsOfNamesakes(ctx context.Context) (map[string]bool, error) {
	all, err := job.List(ctx, c.target, c.options.Log)
	own, names := c.state.Manifest, map[string]bool{}
	for name, listed := range all {
		if m := listed.Manifest; m != nil && m.Source.Name == own.Source.Name {
			names[name] = m.Source.ID != own.Source.ID
		}
	}
	return names, err
}

func (a *account) add(r *record.Record, from match.Origin) {
	switch read := r.Offset < a.Old[r.Partition]; {
	case from == match.Nowhere && !read:
		a.strangers++
	case from == match.Nowhere:
	case read:
		a.seen, a.afterRead[from.Partition] = max(a.seen, 0)+1, max(a.afterRead[from.Partition], from.Offset+1)
	default:
		if first, met := a.firstUnread[from.Partition]; !met || from.Offset < first {
			a.firstUnread[from.Partition] = from.Offset
		}
	}
}

// settle puts the group before all that it has not read. It reports whether it has read anything after that.
func (a *account) settle(old []record.Range, source string) (overlaps bool) {
	a.positions = maps.Clone(a.afterRead)
	for p, first := range a.firstUnread {
		a.positions[p] = min(a.positions[p], first)
	}
	for p, offsets := range old {
		if a.Old[int32(p)] < offsets.From {
			a.warnf("partition %d of %s has lost records that the group had not read, so nothing is taken as read", p, a.From)
			clear(a.positions)
			break
		}
	}
	if a.strangers > 0 {
		a.warnf("%s has %s that the group has not read and that did not come from %s; %s does not have them", a.From, units.Plural(a.strangers, "record"), source, a.To)
	}
	for p, after := range a.afterRead {
		overlaps = overlaps || after > a.positions[p]
	}
	return overlaps
}

func (a *account) countAgain(r *record.Record, from match.Origin) {
	if from != match.Nowhere && r.Offset < a.Old[r.Partition] && from.Offset >= a.positions[from.Partition] {
		a.Again, a.seen = a.Again+1, a.seen-1
	}
}
