package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/replay/internal/source"
	"github.com/reprise-stream/reprise/upcast"
)

// routing says what becomes of the keys and values of each schema in the range.
// It is complete before the first record is read, so workers share it without a
// lock and never wait on a registry.
type routing struct {
	routes map[framedBy][]*route
	// decodes is true if every value must be decoded, and false if one with no
	// schema passes as it is.
	decodes bool
	// upcaster takes what has no route of its own, such as tombstones. It is nil
	// if there is nothing to evaluate.
	upcaster *upcast.Upcaster
	// schemaless takes the values that have no schema id, in a drain that decodes only
	// to select. It is nil where those are rejected.
	schemaless *upcast.Upcaster
}

type framedBy struct {
	part framing.Part
	id   framing.ID
}

// A route is the way of one schema id, in one meaning, to the target.
type route struct {
	source.SchemaUse
	id       framing.ID
	schema   *registry.Schema // nil if the id has none, or only looks like framing
	version  string           // its label, or "" if it is not a version of the subject
	upcaster *upcast.Upcaster // nil if the payload is not decoded
	out      string           // the label of what the upcaster writes
	binding  *binding         // nil if the id stays as it is
	blocked  *upcast.Rejection
}

// find returns the route of an id in a batch of those schemas, or nil if it is not framing.
// The census decides, not the place that the batch came from: since the survey,
// live records may have been archived, and archived ones may now be read live.
func (rt *routing) find(key framedBy, schemas map[string]string) *route {
	hash := schemas[key.id.String()]
	var best *route
	for _, r := range rt.routes[key] {
		if r.Live == (schemas == nil) && (r.Live || r.Hash == hash) {
			best = r
			break
		}
		if best == nil || best.Hash == "" {
			best = r
		}
	}
	if best == nil || best.schema == nil {
		return nil
	}
	return best
}

// route fills in p.routing.
func (p *preparation) route(ctx context.Context) error {
	routes, err := p.findRoutes(ctx)
	if err != nil {
		return err
	}
	p.published = routes
	keys := slices.DeleteFunc(slices.Clone(routes), func(r *route) bool { return r.Part != framing.Key })
	values := slices.DeleteFunc(slices.Clone(routes), func(r *route) bool { return r.Part != framing.Value })
	passing := routes // those whose payloads keep their schema
	if p.plan.Upcast == nil {
		p.routeChecked(values)
	} else {
		passing = keys
		if err := p.routeUpcast(ctx, values); err != nil {
			return err
		}
	}
	if err := p.checkUnasked(); err != nil {
		return err
	}
	p.checkDecodable(values)
	if err := p.bindPassing(ctx, passing); err != nil {
		return err
	}
	for _, part := range framing.Parts {
		if err := p.checkUnclear(ctx, part); err != nil {
			return err
		}
	}
	return p.checkBindings(ctx)
}

// findRoutes gives each id in the census a route, and returns those that have a schema.
func (p *preparation) findRoutes(ctx context.Context) (routes []*route, err error) {
	p.routing.routes = map[framedBy][]*route{}
	for _, use := range p.manifest.Census.Schemas {
		r := &route{SchemaUse: use}
		r.id, _ = framing.ParseID(use.ID)
		key := framedBy{use.Part, r.id}
		p.routing.routes[key] = append(p.routing.routes[key], r)
		if !use.Framing() {
			continue
		}
		switch r.schema, err = p.source.Schema(ctx, use); {
		case errors.Is(err, source.ErrSchemaChanged):
			p.find(Finding{Check: checkSchemaChanged, Message: err.Error(), Hint: "check that --registry is the one that the job started with"})
			continue
		case errors.Is(err, source.ErrNoRegistry):
			return nil, errNoRegistry(err)
		case err != nil:
			return nil, err
		}
		versions, err := p.versionsFor(ctx, r)
		if err != nil {
			return nil, err
		}
		if i := indexOfSchema(versions, r.schema); i >= 0 {
			r.version = versions[i].label
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// versionsFor returns the versions that a route's schema should be among.
func (p *preparation) versionsFor(ctx context.Context, r *route) ([]version, error) {
	if r.Part == framing.Value && p.plan.Upcast != nil {
		return p.versions, nil
	}
	return p.subjectVersions(ctx, p.subjects()[r.Part], r.Live)
}

// routeUpcast sends every value to the plan's version.
func (p *preparation) routeUpcast(ctx context.Context, values []*route) error {
	rt, to := &p.routing, p.manifest.To
	rt.decodes = true
	target, err := p.bindUpcast(ctx, p.versions[indexOf(p.versions, to)])
	if err != nil {
		return err
	}
	for _, r := range values {
		r.upcaster, r.out, r.binding = rt.upcaster, to, target
		f := Finding{Check: checkNoPath, Override: "rejects those records"}
		if r.version == "" {
			r.blocked = &upcast.Rejection{Reason: reasonUnknownSchema, Message: fmt.Sprintf("schema id %s is none of the versions that the plan takes from subject %s or lists", r.ID, p.plan.Upcast.Subject)}
			f.Hint = "list it under upcast.versions, or name its subject in upcast.subject"
		} else if err := rt.upcaster.Check(r.version); err != nil {
			r.blocked = &upcast.Rejection{Reason: reasonUpcast, Message: err.Error()}
			f.Hint = "declare the step under upcast.migrations"
		}
		if r.blocked != nil {
			f.Message = fmt.Sprintf("for %s in the range, %s", units.Plural(recordsWith(values, r.Hash), "record"), r.blocked.Message)
			p.find(f)
		}
	}
	return nil
}

// recordsWith adds up both sides of the hand-over.
func recordsWith(routes []*route, hash string) (n int64) {
	for _, r := range routes {
		if r.Hash == hash {
			n += r.Records
		}
	}
	return n
}

// routeChecked sets up `where` and the contract for values that are not upcast.
// Each is judged in its own version, unless the record's metadata is all it takes.
func (p *preparation) routeChecked(values []*route) {
	rt, spec := &p.routing, upcast.Spec{Where: p.plan.Source.Where, Contract: p.plan.Contract}
	if spec.Where == "" && spec.Contract == nil {
		return
	}
	var err error
	if rt.upcaster, err = upcast.Compile(upcast.Spec{Where: spec.Where, Drain: p.plan.Drains()}); err == nil && spec.Contract == nil {
		return
	}
	rt.decodes = true
	for _, r := range values {
		name := "version " + r.version
		if r.out = r.version; r.version == "" {
			name, r.out = "schema id "+r.ID, "id-"+r.ID
		}
		spec.Versions, spec.To = []upcast.Version{{Label: r.out, Schema: source.ForUpcast(r.schema)}}, r.out
		r.upcaster = p.compileSpec(spec, "for "+name+": ")
		rt.upcaster = r.upcaster
	}
	if len(values) == 0 && rt.schemaless != nil {
		rt.upcaster = rt.schemaless
	} else if len(values) == 0 && p.manifest.Census.Unasked(framing.Value) == 0 {
		p.compileSpec(upcast.Spec{Where: spec.Where}, "no value in the range has a schema: ")
	}
}

// checkDecodable finds a range so unlike what the plan expects, such as a topic
// of JSON, that the job could only fill the rejects topic and stop.
func (p *preparation) checkDecodable(values []*route) {
	const telling = 10 // fewer may just be bad records
	census := &p.manifest.Census
	n := census.Records - census.Tombstones
	if p.routing.decodes && p.routing.schemaless == nil && len(values) == 0 && n >= telling && p.rejects != nil && !p.plan.Rejects.Max.Allows(n, census.Records, census.Records) {
		p.find(Finding{
			Check:    checkNoPath,
			Message:  fmt.Sprintf("none of the range's %s has a schema that the source knows", units.Plural(n, "value")),
			Hint:     "check the topic and --registry",
			Override: "rejects those records",
		})
	}
}
