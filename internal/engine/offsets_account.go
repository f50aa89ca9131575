package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// An account is what a group has read of an old topic, in the offsets of the source.
type account struct {
	*reader
	job                    *crossing
	afterRead, firstUnread map[int32]int64
	// Of the unread records: those that are not from the source, and those that the job leaves out.
	strangers, outside int64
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
		accounts = append(accounts, &account{reader: r, job: c, afterRead: map[int32]int64{}, firstUnread: map[int32]int64{}})
	}
	strange, err := c.jobsOfNamesakes(ctx)
	if err != nil {
		return err
	}
	c.old = match.NewSet(c.options.Memory / 4)
	source, related, stranger := c.state.Manifest.Source.Name, false, ""
	each := func(visit func(*account, *record.Record, match.Origin)) error {
		return scan(ctx, c.target, c.options, topic.Name, offsets, func(r *record.Record) {
			from := placeIn(r, source)
			if name, _ := r.Header(header.Job); from != match.Nowhere {
				c.old.Add(from)
				if related = true; strange[string(name)] {
					stranger = string(name)
				}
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
		overlaps = a.settle(offsets) || overlaps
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
		a.afterRead[from.Partition] = max(a.afterRead[from.Partition], from.Offset+1)
	default:
		if a.job.leavesOut(from) {
			a.outside++
		}
		if first, met := a.firstUnread[from.Partition]; !met || from.Offset < first {
			a.firstUnread[from.Partition] = from.Offset
		}
	}
}

// settle puts the group before all that it has not read. It reports whether it has read anything after that.
func (a *account) settle(old []record.Range) (overlaps bool) {
	source := a.job.state.Manifest.Source.Name
	a.positions = maps.Clone(a.afterRead)
	for p, first := range a.firstUnread {
		a.positions[p] = min(a.positions[p], first)
	}
	a.allowForLoss(old)
	if a.outside > 0 {
		a.warnf("%s has %s that the group has not read, from outside the job's range; %s has nothing of those", a.From, units.Plural(a.outside, "record"), a.To)
	}
	if a.strangers > 0 {
		a.warnf("%s has %s that the group has not read and that did not come from %s; %s does not have them", a.From, units.Plural(a.strangers, "record"), source, a.To)
	}
	for p, after := range a.afterRead {
		overlaps = overlaps || after > a.positions[p]
	}
	return overlaps
}

// allowForLoss is for an old topic that has lost its first records, and their origins with them.
func (a *account) allowForLoss(old []record.Range) {
	for p, offsets := range old {
		if a.Old[int32(p)] < offsets.From {
			a.warnf("partition %d of %s has lost records that the group had not read, so nothing is taken as read", p, a.From)
			clear(a.positions)
			return
		}
	}
	m, lost := a.job.state.Manifest, slices.ContainsFunc(old, func(offsets record.Range) bool { return offsets.From > 0 })
	for _, p := range m.Selection.Partitions() {
		if _, known := a.afterRead[p]; lost && !known {
			a.warnf("%s has lost whatever the group has read of partition %d of %s, so it reads all of that partition, uncounted", a.From, p, m.Source.Name)
		}
	}
}

func (a *account) countAgain(r *record.Record, from match.Origin) {
	if from != match.Nowhere && r.Offset < a.Old[r.Partition] && from.Offset >= a.positions[from.Partition] {
		a.Again++
	}
}
