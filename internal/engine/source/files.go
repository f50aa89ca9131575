package source

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// Whole returns offsets, or if it is nil, every offset of every partition.
func (s *Source) Whole(offsets map[int32]record.Range) map[int32]record.Range {
	if offsets == nil {
		offsets = map[int32]record.Range{}
		for p := range s.Topic.Partitions {
			offsets[p] = record.All()
		}
	}
	return offsets
}

// Unreadable returns the archived files that sel needs and that cannot be fetched.
func (s *Source) Unreadable(ctx context.Context, sel Selection) ([]archive.Unreadable, error) {
	if !s.Archived() {
		return nil, nil
	}
	for reloads := 0; ; reloads++ {
		files, err := s.table.Load().Unreadable(ctx, sel.Offsets, sel.Times)
		files = slices.DeleteFunc(files, func(f archive.Unreadable) bool { return !sel.needs(Gap{f.Partition, f.Offsets}) })
		missing := slices.ContainsFunc(files, func(f archive.Unreadable) bool { return f.Obstacle == archive.FileMissing })
		if !missing || reloads == mostReloads {
			return files, err
		}
		if err := s.Reload(ctx); err != nil { // it may only have been replaced
			return nil, err
		}
	}
}

// needs reports whether any of a range is selected, and not stepped over.
func (sel Selection) needs(r Gap) bool {
	return len(subtract([]record.Range{r.Intersect(sel.Offsets[r.Partition])}, rangesOf(sel.Gaps, r.Partition)...)) > 0
}

// A Damage is an archived file whose bytes are not those that were written.
type Damage struct {
	Gap
	Err error
}

// Damaged reads the archived files that sel needs, but for those shunned.
func (s *Source) Damaged(ctx context.Context, sel Selection, workers int) (damaged []Damage, err error) {
	if !s.Archived() {
		return nil, nil
	}
	var mu sync.Mutex
	table := s.table.Load()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for p, offsets := range sel.Offsets {
		for _, f := range table.Files(p, offsets) {
			file := Gap{p, f.Offsets}
			if !sel.needs(file) || slices.Contains(s.shunned, file) {
				continue
			}
			group.Go(func() error {
				err := readAll(ctx, table.Table, p, offsets.Intersect(file.Range), sel.Times)
				if !errors.Is(err, fault.ErrHistory) {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				damaged = append(damaged, Damage{file, err})
				return nil
			})
		}
	}
	err = group.Wait()
	slices.SortFunc(damaged, func(a, b Damage) int { return a.compare(b.Gap) })
	return damaged, err
}

func readAll(ctx context.Context, table *archive.Table, p int32, offsets, times record.Range) error {
	for !offsets.Empty() {
		batch, err := table.Read(ctx, p, offsets, times)
		if err != nil {
			return err
		}
		offsets.From = batch.Next
	}
	return nil
}

// Shun takes the archived file that covers a range for missing. The live topic then
// supplies what it still has of that range. It reports false if that was so
// already. No other call may run beside it.
func (s *Source) Shun(file Gap) bool {
	if slices.Contains(s.shunned, file) {
		return false
	}
	s.shunned = append(s.shunned, file)
	return true
}
