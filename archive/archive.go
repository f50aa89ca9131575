// Package archive keeps Kafka topics as Parquet tables, on S3 or on disk, and reads
// them back exactly: keys, values, headers and timestamps are as they were produced.
//
// [Archive.Run] copies what is new, with the schemas that it needs, so an archive
// outlives the cluster and the registry. Runs may overlap or be killed at any point,
// and each committed record is still archived once. [Archive.Table] opens a topic
// for reading, and never returns records from damaged bytes. Each table is also a
// Delta Lake table that other engines can read; docs/format.md defines it.
//
// Archives and tables are safe for concurrent use.
package archive

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// A Record is one committed Kafka record. A nil key, value or header value is null.
type Record = record.Record

// A Header is one of a [Record]'s headers.
type Header = record.Header

// A TimestampType says who set a [Record]'s timestamp.
type TimestampType = record.TimestampType

// The values are Kafka's own.
const (
	NoTimestamp   = record.NoTimestamp
	CreateTime    = record.CreateTime
	LogAppendTime = record.LogAppendTime
)

// A Schema is what [Table.Schema] returns: a schema as its registry gave it.
type Schema = registry.Schema

// A Reference names a [Schema] that another refers to.
type Reference = registry.Reference

// A Range is the offsets, or the times in milliseconds since the epoch, from From
// up to but not including Until. An Until of math.MaxInt64 means no end.
type Range = record.Range

// ErrNoTable means that a topic has never been archived at that location.
var ErrNoTable = errors.New("not in the archive")

// An Archive is a set of tables, one for each life of each topic.
type Archive struct {
	layout table.Layout
	hold   *hold
}

// Open returns the archive at s3://bucket/prefix, file:///dir or a plain path. It
// checks that the store answers, and creates nothing: where there is no archive
// yet, it returns an empty one. The location of one table is an archive of that
// table alone.
//
// S3 is configured in the standard AWS ways, AWS_ENDPOINT_URL among them.
func Open(ctx context.Context, url string) (*Archive, error) { return Storage{}.Open(ctx, url) }

// Table returns the topic's newest table as it now stands, or [ErrNoTable].
func (a *Archive) Table(ctx context.Context, topic string) (*Table, error) {
	for t, err := range a.layout.Tables(ctx, topic) {
		if err != nil {
			return nil, err
		}
		if t.Topic().Name == topic {
			return a.newTable(t)
		}
	}
	return nil, a.noTable(topic)
}

func (a *Archive) noTable(topic string) error {
	return fault.WithHint(fault.Refusedf("topic %s is %w at %s", topic, ErrNoTable, a.layout.Store.URL("")),
		`check the archive's URL; "reprise archive ls" lists what it holds, and "reprise archive run" adds a topic`)
}

// Tables returns every table of the topic, from the oldest to the newest, or [ErrNoTable].
func (a *Archive) Tables(ctx context.Context, topic string) ([]*Table, error) {
	var tables []*Table
	for stored, err := range a.layout.Tables(ctx, topic) {
		if err != nil {
			return nil, err
		}
		if stored.Topic().Name != topic {
			continue
		}
		t, err := a.newTable(stored)
		if err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	if len(tables) == 0 {
		return nil, a.noTable(topic)
	}
	slices.Reverse(tables)
	return tables, nil
}

// Topics returns, in order, the topics that include names or matches and that
// exclude does not. Both take globs such as "orders.*", and an empty include takes
// all that the archive has. A glob that matches nothing yields [ErrNoTable]. It
// reads no log, so a topic that it returns may turn out to have no table.
func (a *Archive) Topics(ctx context.Context, include, exclude []string) ([]string, error) {
	all := len(include) == 0
	if all {
		include = []string{"*", "_*"}
	}
	set, err := topicset.New(include, exclude)
	if err != nil {
		return nil, err
	}
	var existing []string
	if set.HasGlobs() {
		if existing, err = a.layout.Topics(ctx); err != nil {
			return nil, err
		}
	}
	topics, idle := set.Choose(existing)
	if len(idle) > 0 && !all {
		return nil, a.noTable(idle[0])
	}
	return topics, nil
}
