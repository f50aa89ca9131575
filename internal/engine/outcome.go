package engine

import (
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/dedupe"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/upcast"
)

// An outcome is what becomes of one record: it is filtered, rejected, a duplicate, or else published.
// There is one for each record in memory, so what most records lack is kept apart.
type outcome struct {
	message   kafka.Message // for the target or the rejects topic
	rejection *upcast.Rejection
	route     *route  // the value's, if it has one
	letter    *letter // in a drain
	rare      *extras
	identity  dedupe.ID
	size      int // of all that is published

	filtered, duplicate bool
	held                bool // in a drain: it is rejected, and stays pending
	split               bool // a function has split the event, and there is another piece to ask for
}

// extras are the part of an outcome that is usually empty.
type extras struct {
	more              []kafka.Message // follow its message, if a function has split the event
	repairs, warnings []string
	violations        []*upcast.Rejection // that were only observed
}

var noExtras extras

// extras returns them for reading.
func (o *outcome) extras() *extras {
	if o.rare == nil {
		return &noExtras
	}
	return o.rare
}

// amend returns them for changing.
func (o *outcome) amend() *extras {
	if o.rare == nil {
		o.rare = new(extras)
	}
	return o.rare
}

func (o *outcome) warn(name string) {
	rare := o.amend()
	rare.warnings = append(rare.warnings, name)
}

func (o *outcome) observe(violation *upcast.Rejection) {
	rare := o.amend()
	rare.violations = append(rare.violations, violation)
}

// note adds what an upcaster has made of the key or the value.
func (o *outcome) note(result *upcast.Result) {
	if o.filtered = result.Filtered; len(result.Repairs)+len(result.Warnings)+len(result.Violations) > 0 {
		e := o.amend()
		e.repairs, e.warnings = append(e.repairs, result.Repairs...), append(e.warnings, result.Warnings...)
		e.violations = append(e.violations, result.Violations...)
	}
}

func (o *outcome) published() bool { return !o.filtered && o.rejection == nil && !o.duplicate }

// leaves reports whether the message is sent, to the target or to the rejects topic.
func (o *outcome) leaves() bool { return !o.filtered && !o.held && !o.duplicate }

func (o *outcome) appendMessages(to []*kafka.Message) []*kafka.Message {
	to = append(to, &o.message)
	more := o.extras().more
	for i := range more {
		to = append(to, &more[i])
	}
	return to
}

// join adds the next piece of a split event. The record is published whole or not at
// all, and is a duplicate only if each of its pieces is.
func (o *outcome) join(piece *outcome) {
	switch o.split = piece.split; {
	case piece.rejection != nil || o.filtered:
		*o = *piece
	case !piece.filtered:
		o.size, o.identity = o.size+piece.size, dedupe.Join(o.identity, piece.identity)
		e, its := o.amend(), piece.extras()
		e.more, e.violations = append(e.more, piece.message), append(e.violations, its.violations...)
		e.warnings = union(e.warnings, its.warnings)
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
