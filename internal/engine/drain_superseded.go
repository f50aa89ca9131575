package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/upcast"
)

// replayed is a replay that has started on the target cluster.
type replayed struct {
	name string
	job.State
}

type sourceAndTarget struct{ source, target string }

// findRebuilds picks the replays whose targets are not known to have been recreated.
func (d *drain) findRebuilds(ctx context.Context) {
	targets := map[string]bool{}
	for _, j := range d.replays {
		targets[j.Manifest.Target.Name] = true
	}
	live := d.target.Identify(ctx, slices.Collect(maps.Keys(targets)))
	d.rebuilds = map[sourceAndTarget][]replayed{}
	for _, name := range slices.Sorted(maps.Keys(d.replays)) {
		j := d.replays[name]
		if to, found := live[j.Manifest.Target.Name]; !found || to.ID == j.Manifest.Target.ID {
			key := sourceAndTarget{j.Manifest.Source.Name, j.Manifest.Target.Name}
			d.rebuilds[key] = append(d.rebuilds[key], j)
		}
	}
}

// superseded holds back a reject whose record a later job may take to the same topic: that job
// publishes it, or has a reject of its own.
func (d *drain) superseded(l *letter) *upcast.Rejection {
	if l.Writer != dlq.Reprise || slices.Contains(d.options.Allow, checkSuperseded) {
		return nil
	}
	name, _ := l.view.Header(header.Job)
	first := d.replays[string(name)].Manifest // nil if it was reset since
	if first != nil && d.startedAfter(first, l) {
		first = nil
	}
	for _, j := range d.rebuilds[sourceAndTarget{l.Topic, l.way.destination}] {
		m := j.Manifest
		companion := first != nil && first.Target.Same(m.Target) && j.Checkpoint.Counts.Filtered > 0
		otherOffsets := first == nil || !first.Source.Same(m.Source)
		if d.startedAfter(m, l) && !companion && j.spansTime(l) && (otherOffsets || j.spansOffset(l)) {
			return because(reasonSuperseded, "job %s started later, and may publish the same record to %s or reject it anew; --allow %s sends it all the same",
				j.name, l.way.destination, checkSuperseded)
		}
	}
	return nil
}

// startedAfter goes by offsets where it can, since clocks differ.
func (d *drain) startedAfter(m *job.Manifest, l *letter) bool {
	if marks := m.Marks[l.at.Topic]; m.Rejects.ID == d.source.Topic.ID && int(l.at.Partition) < len(marks) {
		return l.at.Offset < marks[l.at.Partition]
	}
	return m.Started.UnixMilli() > l.written
}

// spansTime reports whether the job's records may have a letter's timestamp among theirs.
func (j replayed) spansTime(l *letter) bool {
	census, followed := &j.Manifest.Census, j.Checkpoint.Counts.Read > j.Manifest.Census.Records
	return j.Manifest.Selection.Times.Contains(l.Timestamp) &&
		(l.Timestamp < 0 || followed || (census.Oldest <= l.Timestamp && l.Timestamp <= census.Newest))
}

func (j replayed) spansOffset(l *letter) bool {
	sel := j.Manifest.Selection
	offsets, selected := sel.Offsets[l.Partition]
	offsets.Until = max(offsets.Until, j.Checkpoint.Positions[l.Partition]) // it may have followed its source
	return selected && offsets.Contains(l.Offset) && !sel.Skips(l.Partition, l.Offset)
}
