// Package vitals carries what a run knows of itself to whoever monitors it.
//
// The listener travels in the context, as net/http/httptrace's does, so that what is
// measured can change without the public options of archive and replay changing.
package vitals

import (
	"context"
	"time"
)

// A Listener is called from any goroutine, and must not wait.
type Listener interface {
	// Named gives the name of a replay or a drain, before all else.
	Named(name string)
	Job(Job)
	// Chosen gives, in order, all the topics that an archiver now has in its care.
	Chosen(topics []string)
	Table(Table)
}

// A Job is a replay of one topic, or a drain, as of its last checkpoint. The listener
// may keep its maps.
type Job struct {
	Topic                                                  string
	Total, Read, Published, Filtered, Duplicates, Rejected int64
	Bytes                                                  int64
	Rejections, Violations                                 map[string]int64 // by reason
	Versions                                               map[string]int64

	Paused      bool
	Throttled   float64 // seconds, in this run
	Behind      *int64  // offsets of a source that is followed
	ConsumerLag *int64  // of the slowest protected group
	Pending     *int64  // letters that a drain leaves
}

// A Table is the archiving of one topic. Its counts are of this run.
type Table struct {
	Topic                string
	Records, Bytes, Gaps int64
	Failing              bool
	Backlog              *int64 // offsets; nil if the table could not be opened

	// Each of these is zero if it is unknown, or there is none.
	CaughtUp  time.Time     // the table holds all that Kafka had then
	Retention time.Duration // how long Kafka keeps a record
	Deadline  time.Time     // when it may drop one that the table lacks
}

type key struct{}

// With returns a context whose runs report to l.
func With(ctx context.Context, l Listener) context.Context { return context.WithValue(ctx, key{}, l) }

// From returns the context's listener, or Deaf.
func From(ctx context.Context) Listener {
	if l, ok := ctx.Value(key{}).(Listener); ok {
		return l
	}
	return Deaf
}

// Deaf ignores everything.
var Deaf Listener = deaf{}

type deaf struct{}

func (deaf) Named(string)    {}
func (deaf) Job(Job)         {}
func (deaf) Chosen([]string) {}
func (deaf) Table(Table)     {}
