// Package delta is the commit log of an archived table: the part of the Delta
// Lake protocol that docs/format.md uses, with checksums added.
//
// Creating the next numbered entry is the only commit point. Entries are never
// deleted, so a writer that has fallen behind cannot commit before it has read
// all that it missed.
package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"time"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/archive/internal/store"
)

// A Log is a table's state as of the last entry read or written. Callers do not
// change its fields. It is not safe for concurrent use.
type Log struct {
	Metadata *Metadata
	Domains  map[string]string
	Files    map[string]*Add // by path
	// Removed holds, by path, the files that were taken out and may still be stored.
	Removed map[string]*Remove

	store        store.Store
	version      int64 // -1 until there is an entry
	checkpointed int64 // the version of the last checkpoint, or 0
	protocol     *Protocol
}

func newLog(s store.Store) *Log {
	return &Log{Domains: map[string]string{}, Files: map[string]*Add{}, Removed: map[string]*Remove{}, store: s, version: -1}
}

// Open reads the log of the table at the root of s, which need not exist yet.
func Open(ctx context.Context, s store.Store) (*Log, error) {
	l := newLog(s)
	if err := l.readCheckpoint(ctx); err != nil && !errors.Is(err, errUnsound) {
		return nil, err
	}
	if err := l.CatchUp(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// Present reports whether the root of s has a log, without reading it.
func Present(ctx context.Context, s store.Store) (bool, error) {
	for name, err := range s.List(ctx, logDir, "") {
		if _, ok := entryVersion(name); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// Exists reports whether the table has been created.
func (l *Log) Exists() bool { return l.version >= 0 }

// Entries returns the number of entries that l has applied.
func (l *Log) Entries() int64 { return l.version + 1 }

// CatchUp applies the entries that follow the last one applied.
func (l *Log) CatchUp(ctx context.Context) error {
	newest, err := l.newest(ctx)
	if err != nil {
		return err
	}
	for e := range l.entries(ctx, l.version+1, newest) {
		if e.err != nil {
			return e.err
		}
		l.apply(e.version, e.actions)
	}
	if l.Exists() && (l.protocol == nil || l.Metadata == nil) {
		return Damaged(l.store.URL(logDir), errors.New("it has no protocol or no metadata"))
	}
	return nil
}

// History yields the values that a domain was given, from that entry on.
func (l *Log) History(ctx context.Context, domain string, from int64) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for e := range l.entries(ctx, from, l.version) {
			if e.err != nil {
				yield("", e.err)
				return
			}
			for _, a := range e.actions {
				if a.Domain != nil && a.Domain.Name == domain && !a.Domain.Removed && !yield(a.Domain.Value, nil) {
					return
				}
			}
		}
	}
}

// newest lists the log, since probing for the next entry would stop at a hole.
func (l *Log) newest(ctx context.Context) (int64, error) {
	newest, after := l.version, ""
	if l.Exists() {
		after = entryName(l.version)
	}
	for name, err := range l.store.List(ctx, logDir, after) {
		if err != nil {
			return 0, err
		}
		if version, ok := entryVersion(name); ok {
			newest = max(newest, version)
		}
	}
	return newest, nil
}

func (l *Log) apply(version int64, actions []Action) {
	l.version = version
	for _, a := range actions {
		switch {
		case a.Protocol != nil:
			l.protocol = a.Protocol
		case a.Metadata != nil:
			l.Metadata = a.Metadata
		case a.Domain != nil && a.Domain.Removed:
			delete(l.Domains, a.Domain.Name)
		case a.Domain != nil:
			l.Domains[a.Domain.Name] = a.Domain.Value
			l.expire(a.Domain)
		case a.Add != nil:
			l.Files[a.Add.Path] = a.Add
			delete(l.Removed, a.Add.Path)
		case a.Remove != nil:
			l.Removed[a.Remove.Path] = a.Remove
			delete(l.Files, a.Remove.Path)
		}
	}
}

// Writable refuses a table that asks more of its writers than this release knows.
func (l *Log) Writable() error {
	if !l.Exists() {
		return nil
	}
	return l.protocol.writable(l.store.URL(""))
}

// Commit appends the actions that propose returns, if any. Each time another
// writer gets in first, it reads that writer's entries and calls propose again.
// After an error the commit may or may not have been made.
func (l *Log) Commit(ctx context.Context, propose func() ([]Action, error)) error {
	for {
		if err := l.Writable(); err != nil {
			return err
		}
		actions, err := propose()
		if err != nil || len(actions) == 0 {
			return err
		}
		entry, err := encodeEntry(actions)
		if err != nil {
			return err
		}
		next := l.version + 1
		if len(entry) > store.MaxWhole {
			return fmt.Errorf("%s would be too large to read; change fewer files at once", l.store.URL(entryKey(next)))
		}
		if err = l.store.Create(ctx, entryKey(next), entry); err == nil {
			l.apply(next, actions)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := l.CatchUp(ctx); err != nil {
			return err
		}
		if l.version < next {
			return fmt.Errorf("%s exists, but the store does not list it", l.store.URL(entryKey(next)))
		}
	}
}

// Genesis returns the actions that create a table with that Delta schema.
func Genesis(schema string, properties map[string]string) []Action {
	all := map[string]string{
		formatProperty: firstFormat,
		// Engines that cannot commit can still tidy a log, and must leave this one whole.
		"delta.enableExpiredLogCleanup": "false",
		"delta.logRetentionDuration":    "interval 15000 days",
	}
	maps.Copy(all, properties)
	return []Action{
		{Protocol: &Protocol{MinReaderVersion: readerVersion, MinWriterVersion: writerVersion, WriterFeatures: writerFeatures}},
		{Metadata: &Metadata{
			ID:               uuid.NewString(),
			Format:           FileFormat{Provider: "parquet", Options: map[string]string{}},
			Schema:           schema,
			PartitionColumns: []string{},
			Properties:       all,
			CreatedTime:      time.Now().UnixMilli(),
		}},
	}
}
