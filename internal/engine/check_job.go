package engine

import (
	"fmt"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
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
			Hint:     "restore the plan; or, " + hintNewName,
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
