// Package fault sorts errors into the kinds that decide an exit code, and lets
// an error say what to do next.
package fault

import (
	"errors"
	"fmt"
)

// The kinds, for errors.Is. An error of neither kind is a plain failure.
var (
	// ErrRefused marks bad usage, a bad plan, or a refusal before any write.
	ErrRefused = errors.New("refused")
	// ErrHistory marks a damaged archive, or records that no source still has.
	ErrHistory = errors.New("history is damaged or missing")
)

// Refusedf formats an error of kind ErrRefused.
func Refusedf(format string, args ...any) error {
	return &kinded{error: fmt.Errorf(format, args...), kind: ErrRefused}
}

// Historyf formats an error of kind ErrHistory.
func Historyf(format string, args ...any) error {
	return &kinded{error: fmt.Errorf(format, args...), kind: ErrHistory}
}

type kinded struct {
	error
	kind error
}

func (e *kinded) Unwrap() []error { return []error{e.error, e.kind} }

// WithHint attaches the user's next step to err. A nil err stays nil.
func WithHint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return &hinted{error: err, hint: fmt.Sprintf(format, args...)}
}

// Hint returns the outermost hint attached to err, or "".
func Hint(err error) string {
	if h, ok := errors.AsType[*hinted](err); ok {
		return h.hint
	}
	return ""
}

type hinted struct {
	error
	hint string
}

func (e *hinted) Unwrap() error { return e.error }
