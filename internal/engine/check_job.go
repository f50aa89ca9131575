package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

const hintNewName = "to start from the beginning, give the job a new name (--name)"

// checkJob compares the plan and its topics with the job's first start. It
// reports false if the plan describes another job altogether.
func (p *preparation) checkJob() bool {
	if !p.resuming() {
		return true
	}
	was := p.earlier.Manifest
	started := fmt.Sprintf("job %s was started on %s", p.plan.Name, was.Started.Format(time.RFC3339))
	switch {
	case was.Scope != p.plan.Scope():
		p.find(Finding{
			Check:   checkPlanChanged,
			Message: fmt.Sprintf("%s with another source, range, sample or target (it replays %s to %s)", started, was.Source.Name, was.Target.Name),
			Hint:    "this is a different job: give it a name of its own (--name)",
		})
		return false
	case was.Fingerprint != p.plan.Fingerprint():
		p.find(Finding{
			Check:    checkPlanChanged,
			Message:  started + " with a different plan or contract",
			Hint:     "restore the plan; or, " + hintNewName + " and a new target, since it would publish again what this one has",
			Override: "goes on from the checkpoint; what was published stays as it is",
		})
	}
	p.checkRecreated(p.output, was.Target)
	if p.rejects != nil && p.rejects.Name == was.Rejects.Name {
		p.checkRecreated(p.rejects, was.Rejects)
	}
	if p.options.DryRun {
		p.warnf("%s and has read %d of its %d records; this dry run covers them all", started, p.earlier.Checkpoint.Counts.Read, was.Census.Records)
	}
	return true
}

// warnOfOtherJobs says which have already published some of a new job's range to its target.
// It is a courtesy, and does without a list that it cannot have.
func (p *preparation) warnOfOtherJobs(ctx context.Context) {
	if p.resuming() {
		return
	}
	if written, _ := p.wasWritten(ctx, p.output); !written {
		return
	}
	jobs, _ := job.List(ctx, p.target, p.log)
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		other := jobs[name]
		if m := other.Manifest; m != nil && name != p.plan.Name && !job.IsDrain(name) && other.Checkpoint.Counts.Published > 0 &&
			m.Source.Same(p.manifest.Source) && m.Target.Same(p.output.frozen()) && hasRead(other.State, p.manifest.Selection) {
			p.warnf("job %s has already published %s of %s to %s, from a range that overlaps this one; what both jobs take will be there twice",
				name, units.Plural(other.Checkpoint.Counts.Published, "record"), m.Source.Name, m.Target.Name)
		}
	}
}

// wasWritten reports whether a destination has ever had a record.
func (p *preparation) wasWritten(ctx context.Context, d *destination) (bool, error) {
	if !d.exists {
		return false, nil
	}
	ends, err := p.target.Ends(ctx, d.Topic)
	return slices.ContainsFunc(ends, func(end int64) bool { return end > 0 }), err
}

// hasRead reports whether a job has been through some of a selection.
func hasRead(j job.State, sel source.Selection) bool {
	own := j.Manifest.Selection
	return !own.Times.Intersect(sel.Times).Empty() && slices.ContainsFunc(own.Partitions(), func(p int32) bool {
		read := record.Range{From: own.Offsets[p].From, Until: j.Checkpoint.Positions[p]}
		return !read.Intersect(sel.Offsets[p]).Empty()
	})
}

func (p *preparation) checkRecreated(d *destination, was job.Topic) {
	if d.exists && d.ID == was.ID {
		return
	}
	p.find(Finding{
		Check:    checkTargetRecreated,
		Message:  fmt.Sprintf("topic %s was deleted after job %s started, and what the job had written there went with it", d.Name, p.plan.Name),
		Hint:     hintNewName,
		Override: "goes on from the checkpoint, without the records before it",
	})
}
