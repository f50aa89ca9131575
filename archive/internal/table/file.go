package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

const (
	dataDir = "data"
	fileTag = "reprise.file"
	// maxFooter is many times that of a file with the most row groups.
	maxFooter = 16 << 20
)

// A File is a data file as the log describes it.
type File struct {
	Path string `json:"-"`
	Size int64  `json:"-"`

	Partition int32        `json:"partition"`
	Offsets   record.Range `json:"offsets"`
	datafile.Info
	Keys    []SchemaCount `json:"keys,omitempty"`
	Values  []SchemaCount `json:"values,omitempty"`
	Unasked bool          `json:"unasked,omitempty"`
	// Archived is a time, in milliseconds, by which all its records were archived.
	// Only a file that replaces others stores it; for the rest it is when they were added.
	Archived int64 `json:"archived,omitempty"`
}

// OtherIDs stands for the ids without a schema that a file has no room to name.
const OtherIDs = "*"

// MaxStrangers is how many ids without a schema a file names, for keys and for values.
const MaxStrangers = 64

// A SchemaCount is the number of a file's keys or values that carry an id.
type SchemaCount struct {
	ID      string `json:"id"`
	Hash    string `json:"hash,omitempty"`
	Records int64  `json:"records"`
}

func parseFile(add *delta.Add) (*File, error) {
	f := &File{Path: add.Path, Size: add.Size, Archived: add.ModificationTime}
	if err := cmp.Or(store.CheckKey(f.Path), json.Unmarshal([]byte(add.Tags[fileTag]), f)); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(f.Path, dataDir+"/") {
		return nil, fmt.Errorf("it is not in the table's folder %s", dataDir)
	}
	if f.Offsets.Empty() || f.FooterSize <= 0 || f.FooterSize > min(f.Size, maxFooter) || !f.Index.Within(f.Size) {
		return nil, errors.New("its offsets or its sizes are impossible")
	}
	return f, nil
}

// Compare orders files by partition and offset.
func (f *File) Compare(o *File) int {
	return cmp.Or(cmp.Compare(f.Partition, o.Partition), cmp.Compare(f.Offsets.From, o.Offsets.From))
}

// All returns the files of every partition, in order.
func (s Snapshot) All() (files []*File) {
	for _, p := range slices.Sorted(maps.Keys(s.Files)) {
		files = append(files, s.Files[p]...)
	}
	return files
}

// stats lets other engines skip files.
type stats struct {
	Records int64  `json:"numRecords"`
	Min     *bound `json:"minValues,omitempty"`
	Max     *bound `json:"maxValues,omitempty"`

	Nulls map[string]int64 `json:"nullCount"`
}

type bound struct {
	Partition   int32  `json:"partition"`
	Offset      int64  `json:"offset"`
	Timestamp   string `json:"timestamp,omitempty"`
	TimestampMS int64  `json:"timestamp_ms"`
}

func (f *File) stats() stats {
	s := stats{Records: f.Records, Nulls: map[string]int64{"partition": 0, "offset": 0, "timestamp_ms": 0, "key": f.NullKeys, "value": f.Tombstones}}
	if all := f.Times.All; all != nil {
		s.Min = &bound{Partition: f.Partition, Offset: f.Offsets.From, TimestampMS: all.Min}
		s.Max = &bound{Partition: f.Partition, Offset: f.Offsets.Until - 1, TimestampMS: all.Max}
	}
	// An engine may take bounds to mean that no row is null.
	if dated := f.Times.Dated; dated != nil && *dated == *f.Times.All {
		s.Nulls["timestamp"] = 0
		const layout = "2006-01-02T15:04:05.000Z"
		s.Min.Timestamp = time.UnixMilli(dated.Min).UTC().Format(layout)
		s.Max.Timestamp = time.UnixMilli(dated.Max).UTC().Format(layout)
	}
	return s
}

func (f *File) action() (delta.Action, error) {
	tag, tagErr := json.Marshal(f)
	stats, statsErr := json.Marshal(f.stats())
	return delta.Action{Add: &delta.Add{
		Path:             f.Path,
		PartitionValues:  map[string]string{},
		Size:             f.Size,
		ModificationTime: time.Now().UnixMilli(),
		DataChange:       true,
		Stats:            string(stats),
		Tags:             map[string]string{fileTag: string(tag)},
	}}, cmp.Or(tagErr, statsErr)
}

// ReadFooter returns the row groups in the file's last FooterSize bytes. They lie in
// order, and inside the file.
func (f *File) ReadFooter(footer []byte) ([]datafile.Group, error) {
	groups, err := datafile.ReadFooter(footer, f.Info)
	var end int64
	for i := range groups {
		span := groups[i].Bytes
		if span.From < end || span.Until > f.Size-f.FooterSize {
			return nil, errors.New("its row groups are out of place")
		}
		end = span.Until
	}
	return groups, err
}
