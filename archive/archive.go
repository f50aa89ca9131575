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

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Record is one committed Kafka record. A nil key, value or header value is null.
type Record = record.Record

// A Range is the offsets, or the times in milliseconds since the epoch, from From
// up to but not including Until. An Until of math.MaxInt64 means no end.
type Range = record.Range

// ErrNoTable means that a topic has never been archived at that location.
var ErrNoTable = errors.New("not in the archive")

// An Archive is a set of tables, one for each life of each topic.
type Archive struct{ layout table.Layout }

// Open returns the archive at s3://bucket/prefix, file:///dir or a plain path. It
// checks that the store answers, and creates nothing: where there is no archive
// yet, it returns an empty one. The location of one table is an archive of that
// table alone.
//
// S3 is configured in the standard AWS ways, AWS_ENDPOINT_URL among them.
func Open(ctx context.Context, url string) (*Archive, error) {
	s, err := store.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	layout, err := table.NewLayout(ctx, s)
	if err != nil {
		return nil, err
	}
	return &Archive{layout: layout}, nil
}

// Table returns the topic's newest table as it now stands, or [ErrNoTable].
func (a *Archive) Table(ctx context.Context, topic string) (*Table, error) {
	for t, err := range a.layout.Tables(ctx, topic) {
		if err != nil {
			return nil, err
		}
		if t.Topic().Name == topic {
			return newTable(t)
		}
	}
	return nil, a.noTable(topic)
}

func (a *Archive) noTable(topic string) error {
	return fault.WithHint(fault.Refusedf("topic %s is %w at %s", topic, ErrNoTable, a.layout.Store.URL("")),
		`check the archive's URL; "reprise archive ls" lists what it holds`)
}

// List describes the tables of the topics, or all tables if none is named, sorted
// by topic and then from the oldest to the newest. It reads only their logs. A
// named topic that has no table yields [ErrNoTable].
func (a *Archive) List(ctx context.Context, topics ...string) ([]Summary, error) {
	named := len(topics) > 0
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	if !named {
		var err error
		if topics, err = a.layout.Topics(ctx); err != nil {
			return nil, err
		}
	}
	found := make([][]Summary, len(topics))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, topic := range topics {
		group.Go(func() (err error) {
			if found[i], err = a.summarize(ctx, topic, named); err == nil && named && len(found[i]) == 0 {
				return a.noTable(topic)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return append([]Summary{}, slices.Concat(found...)...), nil
}

// summarize describes the tables in a topic's directory, or exactly the topic's own.
func (a *Archive) summarize(ctx context.Context, topic string, exactly bool) ([]Summary, error) {
	var summaries []Summary
	for stored, err := range a.layout.Tables(ctx, topic) {
		if err != nil {
			return nil, err
		}
		if exactly && stored.Topic().Name != topic {
			continue
		}
		t, err := newTable(stored)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, t.Summary())
	}
	slices.Reverse(summaries)
	return summaries, nil
}
