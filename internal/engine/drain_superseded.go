package engine

import (
	"context"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/upcast"
)

// A rebuild is a replay whose target still exists.
type rebuild struct {
	name string
	job.State
}

type sourceAndTarget struct{ source, target string }

// findRebuilds takes the jobs of the target cluster.
func (d *drain) findRebuilds(ctx context.Context, jobs []rebuild) {
	var targets []string
	for _, j := range jobs {
		targets = append(targets, j.Manifest.Target.Name)
	}
	slices.Sort(targets)
	live := d.target.Identify(ctx, slices.Compact(targets))
	d.rebuilds = map[sourceAndTarget][]rebuild{}
	for _, j := range jobs {
		if to, found := live[j.Manifest.Target.Name]; found && to.ID == j.Manifest.Target.ID {
			key := sourceAndTarget{j.Manifest.Source.Name, to.Name}
			d.rebuilds[key] = append(d.rebuilds[key], j)
		}
	}
}

// superseded holds back a reject whose record a later job takes to the same topic: that job
// publishes it, or has a reject of its own. One that filters may only be a companion of the first.
func (d *drain) superseded(l *letter) *upcast.Rejection {
	if l.Writer != dlq.Reprise || slices.Contains(d.options.Allow, checkSuperseded) {
		return nil
	}
	jobs := d.rebuilds[sourceAndTarget{l.Topic, l.way.destination}]
	rejecter, _ := l.view.Header(header.Job)
	stands := slices.ContainsFunc(jobs, func(j rebuild) bool { return j.name == string(rejecter) && !d.startedAfter(j.Manifest, l) })
	for _, j := range jobs {
		if d.startedAfter(j.Manifest, l) && j.covers(l) && (!stands || j.Checkpoint.Counts.Filtered == 0) {
			return because(reasonSuperseded, "job %s has replayed its record to %s since, and has published it or rejected it anew; --allow %s sends it all the same",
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

func (j rebuild) covers(l *letter) bool {
	sel := j.Manifest.Selection
	offsets, selected := sel.Offsets[l.Partition]
	offsets.Until = max(offsets.Until, j.Checkpoint.Positions[l.Partition]) // it may have followed its source
	return selected && offsets.Contains(l.Offset) && sel.Times.Contains(l.Timestamp) &&
		!slices.ContainsFunc(sel.Gaps, func(g source.Gap) bool { return g.Partition == l.Partition && g.Contains(l.Offset) })
}
