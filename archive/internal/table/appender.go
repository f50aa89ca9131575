package table

import (
	"context"

	"github.com/reprise-stream/reprise/archive/internal/delta"
)

// An Appender is a table as an archiver holds it: its state, without its files. Only
// the methods of its Objects are safe for concurrent use.
type Appender struct {
	Objects
	*delta.Tail
	table *Table
}

// Appender takes over t, which exists and must not be used again.
func (t *Table) Appender() *Appender {
	return &Appender{Objects: t.Objects, Tail: t.log.Tail(), table: t}
}

// State is [Table.State].
func (a *Appender) State() (State, error) { return a.table.State() }

// Commit is [Table.Commit].
func (a *Appender) Commit(ctx context.Context, c Change) ([]Extent, error) {
	return a.table.Commit(ctx, c)
}
