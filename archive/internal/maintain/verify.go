package maintain

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Verdict is what was found of a table's coverage, schemas and files. It is valid
// beside an error.
type Verdict struct {
	Snapshot  table.Snapshot
	Schemas   int64
	Read      int64   // the files that were downloaded and are sound
	Damage    []error // to anything but data files
	Obstacles []Obstacle
}

// Verify checks a table whose log has been audited. If quick, it downloads no data file.
func (c *Crew) Verify(ctx context.Context, t *table.Table, quick bool) (v Verdict, err error) {
	in, read := c.inspect(t), map[string]bool{}
	// If files are deleted from under it, it goes on with those that replace them.
	for in.overtaken = true; in.overtaken && err == nil; {
		in.overtaken = false
		if v.Snapshot, err = t.Snapshot(); errors.Is(err, fault.ErrHistory) {
			return Verdict{Damage: []error{err}}, nil
		}
		if err == nil {
			err = in.verifyFiles(ctx, v.Snapshot.All(), read, quick)
		}
	}
	for _, f := range v.Snapshot.All() {
		if read[f.Path] {
			v.Read++
		}
	}
	if v.Obstacles = in.found(); err == nil {
		err = v.verifySchemas(ctx, t.Schemas())
	}
	return v, err
}

func (in *inspection) verifyFiles(ctx context.Context, files []*table.File, read map[string]bool, quick bool) error {
	if err := in.survey(ctx, files, len(files)); err != nil || quick {
		return err
	}
	var tasks []task
	for _, f := range files {
		if read[f.Path] || !in.readable(f) {
			continue
		}
		tasks = append(tasks, task{files: 1, memory: scanMemory(f), run: func(ctx context.Context) error {
			sound, err := in.read(ctx, f, func([]record.Record, []datafile.Label) error { return nil })
			in.mu.Lock()
			defer in.mu.Unlock()
			read[f.Path] = sound
			return err
		}})
	}
	return in.perform(ctx, tasks)
}

func (v *Verdict) verifySchemas(ctx context.Context, schemas *table.Schemas) error {
	for _, hash := range hashesOf(v.Snapshot) {
		_, err := schemas.Get(ctx, hash)
		switch {
		case err == nil:
			v.Schemas++
		case !errors.Is(err, fault.ErrHistory):
			return err
		case !slices.ContainsFunc(v.Damage, func(known error) bool { return known.Error() == err.Error() }): // many may refer to one
			v.Damage = append(v.Damage, err)
		}
	}
	return nil
}

// hashesOf returns the schemas that a table's log mentions.
func hashesOf(s table.Snapshot) []string {
	hashes := map[string]bool{}
	for _, meaning := range s.Catalog.IDs {
		hashes[meaning.Hash] = true
	}
	for _, subject := range s.Catalog.Subjects {
		for _, version := range slices.Concat(subject.Versions, subject.Replaced) {
			hashes[version.Hash] = true
		}
	}
	for _, f := range s.All() {
		for _, count := range slices.Concat(f.Keys, f.Values) {
			hashes[count.Hash] = true
		}
	}
	delete(hashes, "")
	return slices.Sorted(maps.Keys(hashes))
}
