package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/record"
)

// A pass reads some partitions of the source, and the outlets that they lead to.
type pass struct {
	*examination
	sources map[int32]bool
	cursors map[outlet]*cursor
	order   []*cursor
	strays  []stray
}

// A cursor is a pass's way through one outlet.
type cursor struct {
	*match.Matcher
	*pass
	outlet
	unread    record.Range
	limit     int           // of a fetch
	first     bool          // no pass has been here, so this one answers for what is nobody's
	absent    []match.Entry // from a compacted outlet
	ambiguous bool          // equal records can be mistaken for each other
}

// room is how many records may be held for each of three purposes, in half the memory.
func (x *examination) room() int { return int(x.options.Memory / 2 / 3 / match.EntryBytes) }

func (x *examination) newPass(partitions []int32) *pass {
	p := &pass{examination: x, sources: map[int32]bool{}, cursors: map[outlet]*cursor{}}
	for _, partition := range partitions {
		p.sources[partition] = true
	}
	for _, out := range x.outputs {
		due := map[int32]bool{}
		for _, partition := range partitions {
			due[partition%max(out.spread, 1)] = true
		}
		ambiguous := !out.labelled && (x.shared(out) || (out.compacted && out.stamped))
		for partition := range out.Partitions {
			at := outlet{out, partition}
			if due[partition] || (out.spread == 0 && partitions != nil) || (partitions == nil && !x.examined[at]) {
				p.cursors[at] = &cursor{pass: p, outlet: at, unread: out.written[partition], first: !x.examined[at], ambiguous: ambiguous}
				p.order = append(p.order, p.cursors[at])
			}
		}
	}
	for _, c := range p.order {
		const leastRoom, smallRecord = 64, 32
		room := max(x.room()/len(p.order), leastRoom)
		c.limit = min(room*smallRecord, 1<<20)
		c.Matcher = match.New(c, match.Options{
			Start: c.unread.From, Room: room, Alone: len(partitions) <= 1, Labelled: c.labelled, Compacted: c.compacted, Headless: c.lost[c.partition],
		})
	}
	return p
}

// Read returns the next records that may be this pass's.
func (c *cursor) Read(ctx context.Context) (found []match.Entry, last bool, err error) {
	var records []record.Record
	if !c.unread.Empty() {
		records, c.unread.From, err = c.target.Fetch(ctx, c.Topic, c.partition, c.unread, c.limit)
	}
	for i := range records {
		if from, ours := c.claims(&records[i]); ours {
			e := c.entry(&records[i])
			e.From = from
			found = append(found, e)
		}
	}
	return found, c.unread.Empty(), err
}

// claims reports whether this pass must account for a record.
func (c *cursor) claims(r *record.Record) (match.Origin, bool) {
	if !c.labelled {
		if c.first {
			c.unlabelled++
		}
		return match.Nowhere, true
	}
	from, ours := originOf(r, c.plan.Name, c.plan.Source.Topic)
	if !ours {
		if c.first {
			c.Others++
		}
		return from, false
	}
	if c.later(from) {
		return from, false
	}
	_, examined := c.manifest.Selection.Offsets[from.Partition]
	if examined && (c.spread == 0 || from.Partition%c.spread == c.partition) {
		return from, c.sources[from.Partition]
	}
	return from, c.first
}

// originOf reports whether a record names a job, and returns its place in that job's source.
func originOf(r *record.Record, job, topic string) (match.Origin, bool) {
	name, _ := r.Header(header.Job)
	return placeIn(r, topic), string(name) == job
}

// placeIn returns match.Nowhere unless a record says that it has come from that topic.
func placeIn(r *record.Record, topic string) match.Origin {
	text, _ := r.Header(header.Source)
	if place, ok := header.ParsePlace(text); ok && place.Topic == topic && place.Partition >= 0 && place.Offset >= 0 {
		return match.Origin{Partition: place.Partition, Offset: place.Offset}
	}
	return match.Nowhere
}

// later reports whether a run may have written a record after the checkpoint that is verified.
func (x *examination) later(from match.Origin) bool {
	if from == match.Nowhere || from.Offset < x.state.Checkpoint.Positions[from.Partition] {
		return false
	}
	shard := x.latest.Of(int(from.Partition) % max(x.manifest.Shards, 1))
	goesOn := !shard.Done || (shard.Pulse.Following && shard.Pulse.Ended == "")
	return from.Offset < shard.Positions[from.Partition] || (x.manifest.AtLeastOnce && goesOn)
}

// Paired counts a record that is there.
func (c *cursor) Paired(want, got match.Entry, crossed *match.Entry) {
	c.Matched++
	c.found(want.From, got)
	switch got.From = want.From; {
	case crossed == nil:
	case c.ambiguous:
		c.shuffled++
	default:
		c.note(&c.Reordered, c.difference(kindReordered, c.outlet, got, fmt.Sprintf("it has changed places with %s, at offset %d", c.place(crossed.From), crossed.Offset)))
	}
}

// found is told where the record from a place is, changed or not.
func (c *cursor) found(from match.Origin, got match.Entry) {
	if !c.labelled {
		c.unlabelled--
		c.trace.own(from, c.partition, got.Offset)
	}
}

// Unpaired takes a missing record and a stray that stand for the same one to be a change.
func (c *cursor) Unpaired(missing, strays []match.Entry) {
	// Without provenance, that is the key and the time.
	identity := func(e match.Entry) match.Entry {
		if c.labelled {
			return match.Entry{From: e.From, Drained: e.Drained}
		}
		return match.Entry{Print: match.Print{Key: e.Key, Timestamp: e.Timestamp}}
	}
	alike, changed := map[match.Entry][]int{}, map[int]bool{}
	for i, e := range strays {
		if len(missing) > 0 && (c.labelled || (!c.stamped && !c.compacted)) {
			alike[identity(e)] = append(alike[identity(e)], i)
		}
	}
	for _, want := range missing {
		if !c.labelled {
			c.trace.absent(want.From, c.partition, want.Offset)
		}
		candidates := alike[identity(want)]
		if len(candidates) == 0 {
			c.miss(want)
			continue
		}
		got := strays[candidates[0]]
		alike[identity(want)], changed[candidates[0]], got.From = candidates[1:], true, want.From
		c.found(want.From, got)
		c.note(&c.Changed, c.difference(kindChanged, c.outlet, got, "it differs in its "+strings.Join(want.Differing(got.Print), " and ")))
	}
	for i, e := range strays {
		if !changed[i] {
			c.keep(stray{outlet: c.outlet, Entry: e})
		}
	}
}

func (c *cursor) miss(e match.Entry) {
	switch {
	case e.Superseded:
		c.Proof.Compacted++
	case !c.compacted:
		c.noteMissing(e)
	case len(c.absent) < c.Room:
		c.absent = append(c.absent, e)
	default:
		c.unsure++
	}
}

func (c *cursor) noteMissing(e match.Entry) {
	detail := fmt.Sprintf("it was due at offset %d or later", e.Offset)
	if c.Headless && e.Offset == c.Start {
		detail = fmt.Sprintf("the offsets before %d have expired or were deleted", c.Start)
	}
	c.note(&c.Missing, c.difference(kindMissing, c.outlet, e, detail))
}

// finish reads to the end. Of what a compacted outlet lacks, it excuses each record whose
// key was written again, by anyone.
func (c *cursor) finish(ctx context.Context) error {
	if err := c.Finish(ctx); err != nil {
		return err
	}
	c.examined[c.outlet] = true
	if len(c.absent) == 0 {
		return nil
	}
	last := map[uint64]int64{}
	for _, e := range c.absent {
		last[e.Key] = -1
	}
	for r, err := range c.target.Records(ctx, c.Topic, c.partition, c.written[c.partition]) {
		if err != nil {
			return err
		}
		key := match.Hash(r.Key)
		if _, sought := last[key]; sought {
			last[key] = r.Offset
		}
	}
	for _, e := range c.absent {
		if last[e.Key] > e.Offset {
			c.Proof.Compacted++
		} else {
			c.noteMissing(e)
		}
	}
	return nil
}
