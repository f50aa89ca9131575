package registry

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
)

// checkOptions refuses a URL's query unless it has only those keys, once each, with
// one of their values. A key with no values listed takes any. Nothing else of the
// query is repeated, since it may hold a secret.
func checkOptions(query url.Values, allowed map[string][]string) error {
	for _, key := range slices.Sorted(maps.Keys(query)) {
		values, known := allowed[key]
		switch given := query[key]; {
		case !known:
			return fault.WithHint(fault.Refusedf("the schema registry's URL has an unknown option"),
				"it takes %s; see docs/registries.md", strings.Join(slices.Sorted(maps.Keys(allowed)), ", "))
		case len(given) > 1:
			return fault.Refusedf("the schema registry's URL has the option %s twice", key)
		case values != nil && !slices.Contains(values, given[0]):
			return fault.Refusedf("%s in the schema registry's URL must be one of %s", key, strings.Join(values, ", "))
		}
	}
	return nil
}
