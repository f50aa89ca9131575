package app

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

// printFindings prints those that stand; the allowed ones were logged. Where many
// topics fail one check, the first few speak for the rest.
func printFindings(w io.Writer, findings []engine.Finding) {
	const inFull = 3
	var checks []string
	topics := map[string][]string{} // by check
	for _, f := range findings {
		if f.Allowed {
			continue
		}
		if topics[f.Check] == nil {
			checks = append(checks, f.Check)
		}
		if !slices.Contains(topics[f.Check], f.Topic) {
			topics[f.Check] = append(topics[f.Check], f.Topic)
		}
		if len(topics[f.Check]) <= inFull {
			printFinding(w, f)
		}
	}
	for _, check := range checks {
		if rest := topics[check][min(inFull, len(topics[check])):]; len(rest) > 0 {
			fmt.Fprintf(w, "[%s] and in %s, for which see --json: %s\n", check, units.Plural(int64(len(rest)), "more topic"), strings.Join(rest, ", "))
		}
	}
}

func printFinding(w io.Writer, f engine.Finding) {
	const mostLines = 50
	fmt.Fprintf(w, "[%s] ", f.Check)
	if !strings.Contains(f.Message, f.Topic) {
		fmt.Fprintf(w, "%s: ", f.Topic)
	}
	lines := strings.Split(f.Message, "\n")
	if len(lines) > mostLines {
		lines = append(lines[:mostLines], fmt.Sprintf("and %d more, which --json lists", len(lines)-mostLines))
	}
	for _, line := range lines {
		fmt.Fprintf(w, "%s\n    ", printable(line))
	}
	fmt.Fprintf(w, "fix: %s\n", printable(f.Hint))
	if f.Override != "" {
		fmt.Fprintf(w, "    or:  --allow %s %s\n", f.Check, f.Override)
	}
}
