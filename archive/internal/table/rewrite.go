package table

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/delta"
)

// A Rewrite takes adjacent files of one partition out of the table, and puts at
// most one in their place.
type Rewrite struct {
	Old []*File // in offset order
	New *File   // uploaded; nil only with Prune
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

// Refresh reads the entries that other writers have added.
func (t *Table) Refresh(ctx context.Context) error { return t.log.CatchUp(ctx) }

// Writable refuses a table that asks more of its writers than this release knows.
func (t *Table) Writable() error { return t.log.Writable() }

// Has reports whether all the files are in the table.
func (t *Table) Has(files ...*File) bool {
	return !slices.ContainsFunc(files, func(f *File) bool { return t.log.Files[f.Path] == nil })
}

// Rewrite commits in one entry the rewrites whose old files are all still in the
// table and whose new file cannot have been swept, and reports which those were.
// Sweep is State.Sweep from before the files were uploaded.
func (t *Table) Rewrite(ctx context.Context, sweep string, rewrites []*Rewrite) (taken []bool, err error) {
	taken = make([]bool, len(rewrites))
	err = t.log.Commit(ctx, func() ([]delta.Action, error) {
		state, err := t.State()
		if err != nil {
			return nil, err
		}
		e, after := edit{log: t.log, state: state}, state.Retention
		for i, r := range rewrites {
			if r.New != nil && t.Has(r.New) {
				taken[i] = true // by this very call, which the store told that it had lost
			} else if taken[i] = t.Has(r.Old...) && (r.New == nil || state.Sweep == sweep); taken[i] {
				e.rewrite(r)
				after = after.join(r.Retention)
			}
		}
		if after != state.Retention {
			e.set(retentionDomain, after)
		}
		return e.actions, e.err
	})
	return taken, err
}

func (e *edit) rewrite(r *Rewrite) {
	changesData, now := r.Prune || r.Dropped() > 0, time.Now().UnixMilli()
	for _, f := range r.Old {
		e.actions = append(e.actions, delta.Action{Remove: &delta.Remove{Path: f.Path, DeletionTimestamp: now, DataChange: changesData}})
	}
	last := r.Old[len(r.Old)-1]
	keptFrom := last.Offsets.Until
	if r.New != nil {
		add, err := r.New.action()
		add.Add.DataChange, keptFrom = changesData, r.New.Offsets.From
		e.actions, e.err = append(e.actions, add), cmp.Or(e.err, err)
	}
	if r.Prune {
		e.set(partitionDomain+strconv.Itoa(int(last.Partition)), e.state.Partitions[last.Partition].prunedUntil(keptFrom))
	}
}
