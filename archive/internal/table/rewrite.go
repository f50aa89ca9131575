package table

import (
	"cmp"
	"context"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Rewrite takes adjacent files of one partition out of the table, and puts at
// most one in their place.
type Rewrite struct {
	Old []*File // in offset order
	New *File   // uploaded; nil without Prune leaves a gap
	// Prune says that Old are the partition's first files, and that all the offsets
	// up to New, or else to the end of Old, become a pruned range.
	Prune bool
	// Retention is what the table must say from then on.
	Retention Retention
}

// Dropped returns the number of records that the rewrite takes out.
func (r *Rewrite) Dropped() (records int64) {
	for _, f := range r.Old {
		records += f.Records
	}
	if r.New != nil {
		records -= r.New.Records
	}
	return records
}

// Vacated returns the offsets of Old that no file covers afterwards, which may be none.
func (r *Rewrite) Vacated() record.Range {
	until := r.Old[len(r.Old)-1].Offsets.Until
	if r.New != nil {
		until = r.New.Offsets.From
	}
	return record.Range{From: r.Old[0].Offsets.From, Until: until}
}

// Rewrite commits in one entry the rewrites whose old files are all still in the
// table and whose new file cannot have been swept, and returns those.
// Sweep is State.Sweep from before the files were uploaded.
func (t *Table) Rewrite(ctx context.Context, sweep string, rewrites []*Rewrite) (taken []*Rewrite, err error) {
	err = t.log.Commit(ctx, func() ([]delta.Action, error) {
		state, err := t.State()
		if err != nil {
			return nil, err
		}
		e, after := edit{log: t.log, state: state}, state.Retention
		taken = nil
		vacated := map[int32]bool{}
		for _, r := range rewrites {
			if r.New != nil && t.Has(r.New) {
				taken = append(taken, r) // by this very call, which the store told that it had lost
			} else if t.Has(r.Old...) && (r.New == nil || state.Sweep == sweep) {
				e.rewrite(r)
				taken, after = append(taken, r), after.join(r.Retention)
				if !r.Vacated().Empty() {
					vacated[r.Old[0].Partition] = true
				}
			}
		}
		e.setPartitions(vacated)
		if after != state.Retention {
			e.set(retentionDomain, after)
		}
		return e.actions, e.err
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}

func (e *edit) rewrite(r *Rewrite) {
	changesData, now := r.Prune || r.Dropped() > 0, time.Now().UnixMilli()
	for _, f := range r.Old {
		e.actions = append(e.actions, delta.Action{Remove: &delta.Remove{Path: f.Path, DeletionTimestamp: now, DataChange: changesData}})
	}
	if r.New != nil {
		add, err := r.New.action()
		add.Add.DataChange = changesData
		e.actions, e.err = append(e.actions, add), cmp.Or(e.err, err)
	}
	switch p := r.Old[0].Partition; {
	case r.Prune:
		e.state.Partitions[p] = e.state.Partitions[p].prunedUntil(r.Vacated().Until)
	case r.New == nil:
		e.state.Partitions[p] = e.state.Partitions[p].with(Gap{Range: r.Vacated(), Reason: gapDamaged})
	}
}
