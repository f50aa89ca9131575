package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// reportRun prints what a run did, and returns the error that the command ends with.
func (in *invocation) reportRun(ctx context.Context, reports []archive.RunReport, err error) error {
	failed, _ := errors.AsType[archive.TopicsError](err)
	if errors.Is(failed, fault.ErrHistory) {
		err = failed // no later run reports a gap, so an interrupt must not hide it
	}
	return topicsResult[archive.RunReport]{Topics: reports}.report(ctx, in, err, func() {
		in.printRun(reports, failed, exitCode(ctx, err) == exitInterrupted)
	})
}

// maxIdleLines is how many topics without news are worth a line each.
const maxIdleLines = 5

func (in *invocation) printRun(reports []archive.RunReport, failed archive.TopicsError, interrupted bool) {
	var idle []archive.RunReport
	for _, r := range reports {
		switch {
		case r.Records > 0:
			fmt.Fprintf(in.stdout, "%s: archived %s (%s in %s) to %s\n",
				r.Topic, units.Plural(r.Records, "record"), units.Bytes(r.Bytes), units.Plural(r.Files, "file"), r.Location)
		case failed[r.Topic] == nil && !interrupted:
			idle = append(idle, r)
		}
	}
	switch {
	case len(idle) > maxIdleLines:
		fmt.Fprintf(in.stdout, "no new records in %s\n", units.Plural(int64(len(idle)), "topic"))
	case len(reports)+len(failed) == 0:
		fmt.Fprintln(in.stdout, "no topic fell to this run")
	default:
		for _, r := range idle {
			fmt.Fprintf(in.stdout, "%s: no new records for %s\n", r.Topic, r.Location)
		}
	}
}
