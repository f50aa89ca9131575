package archive

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/fault"
)

// A TopicsError holds, by topic, why [Archive.Run] or another call on many topics did not
// do all that it should have. Find it in the call's error with [errors.As].
type TopicsError map[string]error

func (e TopicsError) Error() string { return fmt.Sprint(errors.Join(e.sorted()...)) }

// Unwrap returns the errors in their topics' order. It leaves out refusals if a topic
// failed in another way, since the run as a whole is then worth repeating as it is.
func (e TopicsError) Unwrap() []error {
	refusal := func(err error) bool { return errors.Is(err, fault.ErrRefused) && !errors.Is(err, fault.ErrHistory) }
	if others := slices.DeleteFunc(e.sorted(), refusal); len(others) > 0 {
		return others
	}
	return e.sorted()
}

func (e TopicsError) sorted() []error {
	var errs []error
	for _, topic := range slices.Sorted(maps.Keys(e)) {
		errs = append(errs, e[topic])
	}
	return errs
}
