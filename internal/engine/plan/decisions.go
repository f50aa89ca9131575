package plan

import (
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

// Undecided starts a value that a draft only proposes. No expression, path or topic can
// start that way.
const Undecided = "TODO "

// openDecisions reports each value that is still marked, and takes the mark off so that
// what it proposes can be checked too.
func openDecisions(n *yamldoc.Node) (mistakes yamldoc.Mistakes) {
	if proposed, open := strings.CutPrefix(n.Text, Undecided); open {
		n.Text = proposed
		mistakes.Addf(n.Pos, "this decision is still open: take TODO away to accept %.80q, or write what is right", proposed)
	}
	for _, child := range n.Children {
		if child.Key != "tests" || n.Child("version") == nil && n.Child("from") == nil { // those hold data, which may say anything
			mistakes = append(mistakes, openDecisions(child)...)
		}
	}
	return mistakes
}
