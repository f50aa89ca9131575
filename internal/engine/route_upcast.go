package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// routeUpcasts gives each route to the entry that takes it, and returns the others.
func (p *preparation) routeUpcasts(ctx context.Context, routes []*route) (passing []*route, err error) {
	for _, e := range p.entries {
		p.routing.side(e.Part).decodes = true
		if err := e.routeUnframed(ctx); err != nil {
			return nil, err
		}
	}
	for _, r := range routes {
		taken := false
		for _, e := range p.entries {
			if !taken && e.Part == r.Part {
				if taken, err = e.take(ctx, r); err != nil {
					return nil, err
				}
			}
		}
		if !taken && !p.blockUnlisted(r, routes) {
			if err := p.labelPassing(ctx, r); err != nil {
				return nil, err
			}
			passing = append(passing, r)
		}
	}
	for _, e := range p.entries {
		// With no record to go by, what the plan says is checked all the same.
		if message, _ := e.message(); e.VersionFrom == nil && (len(e.programs) == 0 || e.programs[message] != nil) {
			if _, err := e.framedProgram(ctx, message); err != nil {
				return nil, err
			}
		}
	}
	return passing, nil
}

// take makes r the entry's, if its schema and its message are.
func (e *entry) take(ctx context.Context, r *route) (bool, error) {
	i := indexOfSchema(e.versions, r.schema)
	if i < 0 {
		return false, nil
	}
	own := e.messageOf(r)
	message, certain := e.message()
	if !certain && own != "" {
		message = e.messagesOf(e.target().schema).namesake(own)
	}
	if own != e.messageIn(e.versions[i], message) {
		return false, nil
	}
	out, err := e.framedProgram(ctx, message)
	if err == nil {
		e.lead(r, e.versions[i].label, out)
		r.binding = out.binding
		e.findNoPath(r, e.published, "declare the step under upcast.migrations")
	}
	return true, err
}

// lead sends a route's events, which are of that version, through a program.
func (e *entry) lead(r *route, label string, out *program) {
	r.version, r.in, r.counted, r.upcaster, r.program = label, label, e.countedAs(e.Subject, label), out.upcaster, out
	if e.VersionFrom != nil {
		r.rewrites = e.VersionFrom.Header
	}
	if r.terms = e.termsOf(e.Contract, e.Subject); out.upcaster == nil {
		return
	}
	if err := out.upcaster.Check(label); err != nil {
		r.blocked = &upcast.Rejection{Reason: reasonUpcast, Message: err.Error()}
	}
	e.checkRulesBetween(label)
}

// framedProgram is program, with its schema's place at the target.
func (e *entry) framedProgram(ctx context.Context, message string) (*program, error) {
	out, err := e.program(ctx, message)
	if err == nil && out.binding == nil && out.upcaster != nil {
		out.binding, err = e.bindUpcast(ctx, e.Part, out, e.versions)
	}
	return out, err
}

// blockUnlisted keeps a route that no entry takes from passing, unless the plan lists
// event types and this is truly another one.
func (p *preparation) blockUnlisted(r *route, all []*route) bool {
	if !p.plan.Upcasts(r.Part) {
		return false
	}
	name := p.typeOf(r)
	if r.Message != "" && p.messageOf(r) == "" {
		r.blocked = noSuchMessage(r)
		return true
	}
	for _, e := range p.entries {
		if e.Part != r.Part || (p.plan.Selective() && !e.knows(name)) {
			continue
		}
		r.blocked = because(reasonUnknownSchema, "schema id %s is none of the versions that the plan takes from subject %s or lists", r.ID, e.Subject)
		hint := "list it under upcast.versions, or name its subject in upcast.subject; in a list under upcast, other event types pass through"
		if indexOfSchema(e.versions, r.schema) >= 0 {
			r.blocked = because(reasonUnknownSchema, "the message %s is not the one that the plan upcasts", name)
			hint = "name each version's message under upcast.versions; in a list under upcast, other event types pass through"
		}
		p.findNoPath(r, all, hint)
		return true
	}
	return false
}

// knows reports whether the entry upcasts a type of that name.
func (e *entry) knows(name string) bool {
	message, certain := e.message()
	return name != "" && slices.ContainsFunc(e.versions, func(v version) bool {
		return e.typeName(v.schema, e.messageIn(v, message)) == name || (!certain && e.messagesOf(v.schema).indexOf(name) != "")
	})
}

func noSuchMessage(r *route) *upcast.Rejection {
	return because(reasonDecode, "its message index names no message of schema id %s", r.ID)
}

func (p *preparation) findNoPath(r *route, all []*route, hint string) {
	if r.blocked == nil {
		return
	}
	var records int64 // on both sides of the hand-over
	for _, o := range all {
		if o.Part == r.Part && o.Hash == r.Hash && o.Message == r.Message {
			records += o.Records
		}
	}
	p.find(Finding{
		Check:    checkNoPath,
		Message:  fmt.Sprintf("for %s in the range, %s", units.Plural(records, "record"), r.blocked.Message),
		Hint:     hint,
		Override: "rejects those records",
	})
}

// A marker finds the routes of one entry's events that name their own version.
type marker struct {
	*plan.VersionFrom
	upcaster *upcast.Upcaster
	routes   map[string]*route // by label
}

// routeUnframed gives each version a route for events that have no id. They stay so
// if they are to become a file's schema of their own format.
func (e *entry) routeUnframed(ctx context.Context) error {
	from := e.VersionFrom
	if from == nil {
		return nil
	}
	message, _ := e.message()
	out, err := e.program(ctx, message)
	if err != nil {
		return err
	}
	if from.Fixed != "" && indexOf(e.versions, from.Fixed) < 0 {
		e.mistakef("version_from", "there is no version %q; list it under upcast.versions", from.Fixed)
	}
	m := &marker{VersionFrom: from, upcaster: out.upcaster, routes: map[string]*route{}}
	for _, v := range e.versions {
		isJSON := v.schema.Type == registry.JSON
		if (from.Fixed != "" && v.label != from.Fixed) || (from.Field != "" && !isJSON && !from.JSON) {
			continue
		}
		r := &route{SchemaUse: source.SchemaUse{Part: e.Part}, json: from.JSON && !isJSON}
		e.lead(r, v.label, out)
		if !out.target.file || r.json || v.schema.Type != out.target.schema.Type {
			if _, err := e.framedProgram(ctx, message); err != nil {
				return err
			}
			r.binding = out.binding
		}
		// No survey says which versions the range has, but a plan does not list one for nothing.
		if r.blocked != nil && (v.file || from.Fixed != "") {
			e.find(Finding{Check: checkNoPath, Message: r.blocked.Message, Hint: "declare the step under upcast.migrations", Override: "rejects the records of that version"})
		}
		m.routes[v.label] = r
	}
	if len(m.routes) == 0 && from.Field != "" {
		e.mistakef("version_from", "a field can name the version only in JSON, and no version is a JSON Schema; if events are JSON all the same, add json: true")
	}
	side := e.routing.side(e.Part)
	side.markers = append(side.markers, m)
	return nil
}

// routeRendered prepares for letters that Confluent's rule action wrote as JSON. Nothing
// says which version they are, so the newest that fits is taken.
func (p *preparation) routeRendered(ctx context.Context) error {
	for part, subject := range p.rendered {
		e := &entry{preparation: p, Upcast: p.plan.Keeping(subject, part), programs: map[string]*program{}}
		i := slices.IndexFunc(p.entries, func(e *entry) bool { return e.Part == part && e.Subject == subject })
		versions, err := p.subjectVersions(ctx, subject, true)
		if err != nil {
			return err
		}
		for _, v := range slices.Backward(versions) {
			if i >= 0 {
				e = p.entries[i]
			} else { // each version is its own target
				e.versions, e.pinned.To, e.programs = []version{v}, v.label, map[string]*program{}
			}
			message, _ := e.message()
			out, err := e.framedProgram(ctx, message)
			if err != nil {
				return err
			}
			r := &route{SchemaUse: source.SchemaUse{Part: part}, json: v.schema.Type != registry.JSON, binding: out.binding}
			e.lead(r, v.label, out)
			side := p.routing.side(part)
			side.rendered = append(side.rendered, r)
		}
	}
	return nil
}

// checkDecodable finds a range so unlike what the plan expects, such as a topic
// of JSON, that the job could only fill the rejects topic and stop.
func (p *preparation) checkDecodable() {
	const telling = 10 // fewer may just be bad records
	census, values := &p.manifest.Census, &p.routing.values
	n := census.Records - census.Tombstones
	hopeless := values.decodes && !values.schemaless && !values.lenient && values.markers == nil && values.rendered == nil &&
		!slices.ContainsFunc(p.published, func(r *route) bool { return r.Part == framing.Value })
	if hopeless && n >= telling && p.rejects != nil && !p.plan.Rejects.Max.Allows(n, census.Records, census.Records) {
		p.find(Finding{
			Check:    checkNoPath,
			Message:  fmt.Sprintf("none of the range's %s has a schema that the source knows", units.Plural(n, "value")),
			Hint:     "check the topic and --registry; for events with no schema id, say where their version is in upcast.version_from",
			Override: "rejects those records",
		})
	}
}

// checkKeys finds keys that would change their bytes and keep their partitions.
func (p *preparation) checkKeys() {
	routes := slices.Concat(p.published, p.routing.keys.rendered)
	for _, m := range p.routing.keys.markers {
		routes = slices.AppendSeq(routes, maps.Values(m.routes))
	}
	for _, e := range p.entries {
		changes := func(r *route) bool {
			repaired := slices.ContainsFunc(e.Repairs, func(repair upcast.Repair) bool { return repair.Version == r.version })
			reframed := r.binding != nil && (r.binding.pending || r.binding.idFor(r.id) != r.id)
			return r.Part == framing.Key && r.program != nil && r.blocked == nil && (r.version != r.program.target.label || repaired || reframed)
		}
		if e.Part == framing.Key && p.plan.Target.Partitioner == plan.SamePartition && slices.ContainsFunc(routes, changes) {
			p.find(Finding{
				Check:    checkKeysChange,
				Message:  "the upcast changes the bytes of keys, so producers would hash a key to another partition than the one that its history keeps",
				Hint:     hintPartitioner,
				Override: "keeps each record's partition",
			})
		}
	}
}
