package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
)

const (
	exitDone        = 0
	exitFailed      = 1
	exitRefused     = 2
	exitRejects     = 3
	exitHistory     = 4
	exitInterrupted = 130
)

// errRejects ends a command that did all it was asked to, and has said so.
var errRejects = errors.New("some records were rejected")

func exitCode(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errRejects):
		return exitRejects
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return exitInterrupted
	case errors.Is(err, fault.ErrHistory):
		return exitHistory
	case errors.Is(err, fault.ErrRefused):
		return exitRefused
	default:
		return exitFailed
	}
}

// An ending is how a command ended, as its JSON says it.
type ending struct {
	State string `json:"state"`
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

func endingOf(ctx context.Context, err error) ending {
	switch exitCode(ctx, err) {
	case exitDone, exitRejects:
		return ending{State: "done"}
	case exitInterrupted:
		return ending{State: "interrupted", Error: "interrupted", Hint: "run the same command again to resume"}
	case exitRefused:
		return ending{State: "refused", Error: err.Error(), Hint: fault.Hint(err)}
	default:
		return ending{State: "failed", Error: err.Error(), Hint: fault.Hint(err)}
	}
}

// exit reports a command's error, and returns its code.
func (in *invocation) exit(ctx context.Context, err error) int {
	end := endingOf(ctx, err)
	in.complain(end)
	if end.Error != "" && in.json && !in.answered {
		_ = printJSON(in, end) // the exit code is already a failure's
	}
	return exitCode(ctx, err)
}

func (in *invocation) complain(end ending) {
	if log := in.console.json; log != nil && end.Error != "" {
		log.Error(end.Error, "state", end.State, "hint", end.Hint)
		return
	}
	for line := range strings.Lines(end.Error) {
		fmt.Fprintln(in.console.out, "reprise:", printable(strings.TrimSuffix(line, "\n")))
	}
	if end.Hint != "" {
		fmt.Fprintln(in.console.out, "hint:", printable(end.Hint))
	}
}

func printJSON[T any](in *invocation, document T) error {
	in.answered = true
	enc := json.NewEncoder(in.stdout)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(document)
}
