package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

type archiveRunResult struct {
	ending
	Topics   []archive.RunReport `json:"topics"`
	Failures []topicFailure      `json:"failures"`
}

type topicFailure struct {
	Topic string `json:"topic"`
	ending
}

// reportRun prints what a run did, and returns the error that the command ends with.
func (in *invocation) reportRun(ctx context.Context, reports []archive.RunReport, err error) error {
	failed, _ := errors.AsType[archive.TopicsError](err)
	if err != nil && len(reports)+len(failed) == 0 {
		return err
	}
	if errors.Is(failed, fault.ErrHistory) {
		err = failed // no later run reports a gap, so an interrupt must not hide it
	}
	result := archiveRunResult{ending: endingOf(ctx, err), Topics: reports, Failures: []topicFailure{}}
	for _, topic := range slices.Sorted(maps.Keys(failed)) {
		result.Failures = append(result.Failures, topicFailure{Topic: topic, ending: endingOf(ctx, failed[topic])})
	}
	var printErr error
	if in.json {
		printErr = printJSON(in, result)
	} else {
		in.printRun(result, failed)
	}
	if len(failed) > 1 {
		for _, f := range result.Failures {
			in.complain(f.ending)
		}
		err = fault.WithHint(toldError{cause: err, summary: fmt.Sprintf("%d topics need attention", len(failed))}, "")
	}
	return errors.Join(err, printErr)
}

// A toldError sums up errors that have each been printed with their own hint.
type toldError struct {
	cause   error
	summary string
}

func (e toldError) Error() string { return e.summary }
func (e toldError) Unwrap() error { return e.cause }

// maxIdleLines is how many topics without news are worth a line each.
const maxIdleLines = 5

func (in *invocation) printRun(result archiveRunResult, failed archive.TopicsError) {
	var idle []archive.RunReport
	for _, r := range result.Topics {
		switch {
		case r.Records > 0:
			fmt.Fprintf(in.stdout, "%s: archived %s (%s in %s) to %s\n",
				r.Topic, units.Plural(r.Records, "record"), units.Bytes(r.Bytes), units.Plural(r.Files, "file"), r.Location)
		case failed[r.Topic] == nil && result.State != "interrupted":
			idle = append(idle, r)
		}
	}
	switch {
	case len(idle) > maxIdleLines:
		fmt.Fprintf(in.stdout, "no new records in %s\n", units.Plural(int64(len(idle)), "topic"))
	case len(result.Topics)+len(failed) == 0:
		fmt.Fprintln(in.stdout, "no topic fell to this run")
	default:
		for _, r := range idle {
			fmt.Fprintf(in.stdout, "%s: no new records for %s\n", r.Topic, r.Location)
		}
	}
}
