package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
)

// A topicsResult is the JSON of a command in which each topic may fail by itself.
type topicsResult[R any] struct {
	ending
	DryRun   *bool          `json:"dry_run,omitempty"`
	Topics   []R            `json:"topics"`
	Failures []topicFailure `json:"failures"`
}

type topicFailure struct {
	Topic string `json:"topic"`
	ending
}

// report prints the topics, as JSON or else with text, and returns the error that the
// command ends with.
func (r topicsResult[R]) report(ctx context.Context, in *invocation, err error, text func()) error {
	in.console.endProgress()
	failed, _ := errors.AsType[archive.TopicsError](err)
	if err != nil && len(r.Topics)+len(failed) == 0 {
		return err
	}
	r.ending, r.Failures = endingOf(ctx, err), []topicFailure{}
	for _, topic := range slices.Sorted(maps.Keys(failed)) {
		r.Failures = append(r.Failures, topicFailure{Topic: topic, ending: endingOf(ctx, failed[topic])})
	}
	var printErr error
	if in.json {
		printErr = printJSON(in, r)
	} else {
		text()
	}
	if len(failed) > 1 {
		for _, f := range r.Failures {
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
