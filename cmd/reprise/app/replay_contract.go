package app

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine"
)

// printContracts prints what contracts say besides their rules.
func printContracts(w io.Writer, contracts []engine.Terms) {
	for _, c := range contracts {
		var lines, masks []string
		if c.SLA.FreshnessSeconds > 0 {
			lines = append(lines, fmt.Sprintf("promised    fresh within %vs", c.SLA.FreshnessSeconds))
		}
		if c.SLA.Availability > 0 {
			lines = append(lines, fmt.Sprintf("promised    available %v%% of the time", c.SLA.Availability))
		}
		for _, path := range slices.Sorted(maps.Keys(c.PII)) {
			masks = append(masks, path+": "+c.PII[path])
		}
		if masks != nil {
			lines = append(lines, "pii         "+strings.Join(masks, ", "))
		}
		for _, promise := range c.Unjudged {
			lines = append(lines, "not judged  "+promise)
		}
		if lines == nil {
			continue
		}
		title := cmp.Or(c.Name, "with no name")
		if c.Owner != "" {
			title += ", owned by " + c.Owner
		}
		fmt.Fprintf(w, "\nContract %s:\n", printable(title))
		for _, line := range lines {
			fmt.Fprintf(w, "  %s\n", printable(line))
		}
	}
}
