package maintain

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

const (
	maxMerged = 32 << 20
	// smallShare is the part of a full file below which a file is worth merging.
	// What an archiver writes under load is larger, and so is never written again.
	smallShare = 8
)

// Compact merges small files.
func (c *Crew) Compact(ctx context.Context, t *table.Table) (Outcome, error) {
	return c.revise(ctx, t, planMerges)
}

func planMerges(ctx context.Context, r *revision, s table.Snapshot) (tasks []task, err error) {
	files, limit := s.All(), min(maxMerged, r.Memory/4)
	if err := r.survey(ctx, slices.Concat(merges(files, limit, r.readable)...), len(files)); err != nil {
		return nil, err
	}
	for _, old := range merges(files, limit, r.readable) {
		tasks = append(tasks, task{files: len(old), memory: copyMemory(old...), run: func(ctx context.Context) error {
			return r.replace(ctx, &table.Rewrite{Old: old, New: successor(old, 0)}, old, func(*record.Record) bool { return true })
		}})
	}
	return tasks, nil
}

// merges chooses, among files in order, those to join into files of up to limit bytes.
func merges(files []*table.File, limit int64, readable func(*table.File) bool) (chosen [][]*table.File) {
	var run batch
	for _, f := range files {
		if f.Size >= limit/smallShare || f.Weight() >= datafile.MaxWeight/smallShare || !readable(f) {
			continue // and the next is not adjacent
		}
		if !run.admits(f, limit) {
			chosen, run = append(chosen, balanced(run.files)...), batch{meanings: map[string]string{}}
		}
		run.add(f)
	}
	return append(chosen, balanced(run.files)...)
}

// balanced leaves out any file that is more than twice the rest of its merge. So a
// file that is written again grows by half, which bounds how often that can happen.
func balanced(files []*table.File) [][]*table.File {
	if len(files) < 2 {
		return nil
	}
	largest := slices.MaxFunc(files, func(a, b *table.File) int { return cmp.Compare(a.Size, b.Size) })
	if largest.Size <= 2*(sizeOf(files)-largest.Size) {
		return [][]*table.File{files}
	}
	i := slices.Index(files, largest)
	return append(balanced(files[:i]), balanced(files[i+1:])...)
}

// A batch is adjacent files that one file can stand for.
type batch struct {
	files        []*table.File
	size, weight int64
	meanings     map[string]string
}

func (b *batch) add(f *table.File) {
	b.files, b.size, b.weight = append(b.files, f), b.size+f.Size, b.weight+f.Weight()
	maps.Copy(b.meanings, meanings(f))
}

func (b *batch) admits(f *table.File, limit int64) bool {
	if len(b.files) == 0 || b.size+f.Size > limit || b.weight+f.Weight() > datafile.MaxWeight {
		return false
	}
	last, own := b.files[len(b.files)-1], meanings(f)
	return last.Partition == f.Partition && last.Offsets.Until == f.Offsets.From && last.Unasked == f.Unasked &&
		!contradicts(b.meanings, own) && !contradicts(own, b.meanings)
}

// meanings returns the hash of each id that a file names, or "" for one without a schema.
func meanings(f *table.File) map[string]string {
	hashes := map[string]string{}
	for _, c := range slices.Concat(f.Keys, f.Values) {
		hashes[c.ID] = cmp.Or(hashes[c.ID], c.Hash)
	}
	return hashes
}

// contradicts reports whether a gives a schema to an id that has another in b, or
// none. Any id that b does not name could be among its others, if it has some.
func contradicts(a, b map[string]string) bool {
	_, vague := b[table.OtherIDs]
	for id, hash := range a {
		if theirs, named := b[id]; hash != "" && hash != theirs && (named || vague) {
			return true
		}
	}
	return false
}
