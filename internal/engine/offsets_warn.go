package engine

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/units"
)

// warn says what no offset can mend.
func (c *crossing) warn(r *reader) {
	c.warnOfRange(r)
	if !c.state.Checkpoint.Done {
		r.warnf("the job has not finished, and the group gets the rest only if it does")
	}
	if n := c.state.Checkpoint.Counts.Rejected; n > 0 {
		r.warnf("the job has rejected %s, and %s has only those that are drained", units.Plural(n, "record"), r.To)
	}
	var unseen int64
	for p, s := range r.spots {
		if unseen += s.unseen; c.out.lost[p] && s.passed == 0 {
			r.warnf("partition %d of %s has lost its first records, which the group may not have read", p, r.To)
		}
	}
	if unseen > 0 && c.old.Full() {
		r.warnf("it may pass up to %s that %s has lost or never had; a larger --memory would tell", units.Plural(unseen, "record"), r.From)
	} else if unseen > 0 {
		r.warnf("it passes %s that %s has lost or never had", units.Plural(unseen, "record"), r.From)
	}
	if c.others > 0 && !c.SkipOthers && r.Again > 0 {
		r.warnf("%s has %s that the job did not write, and the group starts before them; --skip-others would not", r.To, units.Plural(c.others, "record"))
	}
	if r.rewinds() && !c.Rewind {
		r.warnf("the group is further on in %s already, and only --rewind takes it back", r.To)
	}
}

// warnOfRange compares what a group has read of the source with what the job has.
func (c *crossing) warnOfRange(r *reader) {
	m := c.state.Manifest
	var ahead, before, after int64
	for p, position := range r.positions {
		selected := m.Selection.Offsets[p]
		reached := c.state.Checkpoint.Positions[p]
		if reached >= selected.Until {
			reached = max(reached, m.Ends[p])
		}
		ahead += max(position-max(reached, selected.From), 0)
	}
	for p, selected := range m.Selection.Offsets {
		before += max(selected.From-r.positions[p], 0)
	}
	for i, live := range c.sourceOffsets {
		if p := int32(i); !c.isFollowed(p) {
			after += max(live.Until-max(live.From, r.positions[p], c.rangeEnd(p), c.state.Checkpoint.Positions[p]), 0)
		}
	}
	if before > 0 && !c.fromOldTopic() { // an old topic's account counts the very records
		r.warnf("the job's range begins %s after the group's position; %s has nothing of those", units.Plural(before, "offset"), r.To)
	}
	if after > 0 {
		r.warnf("%s has %s past the job's end that the group has not read; %s gets those only if the job runs with --follow", m.Source.Name, units.Plural(after, "offset"), r.To)
	}
	if ahead > 0 {
		r.warnf("the group has read %s of %s that the job has not; it will read them again if the job publishes them", units.Plural(ahead, "offset"), m.Source.Name)
	}
}

func (c *crossing) rangeEnd(partition int32) int64 {
	return max(c.state.Manifest.Ends[partition], c.state.Manifest.Selection.Offsets[partition].Until)
}

func (c *crossing) isFollowed(partition int32) bool {
	shards := c.state.Shards
	if len(shards) == 0 {
		return false
	}
	pulse := shards[int(partition)%len(shards)].Pulse
	return pulse.Following && isAlive(pulse)
}

// leavesOut reports whether the job, as it is running now, will never have read that record of its source.
func (c *crossing) leavesOut(at match.Origin) bool {
	if at.Offset < c.rangeEnd(at.Partition) {
		return !c.state.Manifest.Selection.Offsets[at.Partition].Contains(at.Offset)
	}
	return at.Offset >= c.state.Checkpoint.Positions[at.Partition] && !c.isFollowed(at.Partition)
}

func (m *Move) warnf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(m.Warnings, message) {
		m.Warnings = append(m.Warnings, message)
	}
}
