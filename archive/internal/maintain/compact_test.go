package maintain

import (
	"slices"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

// Compacting after every new file is the worst schedule. Merging all that is small
// each time would write each byte hundreds of times.
func TestRepeatedCompactionWritesEachByteAFewTimes(t *testing.T) {
	const size, runs = 4 << 10, 5000
	var files []*table.File
	var written int64
	for i := range int64(runs) {
		files = append(files, &table.File{Size: size, Offsets: record.Range{From: i, Until: i + 1}})
		for _, old := range merges(slices.Clone(files), maxMerged, func(*table.File) bool { return true }) {
			merged, at := successor(old, 0), slices.Index(files, old[0])
			merged.Size = sizeOf(old)
			files, written = slices.Replace(files, at, at+len(old), merged), written+merged.Size
		}
	}
	if times := written / (size * runs); times > 12 || len(files) > 15 {
		t.Errorf("each byte was written %d more times, and %d files are left", times, len(files))
	}
}

func TestUnnamedIDsAreNeverGivenASchema(t *testing.T) {
	known, others := table.SchemaCount{ID: "7", Hash: "h"}, table.SchemaCount{ID: table.OtherIDs}
	for want, vague := range [][]table.SchemaCount{{others}, {known, others}} {
		files := []*table.File{
			{Size: 1, Offsets: record.Range{Until: 1}, Keys: vague},
			{Size: 1, Offsets: record.Range{From: 1, Until: 2}, Values: []table.SchemaCount{known}},
		}
		if got := len(merges(files, maxMerged, func(*table.File) bool { return true })); got != want {
			t.Errorf("%v: got %d merges, want %d", vague, got, want)
		}
	}
}
