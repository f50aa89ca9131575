package table

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive/internal/store"
)

const (
	// listedPerStat is how many objects a listing gets through while the
	// concurrent requests for single objects get through one.
	listedPerStat   = 100
	concurrentStats = 16
)

// Stat describes, by path, those of the files that the store has. The table has
// total files in all, which decides whether a listing pays.
func (o Objects) Stat(ctx context.Context, files []*File, total int) (map[string]store.Object, error) {
	found := map[string]store.Object{}
	if len(files) > concurrentStats+total/listedPerStat {
		for _, f := range files {
			found[f.Path] = store.Object{Cold: true}
		}
		for object, err := range o.store.Walk(ctx, dataDir) {
			if err != nil {
				return nil, err
			}
			if _, wanted := found[object.Key]; wanted {
				found[object.Key] = object
			}
		}
	}
	// A listing can only clear a file: it may lag, and knows nothing of restores.
	var doubtful []*File
	for _, f := range files {
		if object, listed := found[f.Path]; !listed || object.Cold || object.Size != f.Size {
			delete(found, f.Path)
			doubtful = append(doubtful, f)
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentStats)
	for _, f := range doubtful {
		group.Go(func() error {
			object, err := o.store.Stat(ctx, f.Path)
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			found[f.Path] = object
			return err
		})
	}
	return found, group.Wait()
}
