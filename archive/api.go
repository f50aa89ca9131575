// Package archive keeps Kafka topics as Parquet tables, and reads them back.
package archive

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/registry"
)

type (
	Record  = record.Record
	Range   = record.Range
	Archive struct{}
	Table   struct{}
)

var ErrNoTable = errors.New("the archive has no such topic")

type RunOptions struct {
	Brokers  []string
	Registry string
	Topics   []string
	Memory   int64
	Log      *slog.Logger
	Progress func(Progress)
}
type Progress struct {
	Topic       string
	Done, Total int64
}
type RunReport struct {
	Topic, Location       string
	Records, Bytes, Files int64
	Gaps                  []Gap
}
type Gap struct {
	Partition   int32
	From, Until int64
}
type Summary struct {
	Topic, TopicID, Location string
	Partitions               int32
	Records, Bytes, Files    int64
	Oldest, Newest           *time.Time
	Versions                 map[string]int64
	Gaps                     []Gap
}
type File struct {
	Offsets, Times                       Range
	Records, Bytes, NullKeys, Tombstones int64
	Keys, Values                         []SchemaCount
}
type SchemaCount struct {
	ID, Hash string
	Unasked  bool
	Records  int64
}
type Batch struct {
	Records []Record
	Next    int64
	Schemas map[string]string
	Unasked bool
}
type SubjectVersion struct {
	Version  int
	ID, Hash string
	Deleted  bool
}

func Open(context.Context, string) (*Archive, error) { return nil, errors.ErrUnsupported }
func (a *Archive) Run(context.Context, RunOptions) ([]RunReport, error) {
	return nil, errors.ErrUnsupported
}
func (a *Archive) List(context.Context, ...string) ([]Summary, error) {
	return nil, errors.ErrUnsupported
}
func (a *Archive) Table(context.Context, string) (*Table, error) { return nil, errors.ErrUnsupported }
func (t *Table) Summary() Summary                                { return Summary{} }
func (t *Table) Cluster() string                                 { return "" }
func (t *Table) Settings() map[string]string                     { return nil }
func (t *Table) Offsets(int32) Range                             { return Range{} }
func (t *Table) Files(int32, Range) []File                       { return nil }
func (t *Table) Read(context.Context, int32, Range, Range) (Batch, error) {
	return Batch{}, errors.ErrUnsupported
}
func (t *Table) Schema(context.Context, string) (*registry.Schema, error) {
	return nil, errors.ErrUnsupported
}
func (t *Table) Subjects() map[string][]SubjectVersion { return nil }
