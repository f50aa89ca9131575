// Package spell suggests the name that a user probably meant.
package spell

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"
)

// Closest returns the candidate most like word, if any is near enough to be a
// slip of the hand.
func Closest(word string, candidates []string) (string, bool) {
	const threshold = 0.8
	best, score := "", threshold
	for _, c := range candidates {
		if s := smetrics.JaroWinkler(strings.ToLower(word), strings.ToLower(c), 0.7, 4); s > score {
			best, score = c, s
		}
	}
	return best, best != ""
}

// Suggest returns the tail of a message about an unknown word: a "did you mean",
// or failing that, the list of candidates.
func Suggest(word string, candidates []string) string {
	if c, ok := Closest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", c)
	}
	return "use one of " + strings.Join(candidates, ", ")
}

// Slip reports whether two words differ by one letter at most: added, left out or changed.
func Slip(a, b string) bool { return smetrics.WagnerFischer(a, b, 1, 1, 1) <= 1 }
