package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/maintain"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

// VerifyOptions says what to verify.
type VerifyOptions struct {
	Scope
	// Quick checks that each data file is there and has its size, and downloads none.
	Quick bool
}

// A VerifyReport says what was found of one table.
type VerifyReport struct {
	Topic    string `json:"topic"`
	Location string `json:"location"`
	// Complete is false if a failure, or damage to the log, cut the check short.
	Complete bool  `json:"complete"`
	Entries  int64 `json:"entries"` // of the log
	Schemas  int64 `json:"schemas"` // that are sound
	Records  int64 `json:"records"`
	Files    int64 `json:"files"`
	Verified int64 `json:"verified"` // the files that were read whole and are sound
	Gaps     []Gap `json:"gaps"`     // which are on record, and are no damage
	Problems
}

// Verify checks every entry of each table's log, its checkpoint, that files and gaps
// cover each offset once, its schemas, and each data file against its SHA-256 and all
// else that the log says of it. It writes nothing, and fails if anything is damaged.
func (a *Archive) Verify(ctx context.Context, o VerifyOptions) ([]VerifyReport, error) {
	crew, err := o.crew(true, 0)
	if err != nil {
		return []VerifyReport{}, err
	}
	reports, err := eachSite(ctx, a, o.Topics, o.Exclude, func(at site) (*VerifyReport, error) {
		t, damage, err := table.Audit(ctx, at.store)
		if err != nil || t != nil && !at.wants(t) {
			return nil, err
		}
		r := &VerifyReport{Topic: at.topic, Location: at.store.URL("")}
		var v maintain.Verdict
		if t != nil {
			v, err = crew.Verify(ctx, t, o.Quick)
			r.Topic, r.Entries, r.Complete = t.Topic().Name, t.Entries(), err == nil && v.Snapshot.Files != nil
		}
		for _, f := range v.Snapshot.All() {
			r.Records, r.Files = r.Records+f.Records, r.Files+1
		}
		r.Schemas, r.Verified, r.Gaps = v.Schemas, v.Read, gapsOf(v.Snapshot.State)
		r.Problems = problemsOf(t, slices.Concat(damage, v.Damage), v.Obstacles)
		return r, errors.Join(err, r.err(r.Location))
	})
	return reports, cmp.Or(err, a.foundAny(len(reports)))
}
