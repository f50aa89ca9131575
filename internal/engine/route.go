package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// routing says what becomes of the keys and values of each schema in the range.
// It is complete before the first record is read, so workers share it without a
// lock and never wait on a registry.
type routing struct {
	routes       map[framedBy][]*route
	keys, values side
	// plain applies where to the values that are not decoded, such as tombstones. It is
	// nil if there is no where.
	plain *upcast.Upcaster
}

// A side is what holds for all keys, or for all values.
type side struct {
	// decodes is true if each must have a schema, and false if one with none passes as it is.
	decodes bool
	// schemaless lets one with no schema id pass all the same, if plain selects it by its content.
	schemaless bool
	// lenient lets one that cannot be decoded pass, as a violation that is observed.
	lenient bool
	// markers recognise the events that name their version in place of having an id.
	markers []*marker
	// rendered are tried in turn on JSON that stands in for the wire format.
	rendered []*route
}

func (rt *routing) side(part framing.Part) *side {
	if part == framing.Key {
		return &rt.keys
	}
	return &rt.values
}

// leavesKeys reports whether every key passes as it is, whatever it looks like.
func (rt *routing) leavesKeys() bool {
	for key := range rt.routes {
		if key.part == framing.Key {
			return false
		}
	}
	return !rt.keys.decodes && rt.keys.markers == nil && rt.keys.rendered == nil
}

type framedBy struct {
	part  framing.Part
	id    framing.ID
	index framing.Index // only where the census tells messages apart
}

// A route is the way of one schema id, in one meaning, to the target; or that of one
// version of events that have no id.
type route struct {
	source.SchemaUse
	id      framing.ID
	schema  *registry.Schema // nil if the id has none, or only looks like framing
	version string           // its label, or "" if it is not a version of the subject
	counted string           // the name that reports count its records under, or ""
	blocked *upcast.Rejection
	terms   *terms // nil without a contract

	upcaster *upcast.Upcaster // nil if the payload is not decoded
	in       string           // the label that the upcaster reads it as
	json     bool             // the payload is the JSON rendering of its schema

	// program is nil if the payload keeps its bytes, and the upcaster only judges it.
	program  *program
	binding  *binding // nil if the id stays as it is, or there is none
	rewrites string   // the header that names the version, if one does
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
	passing, err := p.routeCensus(ctx)
	if err != nil || p.unreadable {
		return err
	}
	if err := p.routeRendered(ctx); err != nil {
		return err
	}
	p.checkWhere()
	if err := p.checkUnasked(); err != nil {
		return err
	}
	p.checkDecodable()
	if err := p.bindPassing(ctx, passing); err != nil {
		return err
	}
	for _, part := range framing.Parts {
		if err := p.checkUnclear(ctx, part); err != nil {
			return err
		}
	}
	p.checkKeys()
	return p.checkBindings(ctx)
}

// routeCensus is the part of route that needs no target. It returns the routes whose
// payloads keep their schema.
func (p *preparation) routeCensus(ctx context.Context) (passing []*route, err error) {
	if p.published, err = p.findRoutes(ctx); err != nil {
		return nil, err
	}
	if p.checkReadable(p.published); p.unreadable {
		return nil, nil
	}
	if passing, err = p.routeUpcasts(ctx, p.published); err == nil {
		err = p.routeChecked(ctx, slices.DeleteFunc(slices.Clone(passing), func(r *route) bool { return r.Part != framing.Value }))
	}
	return passing, err
}

// findRoutes gives each id in the census a route, and returns those that have a schema.
func (p *preparation) findRoutes(ctx context.Context) (routes []*route, err error) {
	p.warnOfFraming()
	p.routing.routes = map[framedBy][]*route{}
	for _, use := range p.manifest.Census.Schemas {
		r := &route{SchemaUse: use}
		r.id, _ = framing.ParseID(use.ID)
		key := framedBy{use.Part, r.id, use.Message}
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
		if use.Message != "" { // a record's id alone leads here, and then its index on
			key.index = ""
			p.routing.routes[key] = append(p.routing.routes[key], r)
		}
		routes = append(routes, r)
	}
	return routes, nil
}

// labelPassing gives a route that no entry takes its version of the topic's own subject.
func (p *preparation) labelPassing(ctx context.Context, r *route) error {
	versions, err := p.versionsFor(ctx, r)
	if r.Part == framing.Value {
		p.checkDeprecated(p.plan.Contract, versions)
	}
	if i := indexOfSchema(versions, r.schema); i >= 0 {
		r.version = versions[i].label
		r.counted = p.countedAs(r.Part.Subject(p.plan.Source.Topic), r.version)
	}
	return err
}

// versionsFor returns the versions that a passing route's schema should be among.
func (p *preparation) versionsFor(ctx context.Context, r *route) ([]version, error) {
	return p.subjectVersions(ctx, r.Part.Subject(p.plan.Source.Topic), r.Live)
}

// countedAs names a version in reports. That of the topic's own subject needs no more than its label.
func (p *preparation) countedAs(subject, label string) string {
	if p.plan.Selective() && subject != framing.Value.Subject(p.plan.Source.Topic) {
		return subject + ":" + label
	}
	return label
}

// judgesValues reports whether where or the contract has to see inside each value.
func (p *preparation) judgesValues() bool {
	return p.whereNeedsEvent() || (!p.plan.Upcasts(framing.Value) && p.plan.Contract.Spec() != nil)
}

func (p *preparation) whereNeedsEvent() bool {
	if p.plan.Source.Where == "" {
		return false
	}
	_, err := upcast.Compile(upcast.Spec{Where: p.plan.Source.Where, Drain: p.plan.Drains()})
	return err != nil
}

// routeChecked sets up `where` and the contract for values that are not upcast.
// Each is judged in its own version, unless the record's metadata is all it takes.
func (p *preparation) routeChecked(ctx context.Context, values []*route) error {
	rt, spec := &p.routing, upcast.Spec{Where: p.plan.Source.Where, Drain: p.plan.Drains()}
	if spec.Where != "" {
		rt.plain, _ = upcast.Compile(upcast.Spec{Where: spec.Where, Drain: spec.Drain, Schemaless: true}) // a typed compilation says what is wrong
	}
	if !p.plan.Upcasts(framing.Value) {
		spec.Contract = p.plan.Contract.Spec()
		rt.values.schemaless = (p.plan.Drains() || p.plan.RangeOnly) && spec.Contract == nil
		rt.values.lenient = p.plan.Observe && spec.Contract != nil && !p.whereNeedsEvent() && !p.plan.Contract.Masks()
	}
	if !p.judgesValues() {
		return nil
	}
	rt.values.decodes = true
	for _, r := range values {
		if err := p.judgeRoute(ctx, r, spec); err != nil {
			return err
		}
	}
	if len(values) == 0 && !rt.values.schemaless && !p.plan.Upcasts(framing.Value) && p.manifest.Census.Unasked(framing.Value) == 0 {
		p.compileSpec(nil, upcast.Spec{Where: p.plan.Source.Where}, "no value in the range has a schema: ")
	}
	return nil
}

// judgeRoute compiles spec for the route's own version. A contract brings the registry's rules with it.
func (p *preparation) judgeRoute(ctx context.Context, r *route, spec upcast.Spec) (err error) {
	name := "version " + r.version
	if r.in = r.version; r.version == "" {
		name, r.in = "schema id "+r.ID, "id-"+r.ID
	}
	schema := source.ForUpcast(r.schema)
	if schema.Message = p.messageOf(r); r.Message != "" && schema.Message == "" {
		r.blocked = noSuchMessage(r)
		return nil
	}
	spec.Versions, spec.To = []upcast.Version{{Label: r.in, Schema: schema}}, r.in
	spec.Where = p.whereFor(spec)
	own, skip := version{label: r.in, schema: r.schema}, p.excuseRule
	if spec.Contract != nil && p.plan.Contract.Masks() {
		skip = p.findRule
	}
	p.checkEncryption(own, skip)
	if spec.Contract != nil {
		r.terms = p.termsOf(p.plan.Contract, "")
		if spec.Contract, err = p.withRegistryRules(ctx, spec, spec.Contract, framing.Value, &program{target: own, name: p.typeOf(r)}, skip); err != nil {
			return err
		}
	}
	r.upcaster = p.compileSpec(nil, spec, "for "+name+": ")
	return nil
}
