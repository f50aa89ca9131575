package maintain

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

// keyMemory is what one key takes in a map that has just grown.
const keyMemory = 80

// A keyHash stands for a key of any length. No two keys are known to share one.
type keyHash [20]byte

func hashOf(key []byte) keyHash {
	sum := sha256.Sum256(key)
	return keyHash(sum[:])
}

// A place is where a record is.
type place struct {
	offset int64
	file   *table.File
}

// planThinning drops the old records that a later one of their key replaces. A file
// that cannot be read is neither changed nor trusted to replace anything.
func (p pruner) planThinning(ctx context.Context, s table.Snapshot) (tasks []task, err error) {
	var needed []*table.File
	for _, partition := range slices.Sorted(maps.Keys(s.Files)) {
		first := slices.IndexFunc(s.Files[partition], p.touches)
		if first < 0 {
			continue
		}
		files := s.Files[partition][first:]
		var records, memory int64
		for _, f := range files {
			records, memory = records+f.Records, max(memory, copyMemory(f))
		}
		keys := min(records, p.Memory/2/keyMemory)
		tasks = append(tasks, task{files: len(files), memory: memory + keys*keyMemory, run: func(ctx context.Context) error { return p.thin(ctx, files, keys) }})
		needed = append(needed, files...)
	}
	return tasks, p.survey(ctx, needed, len(s.All()))
}

// thin makes as many passes as it takes to hold no more than maxKeys keys, or one file's.
func (p pruner) thin(ctx context.Context, files []*table.File, maxKeys int64) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f *table.File) bool { return f.Records == 0 || !p.readable(f) })
	for len(files) > 0 {
		pass := pass{Cut: p.Cut, last: map[keyHash]place{}, replaced: map[*table.File]int64{}}
		if sound, err := pass.read(ctx, p.inspection, files, maxKeys); !sound {
			return err
		}
		for _, f := range files[:pass.judged] {
			if pass.replaced[f] == 0 {
				continue
			}
			old := []*table.File{f}
			rewrite := &table.Rewrite{Old: old, New: successor(old, pass.replaced[f]), Retention: table.Retention{ThinnedBefore: p.Before, Past: p.past}}
			if err := p.replace(ctx, rewrite, old, func(r *record.Record) bool { return pass.keeps(f, r) }); err != nil {
				return err
			}
		}
		files = files[pass.judged:]
	}
	return nil
}

// A pass finds which old records of a partition's first few files are replaced.
type pass struct {
	Cut
	judged   int                   // the number of those files
	last     map[keyHash]place     // their old records that nothing has replaced so far
	replaced map[*table.File]int64 // the number of the others
}

func (p *pass) read(ctx context.Context, in *inspection, files []*table.File, maxKeys int64) (sound bool, err error) {
	for i, f := range files {
		if i == p.judged && (len(p.last) == 0 || !p.touches(f) || int64(len(p.last))+f.Records <= maxKeys) {
			p.judged++
		}
		judging := i < p.judged && p.touches(f)
		if !judging && len(p.last) == 0 {
			continue
		}
		sound, err := in.read(ctx, f, func(records []record.Record, _ []datafile.Label) error {
			for j := range records {
				p.see(f, &records[j], judging)
			}
			return nil
		})
		if !sound {
			return false, err
		}
	}
	return true, nil
}

func (p *pass) see(f *table.File, r *record.Record, judging bool) {
	if r.Key == nil {
		return
	}
	key := hashOf(r.Key)
	if earlier, ok := p.last[key]; ok {
		p.replaced[earlier.file]++
		delete(p.last, key)
	}
	if judging && p.old(f, r.Timestamp) {
		p.last[key] = place{offset: r.Offset, file: f}
	}
}

// keeps spares a last tombstone like any last value, since a consumer of a replay may
// still hold the key; and a record without a key, since nothing replaces it.
func (p *pass) keeps(f *table.File, r *record.Record) bool {
	return r.Key == nil || !p.old(f, r.Timestamp) || p.last[hashOf(r.Key)] == place{offset: r.Offset, file: f}
}
