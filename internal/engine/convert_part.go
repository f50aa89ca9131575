package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// A payload is a key or a value on its way through a converter.
type payload struct {
	part   framing.Part
	frame  framing.Frame
	framed bool
	body   []byte // the event, with nothing in front
	route  *route // nil if it has none
}

// convertPart puts the key or the value of c.in in o's message, and returns its route.
func (c *converter) convertPart(part framing.Part, o *outcome) (*route, *upcast.Rejection) {
	side, p := c.routing.side(part), payload{part: part}
	if side.markers == nil { // as open would, with less copying
		c.openFrame(&p)
	} else {
		p = c.open(part)
	}
	switch rt := p.route; {
	case part.Of(c.in.Record) == nil:
		return nil, c.pass(&p, o)
	case side.rendered != nil && isJSONObject(part.Of(c.in.Record)):
		return c.convertRendered(side.rendered, &p, o)
	case !side.decodes || (!p.framed && rt == nil && side.schemaless):
		return rt, c.pass(&p, o)
	case rt == nil:
		return nil, c.unroutable(side, &p)
	case rt.blocked != nil:
		return rt, rt.blocked
	case rt.upcaster == nil:
		return rt, c.pass(&p, o)
	default:
		return rt, c.decode(&p, o)
	}
}

// decode gives a payload to its route's upcaster.
func (c *converter) decode(p *payload, o *outcome) *upcast.Rejection {
	if err := p.inflate(); err != nil {
		return p.unreadable(err)
	}
	if p.route.program != nil {
		return c.rewrite(p, o)
	}
	if rejection := c.judge(p, o); rejection != nil || o.filtered {
		return rejection
	}
	return c.translate(&o.message, p)
}

// inflate makes body the event, where the frame does not hold it as it is.
func (p *payload) inflate() (err error) {
	if p.frame.Zlib || p.frame.AvroJSON {
		p.body, err = p.frame.Event()
	}
	return err
}

func (p *payload) unreadable(err error) *upcast.Rejection {
	return because(reasonDecode, "the %s cannot be read: %v", p.part, err)
}

// open finds a part's route. A marker in the event wins over what may only look like
// an id, the id of a version over a header, and a fixed version takes all else.
func (c *converter) open(part framing.Part) payload {
	r := c.in.Record
	whole := payload{part: part, body: part.Of(r)}
	if whole.body == nil {
		return whole
	}
	var fixed *route
	for _, m := range c.routing.side(part).markers {
		if m.Fixed != "" {
			fixed = m.routes[m.Fixed]
		} else if whole.route = m.find(r, whole.body); whole.route != nil && (m.Header == "" || !c.idWinsOver(&whole)) {
			return whole
		}
	}
	p := payload{part: part}
	c.openFrame(&p)
	if whole.route = fixed; p.route == nil && fixed != nil {
		return whole
	}
	return p
}

// idWinsOver reports whether a part that has a version's header has the id of a version as
// well. Its first bytes only look like another version's if the header's alone can read it.
func (c *converter) idWinsOver(marked *payload) bool {
	p := payload{part: marked.part}
	if c.openFrame(&p); p.route == nil || p.route.program == nil {
		return false
	}
	return p.route.version == marked.route.version || p.frame.InHeader || !marked.decodes() || p.decodes()
}

// decodes reports whether a payload is an event of its route's version.
func (p *payload) decodes() bool {
	if p.route.upcaster == nil || p.inflate() != nil {
		return false
	}
	_, err := p.route.upcaster.JSON(p.route.in, p.body)
	return err == nil
}

func (m *marker) find(r *record.Record, body []byte) *route {
	if m.Header != "" {
		label, _ := r.Header(m.Header)
		return m.routes[string(label)]
	}
	if label, ok := m.upcaster.VersionOf(body); ok {
		return m.routes[label]
	}
	return nil
}

// openFrame fills in a payload that has only its part.
func (c *converter) openFrame(p *payload) {
	part := p.part
	if p.frame, p.framed = c.source.Framing(c.in.schemas).Parse(c.in.Record, part); !p.framed {
		p.body = part.Of(c.in.Record)
		return
	}
	key := framedBy{part: part, id: p.frame.ID}
	if p.body, p.route = p.frame.Body, c.routeOf(key); p.route != nil && p.route.Message != "" {
		key.index, p.body = p.frame.Message(c.in.Record, part)
		first := p.route
		if p.route = c.routeOf(key); p.route == nil { // the census lists only so many
			p.route = &route{blocked: noSuchMessage(first)}
		}
	}
}

func (c *converter) routeOf(key framedBy) *route {
	rt, known := c.routes.Get(key)
	if !known {
		rt = c.routing.find(key, c.in.schemas)
		c.routes.Put(key, rt)
	}
	return rt
}

func (c *converter) unroutable(side *side, p *payload) *upcast.Rejection {
	switch {
	case side.markers != nil && side.markers[0].Header != "":
		label, _ := c.in.Record.Header(side.markers[0].Header)
		return because(reasonUnknownSchema, "header %s is %.80q, which is no version that the plan knows", side.markers[0].Header, label)
	case side.markers != nil && !p.framed && !isJSONObject(p.body):
		return because(reasonDecode, "the %s is not a JSON object", p.part)
	case side.markers != nil && !p.framed:
		return because(reasonUnknownSchema, "field %s of the %s names no version that the plan knows", side.markers[0].Field, p.part)
	case !p.framed:
		return because(reasonDecode, "the %s does not start with a schema id", p.part)
	default:
		return because(reasonUnknownSchema, "the %s has schema id %s, and the source has no such schema for it", p.part, p.frame.ID)
	}
}

// pass keeps a payload's bytes, but for its id.
func (c *converter) pass(p *payload, o *outcome) *upcast.Rejection {
	if p.part == framing.Value && c.routing.plain != nil {
		if _, rejection := c.apply(c.routing.plain, c.arena, p, o); rejection != nil || o.filtered {
			return rejection
		}
	}
	return c.translate(&o.message, p)
}

// convertRendered takes the first version that can read the JSON.
func (c *converter) convertRendered(routes []*route, p *payload, o *outcome) (_ *route, first *upcast.Rejection) {
	if p.body = p.part.Of(c.in.Record); c.in.NextPiece && p.part == framing.Value {
		routes = []*route{o.route} // each try would take a piece
	}
	for _, p.route = range unmendedFirst(routes, p.body) {
		rejection := p.route.blocked
		if rejection == nil {
			rejection = c.rewrite(p, o)
		}
		if rejection == nil || (rejection.Reason != reasonDecode && rejection.Reason != reasonSchema && rejection != p.route.blocked) {
			return p.route, rejection
		}
		first = cmp.Or(first, rejection)
	}
	return nil, first
}

// unmendedFirst puts last the JSON Schemas whose shape a body lacks, lest a repair of one
// version take for its own an event that is a sound one of another.
func unmendedFirst(routes []*route, body []byte) []*route {
	var fitting, others []*route
	for _, rt := range routes {
		if !rt.json {
			if _, err := rt.upcaster.JSON(rt.in, body); err != nil {
				others = append(others, rt)
				continue
			}
		}
		fitting = append(fitting, rt)
	}
	return append(fitting, others...)
}

// rewrite puts the upcast payload in the arena, framed for the target.
func (c *converter) rewrite(p *payload, o *outcome) *upcast.Rejection {
	m, rt, dst := &o.message, p.route, c.arena
	var out framing.Frame
	if rt.binding != nil {
		out = rt.binding.frame(c.style, p.frame)
		if dst = out.AppendPrefix(dst); rt.program.index != "" && !out.InHeader {
			dst = rt.program.index.Append(dst)
		}
	}
	start := len(dst)
	dst, rejection := c.apply(rt.upcaster, dst, p, o)
	if rejection != nil || o.filtered {
		return rejection
	}
	put(m, p.part, c.keep(out.Seal(dst, start)))
	if rt.binding != nil {
		m.Headers = out.Headers(m.Headers, p.part, p.frame, rt.program.index)
	}
	if rt.rewrites != "" {
		m.Headers = withHeader(m.Headers, rt.rewrites, c.keep(append(c.arena, rt.program.target.label...)))
	}
	return nil
}

func (c *converter) apply(u *upcast.Upcaster, dst []byte, p *payload, o *outcome) ([]byte, *upcast.Rejection) {
	w, known := c.workers.Get(u)
	if !known {
		w = u.NewWorker()
		c.workers.Put(u, w)
	}
	event := &c.in.Event
	event.Body, event.Version, event.JSON = p.body, "", false
	if rt := p.route; rt != nil {
		event.Version, event.JSON = cmp.Or(rt.in, rt.version), rt.json
	}
	if p.part == framing.Key {
		event = keyEvent(*event)
	}
	result, err := w.Apply(dst, event)
	if p.part == framing.Value {
		o.split = result.MorePieces
	} else if result.MorePieces {
		err = errors.New("a function may split only a value")
	}
	if err != nil {
		rejection, ok := errors.AsType[*upcast.Rejection](err)
		if !ok {
			rejection = because(reasonUpcast, "%v", err)
		}
		if rejection = c.discreet(p, rejection); p.part == framing.Key {
			rejection = &upcast.Rejection{Reason: rejection.Reason, Field: rejection.Field, Message: rejection.Message + ", in the key"}
		}
		return nil, rejection
	}
	for i, violation := range result.Violations {
		result.Violations[i] = c.discreet(p, violation)
	}
	o.note(&result)
	c.seen.note(&result)
	return result.Out, nil
}

func keyEvent(e upcast.Event) *upcast.Event {
	if e.NextPiece = false; e.Record.Value == nil { // or the upcaster would pass it over
		e.Record = new(*e.Record)
		e.Record.Value = []byte{}
	}
	return &e
}

// translate gives a part of m the id that its schema has at the target, in the target's framing.
func (c *converter) translate(m *kafka.Message, p *payload) *upcast.Rejection {
	rt, style := p.route, c.style
	if rt == nil || rt.binding == nil {
		return nil
	}
	// Where Apicurio names a Protobuf message depends on the layout.
	style.Fixed = style.Fixed && (!style.Kind.Apicurio() || rt.schema.Type != registry.Protobuf)
	out := rt.binding.frame(style, p.frame)
	if out.ID == p.frame.ID && out.Layout == p.frame.Layout {
		return nil
	}
	if !out.InHeader || !p.frame.InHeader {
		dst, err := out.AppendFrom(c.arena, p.frame)
		if err != nil {
			return p.unreadable(err)
		}
		put(m, p.part, c.keep(dst))
	}
	m.Headers = out.Headers(m.Headers, p.part, p.frame, "")
	return nil
}

func put(m *kafka.Message, part framing.Part, payload []byte) {
	if part == framing.Key {
		m.Key = payload
	} else {
		m.Value = payload
	}
}

func isJSONObject(payload []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(payload, " \t\r\n"), []byte("{")) && json.Valid(payload)
}
