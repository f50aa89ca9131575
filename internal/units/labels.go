package units

import (
	"cmp"
	"maps"
	"slices"
)

// CompareNumbered orders texts so that those that are numbers go by value.
func CompareNumbered(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// VersionName returns a version's label as people write it.
func VersionName(label string) string {
	if label != "" && label[0] >= '0' && label[0] <= '9' {
		return "v" + label
	}
	return label
}

// CommonestFirst returns the names that are counted, from the highest count.
func CommonestFirst(counts map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}
