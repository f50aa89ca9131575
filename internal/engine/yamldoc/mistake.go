package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/spell"
)

// A Pos is where a value came from: a place in a file, or a flag.
type Pos struct {
	Origin       string
	Line, Column int // zero for a flag, or a file as a whole
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.Origin
	}
	return fmt.Sprintf("%s:%d:%d", p.Origin, p.Line, p.Column)
}

// A Mistake is something wrong at a position.
type Mistake struct {
	Pos     Pos
	Message string
}

func (m Mistake) String() string { return m.Pos.String() + ": " + m.Message }

// Mistakes is an error of one line per mistake.
type Mistakes []Mistake //nolint:errname // it is first of all a list

// Addf records a mistake.
func (ms *Mistakes) Addf(pos Pos, format string, args ...any) {
	*ms = append(*ms, Mistake{Pos: pos, Message: fmt.Sprintf(format, args...)})
}

// CheckKeys records each key of a mapping that is not among those known.
func (ms *Mistakes) CheckKeys(n *Node, known []string) {
	for _, entry := range n.Children {
		if !slices.Contains(known, entry.Key) {
			ms.Addf(entry.Pos, "unknown key %q; %s", entry.Key, spell.Suggest(entry.Key, known))
		}
	}
}

// At reports whether a mistake stands at pos.
func (ms Mistakes) At(pos Pos) bool {
	return slices.ContainsFunc(ms, func(m Mistake) bool { return m.Pos == pos })
}

// Then adds the mistakes of a later stage, but none where one of ms stands: the value
// there is not the author's.
func (ms Mistakes) Then(later Mistakes) Mistakes {
	return append(ms, slices.DeleteFunc(later, func(m Mistake) bool { return ms.At(m.Pos) })...)
}

// Err returns the mistakes in file order, or nil if there are none.
func (ms Mistakes) Err() error {
	if len(ms) == 0 {
		return nil
	}
	slices.SortStableFunc(ms, func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.Pos.Origin, b.Pos.Origin), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
	})
	return slices.Compact(ms)
}

func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = m.String()
	}
	return strings.Join(lines, "\n")
}
