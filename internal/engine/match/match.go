// Package match pairs the records that a job should have written to a partition with
// those that are there, in one pass over each and in bounded memory.
//
// Records are paired by their contents, so provenance only speeds that up. No pair is
// ever made of records that differ: too little room can leave two equal ones unpaired
// in a partition that is already amiss, and cannot hide a difference.
package match

import (
	"context"
	"errors"
)

// ErrCrowded means that a Matcher needs more room, or fewer source partitions.
var ErrCrowded = errors.New("too many records are unpaired")

// A Partition is the one that is examined, and hears what is found in it.
type Partition interface {
	// Read returns the next records, and whether they are the last.
	Read(context.Context) (found []Entry, last bool, err error)
	// Paired is told of each pair. If it is out of order, crossed is the record that it
	// has changed places with.
	Paired(want, got Entry, crossed *Entry)
	// Unpaired is told of records that are given up on: at the end, or to make room.
	Unpaired(missing, strays []Entry)
}

// Options describe a partition.
type Options struct {
	Start int64 // the first offset that is read
	Room  int   // for the records that are wanted, and again for those read ahead
	// Alone means that the expected records are of one source partition. They have a
	// single order, so room can be made, and ErrCrowded does not occur.
	Alone bool
	// Labelled means that the records name their origins.
	Labelled bool
	// Compacted and Headless mean that records may have been deleted: anywhere, or before Start.
	Compacted, Headless bool
}

// A Matcher examines one partition.
type Matcher struct {
	Options
	partition Partition

	wanted, ahead pool
	ended         bool
	turns         int64
	paired        map[int32]Entry  // by source partition: the furthest pair
	reached       map[int32]int64  // by source partition: the origin of the last record read
	rewritten     map[uint64]int64 // by key of a wanted record: the last turn that had it
}

// New returns a Matcher that has read nothing.
func New(p Partition, o Options) *Matcher {
	return &Matcher{Options: o, partition: p, paired: map[int32]Entry{}, reached: map[int32]int64{}, rewritten: map[uint64]int64{}}
}

// Expect takes the next record that should be there. Those of one source partition
// must come in order.
func (m *Matcher) Expect(ctx context.Context, e Entry) error {
	m.turns++
	e.turn, e.Offset = m.turns, m.Start
	if last, begun := m.paired[e.From.Partition]; begun {
		e.Offset = last.Offset + 1
	}
	if _, watched := m.rewritten[e.Key]; watched {
		m.rewritten[e.Key] = e.turn
	}
	got, found := m.ahead.take(e.Print, e.Offset)
	for !found && m.canRead() && (!m.Labelled || m.reached[e.From.Partition] <= e.From.Offset) {
		if err := m.read(ctx); err != nil {
			return err
		}
		got, found = m.ahead.take(e.Print, e.Offset)
	}
	if !found {
		got, found = m.ahead.take(e.Print, m.Start)
	}
	if found {
		m.pair(e, got)
		return nil
	}
	if m.wanted.add(e); m.Compacted {
		m.rewritten[e.Key] = e.turn
	}
	return m.makeRoom(ctx, e.From.Partition)
}

// Finish reads the rest of the partition.
func (m *Matcher) Finish(ctx context.Context) error {
	for !m.ended {
		if !m.canRead() { // nothing more is expected, so it is safe to let them go
			origins := map[Origin]bool{}
			strays := m.ahead.remove(all)
			for _, e := range strays {
				origins[e.From] = true
			}
			m.giveUp(m.wanted.remove(func(e Entry) bool { return origins[e.From] }), strays)
		}
		if err := m.read(ctx); err != nil {
			return err
		}
	}
	m.giveUp(m.wanted.remove(all), m.ahead.remove(all))
	return nil
}

func (m *Matcher) canRead() bool { return !m.ended && m.ahead.size < m.Room }

func (m *Matcher) read(ctx context.Context) (err error) {
	var found []Entry
	found, m.ended, err = m.partition.Read(ctx)
	for _, got := range found {
		m.reached[got.From.Partition] = got.From.Offset
		if want, wanted := m.wanted.take(got.Print, m.Start); wanted {
			m.pair(want, got)
		} else {
			m.ahead.add(got)
		}
	}
	return err
}

func (m *Matcher) pair(want, got Entry) {
	last, begun := m.paired[want.From.Partition]
	var crossed *Entry
	if begun && (want.turn < last.turn) != (got.Offset < last.Offset) {
		crossed = new(last)
	}
	m.partition.Paired(want, got, crossed)
	if want.Offset = got.Offset; want.turn > last.turn {
		m.paired[want.From.Partition] = want
	}
}

// makeRoom reads on, or gives up on the records that are least likely to be paired.
func (m *Matcher) makeRoom(ctx context.Context, source int32) error {
	for m.wanted.size >= m.Room {
		if m.canRead() {
			if err := m.read(ctx); err != nil {
				return err
			}
			continue
		}
		if !m.Alone {
			return ErrCrowded
		}
		m.giveUp(m.hopeless(source))
	}
	return nil
}

// hopeless removes at least one record.
func (m *Matcher) hopeless(source int32) (missing, strays []Entry) {
	if m.Labelled {
		bound := m.wanted.furthest()
		if !m.ended {
			bound = min(bound, m.ahead.furthest())
		}
		passed := func(e Entry) bool { return e.From.Offset <= bound }
		return m.wanted.remove(passed), m.ahead.remove(passed)
	}
	last, begun := m.paired[source]
	missing = m.wanted.remove(func(e Entry) bool { return e.turn < last.turn })
	strays = m.ahead.remove(func(e Entry) bool { return e.Offset < last.Offset })
	switch {
	case missing != nil || strays != nil:
		return missing, strays
	case m.ended || m.Compacted || (m.Headless && !begun):
		return m.wanted.remove(all), nil
	default: // a long run of other producers' records
		return nil, m.ahead.remove(all)
	}
}

func (m *Matcher) giveUp(missing, strays []Entry) {
	for i, e := range missing {
		missing[i].Superseded = m.Compacted && (e.Value == Hash(nil) || m.rewritten[e.Key] > e.turn)
	}
	watched := map[uint64]int64{}
	for contents := range m.wanted.byPrint {
		if turn, has := m.rewritten[contents.Key]; has {
			watched[contents.Key] = turn
		}
	}
	m.rewritten = watched
	m.partition.Unpaired(missing, strays)
}
