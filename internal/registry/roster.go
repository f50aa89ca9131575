package registry

import (
	"slices"

	"github.com/reprise-stream/reprise/internal/framing"
)

// reach is how far from a listed id another is still plausible.
const reach = 1000

// A Roster holds the ids that a registry lists. Access control, or a cap on lists, can hide
// some without a sign; but a registry counts its ids up, so those lie near the others.
type Roster struct {
	numbers []int64 // sorted
}

func newRoster(listed []int64) *Roster {
	const beforeTheFirst = 0
	return &Roster{numbers: slices.Compact(slices.Sorted(slices.Values(append(listed, beforeTheFirst))))}
}

// RulesOut reports whether id is too far from all listed ids to be worth asking about.
// A nil Roster rules out nothing.
func (r *Roster) RulesOut(id framing.ID) bool {
	n, numbered := id.Number()
	if r == nil || !numbered {
		return false
	}
	i, _ := slices.BinarySearch(r.numbers, n-reach)
	return i == len(r.numbers) || r.numbers[i] > n+reach
}
