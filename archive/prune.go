package archive

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/maintain"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// PruneOptions says what to prune.
type PruneOptions struct {
	Scope
	// Before is the cut-off. A record is old if it is stamped earlier, or, if its
	// timestamp is no date from 1970 to 9999, if it was archived earlier.
	Before time.Time
	// CapTimestamps also takes a record for old, whatever its timestamp, if it was
	// archived before the cut-off.
	CapTimestamps bool
	// Policy is "delete" or "compact". Empty means "delete" for a topic that is known
	// never to have been compacted, and "compact" for any other.
	Policy string
	// Lost names data files, as [Archive.Verify] does, that are damaged or missing for good.
	// Prune then only puts gaps in their place, and takes no cut-off, policy or grace.
	Lost    []string
	Execute bool          // without it, Prune reports its plan and writes nothing
	Grace   time.Duration // as in [CompactOptions]
}

// A PruneReport says what was taken out of one table, or would be.
type PruneReport struct {
	Topic    string `json:"topic"`
	Location string `json:"location"`
	Policy   string `json:"policy"`
	Reason   string `json:"reason"` // for that policy
	Records  int64  `json:"records"`
	Bytes    int64  `json:"bytes"` // as stored; an estimate where part of a file stays
	Files    int64  `json:"files"` // dropped, or written again
	// Ranges holds the offsets that the policy "delete" takes out, or that lost files leave.
	Ranges []Gap `json:"ranges"`
	// Held is the least number of old records that it leaves, since newer ones precede them.
	Held    int64   `json:"held"`
	CleanUp CleanUp `json:"clean_up"`
	Problems
}

// Prune takes old records out of tables. Under the policy "delete", each partition
// loses its records up to the first that is not old, and [Table.Offsets] then starts
// there. Under "compact", an old record goes only if a later one of its partition has
// its key, so last values, last tombstones and records without a key all stay.
//
// It cleans up as [Archive.Compact] does, and is as safe to overlap or to kill.
func (a *Archive) Prune(ctx context.Context, o PruneOptions) ([]PruneReport, error) {
	if len(o.Lost) > 0 {
		return a.writeOff(ctx, o)
	}
	cut := maintain.Cut{Before: o.Before.UnixMilli(), Capped: o.CapTimestamps}
	if cut.Before <= 0 || o.Before.After(time.Now()) {
		return []PruneReport{}, fault.Refusedf("the cut-off must lie between 1970 and now, and %s does not", units.Time(cut.Before))
	}
	if !slices.Contains([]string{"", maintain.Delete, maintain.Compact}, o.Policy) {
		return []PruneReport{}, fault.Refusedf("%q is not a policy: there are delete and compact", o.Policy)
	}
	return eachRevised(ctx, a, o.Scope, !o.Execute, o.Grace, func(crew *maintain.Crew, t *table.Table) (PruneReport, error) {
		out, err := crew.Prune(ctx, t, cut, o.Policy)
		r := newPruneReport(t, out)
		return r, errors.Join(err, r.err(r.Location))
	})
}

func newPruneReport(t *table.Table, out maintain.Pruned) PruneReport {
	r := PruneReport{
		Topic: t.Topic().Name, Location: t.Location(), Policy: out.Policy, Reason: out.Why, Ranges: []Gap{}, Held: out.Held,
		CleanUp: CleanUp(out.Swept), Problems: problemsOf(t, nil, out.Obstacles),
	}
	for _, rewrite := range out.Rewrites {
		r.count(rewrite)
	}
	slices.SortFunc(r.Ranges, Gap.compare)
	return r
}

func (r *PruneReport) count(rewrite *table.Rewrite) {
	r.Records += rewrite.Dropped()
	for _, f := range rewrite.Old {
		r.Files, r.Bytes = r.Files+1, r.Bytes+f.Size
	}
	last := rewrite.Old[len(rewrite.Old)-1]
	if rewrite.New != nil {
		r.Bytes -= last.Size * rewrite.New.Records / max(last.Records, 1)
	}
	if vacated := rewrite.Vacated(); !vacated.Empty() {
		r.Ranges = append(r.Ranges, gapOf(last.Partition, vacated))
	}
}
