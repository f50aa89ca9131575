package engine

import (
	"bytes"
	"slices"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// sample keeps the first event of each version that would be published.
func (p *preparation) sample(s step) {
	if s.Record == nil || !s.Result.published() {
		return
	}
	o, rt, read := s.Result, s.Result.route, s.Record
	if rt == nil || rt.upcaster == nil || rt.counted == "" || slices.ContainsFunc(p.report.Samples, func(have Sample) bool { return have.Version == rt.counted }) {
		return
	}
	if o.letter != nil {
		read = &o.letter.view
	}
	sample := Sample{Partition: s.Partition, Offset: s.Record.Offset, Version: rt.counted, Before: bytes.Clone(read.Value)}
	if rt.json && rt.terms.private() { // its names and its shape need not be the schema's
		sample.Before = quoteJSON(withheld)
	} else if !rt.json {
		body := bodyOf(read, rt.id.Kind(), framing.Value, rt.schema != nil, rt.Message != "")
		var unshaped error // it is JSON that only a repair has made fit its schema
		if sample.Before, unshaped = rt.upcaster.JSON(rt.in, body); unshaped != nil && rt.terms.private() {
			sample.Before = quoteJSON(withheld)
		} else if unshaped != nil {
			sample.Before = bytes.Clone(body)
		}
	}
	if sample.After = sample.Before; rt.changes() {
		written := &record.Record{Value: o.message.Value, Headers: o.message.Headers}
		sample.After = rt.showWritten(written, p.targetRegistry.Style().Kind, framing.Value)
	}
	p.report.Samples = append(p.report.Samples, sample)
	slices.SortFunc(p.report.Samples, func(a, b Sample) int { return units.CompareNumbered(a.Version, b.Version) })
}

// changes reports whether a route's payloads are written anew.
func (r *route) changes() bool { return r.program != nil || (r.terms != nil && r.terms.masks) }

// showWritten decodes what a route that changes has just written, which cannot fail.
func (r *route) showWritten(written *record.Record, kind framing.Kind, part framing.Part) []byte {
	framed, indexed := true, r.Message != ""
	if r.program != nil {
		framed, indexed = r.binding != nil, r.program.index != ""
	} else if r.binding == nil {
		kind = r.id.Kind()
	}
	shown, _ := r.upcaster.OutputJSON(bodyOf(written, kind, part, framed, indexed))
	return shown
}

// bodyOf returns a payload without the id and the message index that it is known to have.
func bodyOf(r *record.Record, kind framing.Kind, part framing.Part, framed, indexed bool) []byte {
	frame, _ := kind.Parse(r, part)
	switch {
	case !framed:
		return part.Of(r)
	case indexed:
		_, frame.Body = frame.Message(r, part)
	}
	event, _ := frame.Event()
	return event
}
