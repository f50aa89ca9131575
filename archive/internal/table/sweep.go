package table

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
)

// A Standing says why an object is no part of the table.
type Standing int

const (
	// Replaced is a file that was in the table, or an old checkpoint. No writer ever
	// takes one up again.
	Replaced Standing = iota
	// Uncommitted is a file that a writer may yet commit, until there is a sweep.
	Uncommitted
	// Unmatched is a file that starts where the table has nothing. If the log has lost
	// its last entries, or a file was written off, it may be the only copy of its records.
	Unmatched
	// Temporary is what a write to disk works on, or has left behind.
	Temporary
)

// A Stray is an object of a table's writers that the table does not list.
type Stray struct {
	store.Object
	Standing  Standing
	Since     time.Time // when it was replaced, or else written
	Partition int32     // -1 unless it is a data file
}

var (
	dataKey = regexp.MustCompile(`^data/(\d{1,9})/(?:(\d{20})-)?[^/]+\.parquet$`)
	tempKey = regexp.MustCompile(`^(data/\d+|_delta_log|_schemas)/\.tmp~[^/]+$`)
)

// An Inventory compares a table's directory with its log.
type Inventory struct {
	Strays []Stray
	// Doubtful holds the table's files that were not listed, or not with their size.
	Doubtful []*File

	gone map[string]bool // replaced files whose removes the log no longer needs
}

// Inventory lists the table's objects. Those that no writer would have made are
// left out, so nothing deletes them.
func (t *Table) Inventory(ctx context.Context) (*Inventory, error) {
	// What the log has now was uploaded before the listing starts.
	snapshot, err := t.Snapshot()
	if err != nil {
		return nil, err
	}
	inventory := &Inventory{gone: map[string]bool{}}
	for key := range t.log.Removed {
		inventory.gone[key] = true
	}
	objects, err := t.objects(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.CatchUp(ctx); err != nil {
		return nil, err
	}
	var checkpoints []store.Object
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		delete(inventory.gone, key)
		switch object := objects[key]; {
		case tempKey.MatchString(key):
			inventory.Strays = append(inventory.Strays, Stray{object, Temporary, object.Modified, -1})
		case t.log.Superseded(key):
			checkpoints = append(checkpoints, object)
		case t.log.Files[key] == nil && dataKey.MatchString(key):
			stray := t.strayFile(object, snapshot.State)
			// One that may stay for good must not keep all later removes in the log.
			inventory.Strays, inventory.gone[key] = append(inventory.Strays, stray), stray.Standing == Unmatched
		}
	}
	for i := 1; i < len(checkpoints); i++ { // each was in use until the next was written
		inventory.Strays = append(inventory.Strays, Stray{checkpoints[i-1], Replaced, checkpoints[i].Modified, -1})
	}
	for _, f := range snapshot.All() {
		if objects[f.Path].Size != f.Size {
			inventory.Doubtful = append(inventory.Doubtful, f)
		}
	}
	return inventory, nil
}

func (t *Table) strayFile(object store.Object, state State) Stray {
	name := dataKey.FindStringSubmatch(object.Key)
	number, _ := strconv.ParseInt(name[1], 10, 32) // the pattern admits only what fits
	s := Stray{object, Uncommitted, object.Modified, int32(number)}
	first, err := strconv.ParseInt(name[2], 10, 64)
	switch p, removal := state.Partitions[s.Partition], t.log.Removed[object.Key]; {
	case err == nil && (p.misses(first) || removal == nil && first >= p.Offsets.Until):
		s.Standing = Unmatched
	case removal != nil:
		s.Standing, s.Since = Replaced, time.UnixMilli(removal.DeletionTimestamp)
	}
	return s
}

func (p Partition) misses(offset int64) bool {
	return slices.ContainsFunc(p.Missing(), func(g Gap) bool { return g.Contains(offset) })
}

// objects leaves out the log's entries and the schemas, which are never deleted.
func (t *Table) objects(ctx context.Context) (map[string]store.Object, error) {
	objects := map[string]store.Object{}
	for object, err := range t.store.Walk(ctx, "") {
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(object.Key, dataDir+"/") || !strings.HasSuffix(object.Key, ".json") {
			objects[object.Key] = object
		}
	}
	return objects, nil
}

// Condemn returns those of an inventory's strays that no writer can commit any
// more. If that takes a sweep, it commits one, and writers upload their files again.
func (t *Table) Condemn(ctx context.Context, strays []Stray) (condemned []Stray, err error) {
	err = t.log.Commit(ctx, func() ([]delta.Action, error) {
		condemned = nil
		sweep := false
		for _, s := range strays {
			// One that was committed since the listing is not old, even if replaced again.
			if s.Standing == Uncommitted && t.log.Removed[s.Key] != nil || t.log.Files[s.Key] != nil {
				continue
			}
			condemned, sweep = append(condemned, s), sweep || s.Standing == Uncommitted
		}
		e := edit{log: t.log}
		if sweep {
			e.set(sweepDomain, map[string]string{"id": uuid.NewString()})
		}
		return e.actions, e.err
	})
	if err != nil {
		return nil, err
	}
	return condemned, nil
}

// Delete removes a stray that Condemn has returned.
func (o Objects) Delete(ctx context.Context, s Stray) error { return o.store.Delete(ctx, s.Key) }

// Forget lets the log drop its record of the replaced files that the inventory
// did not find, and of those that were deleted since.
func (t *Table) Forget(ctx context.Context, inventory *Inventory, deleted []Stray) error {
	for _, s := range deleted {
		inventory.gone[s.Key] = true
	}
	return t.log.Forget(ctx, inventory.gone)
}
