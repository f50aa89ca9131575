package archiver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// The names by which users give Overrides.
const (
	AllowTruncated  = "log-truncated"
	AllowChangedIDs = "ids-changed"
)

// Overrides let a run get past what stops a topic until someone has looked at it.
// Where there is nothing to get past they change nothing, and they destroy nothing,
// so a standing command may carry them.
type Overrides struct {
	Truncated  bool // start the topic's next table
	ChangedIDs bool // take the registry's word for what an id means from now on
}

// override says how to give the one of that name.
func (j *job) override(name string) string {
	return fmt.Sprintf("run, with your usual connection flags: reprise archive run --archive %s --topic %s --allow %s",
		j.Layout.Store.URL(""), j.name, name)
}

// startOver goes on in the table after the truncated one. Runs that race to do so
// all come to the same table.
func (j *job) startOver(ctx context.Context) error {
	previous, after := j.report.Location, j.number
	j.life = life{topic: j.topic}
	j.done, j.total = 0, 0
	if err := j.open(ctx, after); err != nil {
		return j.failed(err)
	}
	j.report = Report{Topic: j.name, Location: j.report.Location, Previous: previous, Gaps: j.report.Gaps, ChangedIDs: j.report.ChangedIDs}
	j.Log.WarnContext(ctx, "the topic's log was truncated, so it starts a new table with all that Kafka still has; "+
		"to replay older records, or those that were cut off, give the previous table as --archive",
		"topic", j.name, "table", j.report.Location, "previous", previous)
	return j.copy(ctx)
}

func (j *job) changedID(err error) error {
	stake := "all records so far are archived under the old meanings"
	if n := j.backlog(j.offsets); n > 0 {
		stake = fmt.Sprintf("the %s not yet archived will take the new meanings, even any written before the change", units.Plural(n, "offset"))
	}
	return fault.WithHint(err, "check that this is the topic's registry, and if it was rebuilt, import the schemas under their old ids. "+
		"If the new ids are there to stay (%s), %s", stake, j.override(AllowChangedIDs))
}

// sayRebound tells where the new meanings that were just committed start.
func (j *job) sayRebound(ctx context.Context, rebound map[string]table.Meaning) {
	if len(rebound) == j.saidRebound {
		return
	}
	j.saidRebound = len(rebound)
	ids := slices.SortedFunc(maps.Keys(rebound), units.CompareNumbered)
	j.report.ChangedIDs = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(j.report.ChangedIDs, ids)), units.CompareNumbered))
	starts := make([]string, len(j.offsets))
	for p := range starts {
		starts[p] = fmt.Sprintf("%d:%d", p, j.cursor(p))
	}
	j.Log.WarnContext(ctx, "schema ids take their new meanings from these offsets on; a record there that was written before the change is bound to the wrong schema",
		"topic", j.name, "ids", strings.Join(ids, ","), "offsets", strings.Join(starts, ","))
}
