package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/memo"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// Reasons for a rejection that are given here; the upcaster has more.
const (
	reasonDecode        = "decode"
	reasonUnknownSchema = "unknown_schema"
	reasonSchema        = "schema"
	reasonUpcast        = "upcast"
	reasonTooLarge      = "too_large"
	reasonNullKey       = "null_key"
	reasonTimestamp     = "timestamp"
)

// An input is a record on its way to a converter.
type input struct {
	upcast.Event                   // but for what the converter finds out
	headers      []record.Header   // those to publish
	schemas      map[string]string // as in a source.Batch
	place        header.Place      // for provenance
	origin       header.Place      // for a reject
	partition    int32             // the one to keep, or to go by where there is no key
}

// A converter turns batches of records into outcomes. It belongs to one worker,
// and only reads what it shares with the others.
type converter struct {
	plan            *plan.Plan
	routing         *routing
	source          *source.Source
	style           framing.Style // the target's
	output, rejects *destination

	workers   memo.Map[*upcast.Upcaster, *upcast.Worker]
	job       []byte // its name
	partition partitioner
	keepTime  bool
	restores  bool // the target has the source's name
	compacted bool
	maxBytes  int

	// For the batch in hand.
	routes         memo.Map[framedBy, *route]
	leavesKeys     bool
	oldest, newest int64           // the timestamps that the target takes
	arena          []byte          // holds the bytes of the outcomes
	headers        []record.Header // and their headers
	in             input
	seen           judgement // in the event, or the piece of it, that is in hand
}

func (p *preparation) newConverter() func(*source.Batch, []outcome) {
	return p.converter().convertBatch
}

func (p *preparation) converter() *converter {
	return &converter{
		plan: p.plan, routing: &p.routing, source: p.source, style: p.targetRegistry.Style(), output: p.output, rejects: p.rejects,

		job:       []byte(p.plan.Name),
		partition: newPartitioner(p.plan.Target.Partitioner, p.output.Partitions),
		keepTime:  p.plan.Target.Timestamps == plan.KeepTimestamps && !p.output.stampsOnAppend(),
		restores:  !p.plan.Drains() && p.output.Name == p.plan.Source.Topic,
		compacted: p.output.settings.Policy("compact"),
		maxBytes:  p.output.maxBytes(),
	}
}

func (c *converter) convertBatch(batch *source.Batch, outcomes []outcome) {
	c.begin()
	c.arena, c.headers = batch.Room.Bytes.Spare(), batch.Room.Headers.Spare()
	if cap(c.arena) == 0 {
		c.makeRoom(batch.Records)
	}
	place := header.Place{Topic: c.plan.Source.Topic, Partition: batch.Partition}
	in := &c.in
	*in = input{Event: upcast.Event{Topic: place.Topic}, schemas: batch.Schemas, place: place, origin: place, partition: place.Partition}
	for i := range outcomes {
		r := &batch.Records[i]
		if outcomes[i].filtered = !c.plan.Source.Sample.Takes(r); outcomes[i].filtered {
			continue
		}
		in.Record, in.headers, in.place.Offset, in.origin.Offset = r, r.Headers, r.Offset, r.Offset
		c.convert(&outcomes[i])
	}
	batch.Room.Bytes.Keep(c.arena)
	batch.Room.Headers.Keep(c.headers)
}

// makeRoom guesses what the outcomes of records will take, where no earlier batch has left its room.
func (c *converter) makeRoom(records []record.Record) {
	const addedBytes, addedHeaders = 64, 2 // for each record
	bytes, headers := 0, 0
	for i := range records {
		bytes += addedBytes
		headers += addedHeaders + len(records[i].Headers)
		if c.routing.values.decodes {
			bytes += len(records[i].Value)
		}
	}
	c.arena, c.headers = make([]byte, 0, bytes), make([]record.Header, 0, headers)
}

// begin starts on a batch.
func (c *converter) begin() {
	c.arena, c.headers, c.leavesKeys = nil, nil, c.routing.leavesKeys()
	c.oldest, c.newest = c.output.timestampBounds(time.Now().UnixMilli())
	c.routes.Clear()
}

// convertLetter leaves pending what cannot be selected, or has no rejects topic to go to.
func (c *converter) convertLetter(reader *dlq.Reader, l *letter, o *outcome) {
	first, place := len(c.headers), header.Place{Topic: l.topic, Partition: l.view.Partition, Offset: l.view.Offset}
	c.headers = reader.Clean(c.headers, &l.Letter, l.view.Headers)
	c.in = input{Event: l.event(), headers: slices.Clip(c.headers[first:]), schemas: l.schemas, place: place, origin: place, partition: l.at.Partition}
	if l.Topic != "" {
		c.in.origin = header.Place{Topic: l.Topic, Partition: l.Partition, Offset: l.Offset}
	}
	if l.Partition >= 0 {
		c.in.partition = l.Partition
	}
	c.routes.Clear() // letters of one batch can have schemas from several places
	c.convert(o)
	o.held = o.rejection != nil && (c.rejects == nil || o.rejection.Reason == reasonWhere)
}

// convert fills in the outcome of c.in.
func (c *converter) convert(o *outcome) {
	c.in.NextPiece = false
	o.rejection = c.publishable(c.in.Record, o)
	for c.in.NextPiece = true; o.split && o.rejection == nil; {
		piece := outcome{letter: o.letter, route: o.route}
		piece.rejection = c.publishable(c.in.Record, &piece)
		o.join(&piece)
	}
	if o.rejection != nil && c.rejects != nil {
		o.message = c.rejectMessage(o.rejection)
	}
}

// publishable fills in o for a record that is published or filtered.
func (c *converter) publishable(r *record.Record, o *outcome) *upcast.Rejection {
	m := &o.message
	m.Topic, m.Key, m.Value, m.Headers, m.Timestamp = c.output.Name, r.Key, r.Value, c.in.headers, kafka.Now
	c.in.Repaired, c.seen = repairsOf(r), judgement{}
	var rejection *upcast.Rejection
	if o.route, rejection = c.convertValue(o); rejection != nil || o.filtered {
		return rejection
	}
	if !c.leavesKeys {
		if _, rejection = c.convertPart(framing.Key, o); rejection != nil || o.filtered {
			return rejection
		}
	}
	if rejection = c.holdToTerms(o); rejection != nil {
		return rejection
	}
	if c.keepTime {
		m.Timestamp = r.Timestamp
	}
	if c.plan.Target.Provenance {
		m.Headers = c.withProvenance(m.Headers, o.extras().repairs)
	}
	m.Partition = c.partition(m.Key, c.in.partition)
	o.size = m.Size()
	return c.unacceptable(m, o.size)
}

// keep takes the arena with something appended, and returns that something. It is never
// nil, which would make a tombstone of an event that takes no bytes.
func (c *converter) keep(grown []byte) []byte {
	if grown == nil {
		return []byte{}
	}
	kept := grown[len(c.arena):len(grown):len(grown)]
	c.arena = grown
	return kept
}

// unacceptable rejects what the broker would refuse, since its refusal would
// fail the whole transaction and not say for which record.
func (c *converter) unacceptable(m *kafka.Message, size int) *upcast.Rejection {
	const noTimestamp = -1
	switch {
	case size+m.MostOverhead() > c.maxBytes && m.BatchSize() > c.maxBytes:
		return &upcast.Rejection{Reason: reasonTooLarge, Message: fmt.Sprintf("the record is %s bytes, and max.message.bytes of %s leaves room for %s", units.Count(int64(m.BatchSize())), m.Topic, units.Count(int64(c.maxBytes)))}
	case m.Key == nil && c.compacted:
		return &upcast.Rejection{Reason: reasonNullKey, Message: fmt.Sprintf("the record has no key, and %s is compacted", m.Topic)}
	case c.keepTime && m.Timestamp != noTimestamp && (m.Timestamp < c.oldest || m.Timestamp > c.newest):
		return &upcast.Rejection{Reason: reasonTimestamp, Message: fmt.Sprintf("%s cannot take the timestamp %d", m.Topic, m.Timestamp)}
	}
	return nil
}
