package table

import (
	"context"
	"path"
	"regexp"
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
	// Replaced is a file that was in the table. No writer ever adds one again.
	Replaced Standing = iota
	// Uncommitted is a file that a writer may yet commit, until there is a sweep.
	Uncommitted
	// Temporary is what a write to disk works on, or has left behind.
	Temporary
)

// A Stray is an object of a table's writers that the table does not list.
type Stray struct {
	store.Object
	Standing Standing
	Since    time.Time // when it was replaced, or else written
}

var (
	dataKey = regexp.MustCompile(`^data/\d+/(?:(\d{20})-)?[^/]+\.parquet$`)
	tempKey = regexp.MustCompile(`^(data/\d+|_delta_log|_schemas)/\.tmp~[^/]+$`)
)

// Overlaps reports whether the stray, going by its name, starts within f's range.
func (s Stray) Overlaps(f *File) bool {
	match := dataKey.FindStringSubmatch(s.Key)
	if match == nil || path.Dir(s.Key) != path.Dir(f.Path) {
		return false
	}
	first, err := strconv.ParseInt(match[1], 10, 64)
	return err == nil && f.Offsets.Contains(first)
}

// An Inventory compares a table's directory with its log.
type Inventory struct {
	Strays []Stray
	// Broken holds the table's files that are missing, or not of their size.
	Broken []*File

	gone map[string]bool // replaced files that are known to have been deleted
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
	if err := t.Refresh(ctx); err != nil {
		return nil, err
	}
	for key, object := range objects {
		delete(inventory.gone, key)
		switch removal := t.log.Removed[key]; {
		case t.log.Files[key] != nil:
		case tempKey.MatchString(key):
			inventory.Strays = append(inventory.Strays, Stray{object, Temporary, object.Modified})
		case !dataKey.MatchString(key):
		case removal != nil:
			inventory.Strays = append(inventory.Strays, Stray{object, Replaced, time.UnixMilli(removal.DeletionTimestamp)})
		default:
			inventory.Strays = append(inventory.Strays, Stray{object, Uncommitted, object.Modified})
		}
	}
	for _, f := range snapshot.All() {
		if objects[f.Path].Size != f.Size && t.Has(f) {
			inventory.Broken = append(inventory.Broken, f)
		}
	}
	return inventory, nil
}

func (t *Table) objects(ctx context.Context) (map[string]store.Object, error) {
	dirs := []string{dataDir}
	if !strings.HasPrefix(t.Location(), "s3://") { // S3 has no temporary files, and long logs
		dirs = append(dirs, "_delta_log", "_schemas")
	}
	objects := map[string]store.Object{}
	for _, dir := range dirs {
		for object, err := range t.store.Walk(ctx, dir) {
			if err != nil {
				return nil, err
			}
			if dir == dataDir || tempKey.MatchString(object.Key) {
				objects[object.Key] = object
			}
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

// Stale reports whether Forget has anything to do though nothing is deleted.
func (i *Inventory) Stale() bool { return len(i.gone) > 0 }
