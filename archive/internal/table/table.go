// Package table gives meaning to a table's log: which topic it holds, how far
// each partition is archived, and which schemas its ids stand for.
// docs/format.md defines all that it stores.
package table

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// The table properties that identify the topic.
const (
	topicProperty   = "reprise.topic"
	topicIDProperty = "reprise.topicId"
	clusterProperty = "reprise.cluster"
)

// A Table is the archive of one life of one topic. Its methods are not safe for
// concurrent use, but those of its Objects are.
type Table struct {
	Objects
	log *delta.Log
}

// Open reads the log of the table at the root of s, which need not exist yet.
func Open(ctx context.Context, s store.Store) (*Table, error) {
	log, err := delta.Open(ctx, s)
	if err == nil && !log.Exists() {
		err = checkUnwritten(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	return &Table{Objects: Objects{store: s}, log: log}, nil
}

// checkUnwritten tells a table that is yet to be created from one that has lost
// its log: data files are written only after the first entry.
func checkUnwritten(ctx context.Context, s store.Store) error {
	for _, err := range s.List(ctx, dataDir, "") {
		if err != nil {
			return err
		}
		if justCreated, err := delta.Present(ctx, s); justCreated || err != nil {
			return err
		}
		return delta.Damaged(s.URL(""), errors.New("it has data files but no log"))
	}
	return nil
}

// Exists reports whether the table has been created.
func (t *Table) Exists() bool { return t.log.Exists() }

// Topic identifies the topic of a table that exists. It has no partition count.
func (t *Table) Topic() kafka.Topic {
	p := t.log.Metadata.Properties
	return kafka.Topic{Name: p[topicProperty], ID: p[topicIDProperty], Cluster: p[clusterProperty]}
}

// Create makes the table for topic, with each partition's cursor at the start of
// its range, unless it exists. It reports whether this call made it.
func (t *Table) Create(ctx context.Context, topic kafka.Topic, offsets []record.Range) (created bool, err error) {
	err = t.log.Commit(ctx, func() ([]delta.Action, error) {
		if created = !t.Exists(); !created {
			return nil, nil
		}
		e := edit{log: t.log, actions: delta.Genesis(datafile.DeltaSchema, map[string]string{
			topicProperty: topic.Name, topicIDProperty: topic.ID, clusterProperty: topic.Cluster,
		})}
		e.set(topicDomain, Description{Partitions: topic.Partitions})
		for p, r := range offsets {
			e.set(partitionDomain+strconv.Itoa(p), Partition{Offsets: record.Range{From: r.From, Until: r.From}})
		}
		return e.actions, e.err
	})
	return created && err == nil, err
}

// Checkpoint stores a checkpoint if that many entries have followed the last.
func (t *Table) Checkpoint(ctx context.Context, interval int64) error {
	return t.log.Checkpoint(ctx, interval)
}

// Audit is like Open, but reads the whole log and returns all that is wrong with
// it. The table is nil if the damage keeps it from being opened.
func Audit(ctx context.Context, s store.Store) (t *Table, damage []error, err error) {
	log, damage, err := delta.Audit(ctx, s)
	if log == nil {
		return nil, damage, err
	}
	if !log.Exists() {
		if err := checkUnwritten(ctx, s); errors.Is(err, fault.ErrHistory) {
			return nil, append(damage, err), nil
		} else if err != nil {
			return nil, nil, err
		}
	}
	return &Table{Objects: Objects{store: s}, log: log}, damage, nil
}

// Entries returns the number of the log's entries that t has read or written.
func (t *Table) Entries() int64 { return t.log.Entries() }

// CatchUp reads the entries that other writers have added.
func (t *Table) CatchUp(ctx context.Context) error { return t.log.CatchUp(ctx) }

// Writable refuses a table that asks more of its writers than this release knows.
func (t *Table) Writable() error { return t.log.Writable() }

// Has reports whether all the files are in the table.
func (t *Table) Has(files ...*File) bool {
	return !slices.ContainsFunc(files, func(f *File) bool { return t.log.Files[f.Path] == nil })
}
