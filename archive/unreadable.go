package archive

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/table"
)

// An Obstacle is why a file cannot be read.
type Obstacle string

// The obstacles. The first two are damage; the others pass.
const (
	FileMissing   Obstacle = "missing"
	FileWrongSize Obstacle = "wrong_size"
	FileCold      Obstacle = "cold"      // in cold storage, and no restore was asked for
	FileRestoring Obstacle = "restoring" // in cold storage, and a restore is under way
)

// An Unreadable is a data file that cannot be read as it stands.
type Unreadable struct {
	Location  string // its URL or path
	Partition int32
	Offsets   Range // all that it covers
	Obstacle  Obstacle
}

// Unreadable names, by partition and offset, the files that [Table.Read] would need
// for these offsets and times, and could not fetch. It downloads none of them, so
// it does not see damage inside a file.
func (t *Table) Unreadable(ctx context.Context, offsets map[int32]Range, times Range) ([]Unreadable, error) {
	var needed []*table.File
	for _, partition := range slices.Sorted(maps.Keys(offsets)) {
		for _, f := range t.overlapping(partition, offsets[partition]) {
			if f.Times.MayHold(times) {
				needed = append(needed, f)
			}
		}
	}
	total := 0
	for _, files := range t.snapshot.Files {
		total += len(files)
	}
	stored, err := t.objects.Stat(ctx, needed, total)
	if err != nil {
		return nil, err
	}
	var unreadable []Unreadable
	for _, f := range needed {
		var obstacle Obstacle
		switch object, found := stored[f.Path]; {
		case !found:
			obstacle = FileMissing
		case object.Size != f.Size:
			obstacle = FileWrongSize
		case object.Cold && object.Restoring:
			obstacle = FileRestoring
		case object.Cold:
			obstacle = FileCold
		default:
			continue
		}
		unreadable = append(unreadable, Unreadable{Location: t.objects.URL(f), Partition: f.Partition, Offsets: f.Offsets, Obstacle: obstacle})
	}
	return unreadable, nil
}
