package delta

import "github.com/reprise-stream/reprise/internal/fault"

// A DamageError says what is wrong with an object.
type DamageError struct {
	URL   string
	Cause error
}

func (e *DamageError) Error() string { return e.URL + " is damaged: " + e.Cause.Error() }

func (e *DamageError) Unwrap() []error { return []error{e.Cause, fault.ErrHistory} }

// Damaged returns the error for an object that is not as it was written.
func Damaged(url string, cause error) error {
	return fault.WithHint(&DamageError{URL: url, Cause: cause}, "restore it from a backup, a replica or an earlier version of the object")
}
