package contract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/upcast"
)

// Withdrawn lists what consumers could rely on under c, and cannot under next, though no
// schema shows it.
func (c *Contract) Withdrawn(next *Contract) (losses []upcast.Conflict) {
	lose := func(field, format string, args ...any) {
		losses = append(losses, upcast.Conflict{Field: field, Message: fmt.Sprintf(format, args...), Tolerated: true})
	}
	rejects := func(r upcast.Rule) bool { return !strings.EqualFold(r.Severity, "warn") }
	for _, old := range c.Rules {
		if rejects(old) && !slices.ContainsFunc(next.Rules, func(r upcast.Rule) bool { return rejects(r) && (r.Name == old.Name || r.Check == old.Check) }) {
			lose("", "rule %s no longer rejects what fails it", old.Name)
		}
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(c.PII)), maps.Keys(next.PII))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		was, is := cmp.Or(c.PII[path], Keep), cmp.Or(next.PII[path], Keep)
		isNew := len(c.Schema.Fields) > 0 && !slices.ContainsFunc(c.Schema.Fields, func(f upcast.Field) bool { return f.Path == path })
		if was != is && (was != Keep || !isNew) {
			lose(path, "its mask changed from %s to %s, so consumers get other values", was, is)
		}
	}
	if len(c.Identity.Key) > 0 && len(next.Identity.Key) == 0 {
		lose("", "there is no identity any more, so duplicates are published")
	}
	return losses
}

// A demand is one of an ODCS file that is not enforced.
type demand struct{ summary, terms string }

// Incomparable lists what differs under next, and may promise either more or less.
func (c *Contract) Incomparable(next *Contract) (changes []string) {
	for _, old := range c.Rules {
		kept := slices.ContainsFunc(next.Rules, func(r upcast.Rule) bool { return r.Check == old.Check })
		if !kept && slices.ContainsFunc(next.Rules, func(r upcast.Rule) bool { return r.Name == old.Name }) {
			changes = append(changes, "rule "+old.Name+" has another check")
		}
	}
	for _, d := range slices.Concat(c.skipped, next.skipped) {
		if !slices.Contains(c.skipped, d) || !slices.Contains(next.skipped, d) {
			changes = append(changes, "a demand differs: "+d.summary)
		}
	}
	return changes
}
