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
	routes   map[routeKey]*route
	bindings []*binding
	// decodes is true if every value must be decoded, and false if one with no
	// route passes as it is.
	decodes bool
	// upcaster takes what has no route of its own, such as tombstones. It is nil
	// if there is nothing to evaluate.
	upcaster *upcast.Upcaster
	versions []version // the plan's, if it upcasts
}

// A routeKey is a schema id with its meaning: the hash that an archived file
// gives it, or "" for what the registry says.
type routeKey struct {
	part framing.Part
	id   string
	hash string
}

// A route is the way of one writer schema to the target.
type route struct {
	version  string           // its label, or "" if it is not a version of the subject
	upcaster *upcast.Upcaster // nil if the payload is not decoded
	out      string           // the label of what the upcaster writes
	binding  *binding         // nil if the id stays as it is
	blocked  *upcast.Rejection
}

// A writer is a schema in the range.
type writer struct {
	source.SchemaUse
	schema *registry.Schema
	*route
}

// route fills in p.routing.
func (p *preparation) route(ctx context.Context) error {
	writers, err := p.findWriters(ctx)
	if err != nil {
		return err
	}
	var passing []writer // those whose payloads keep their schema
	if p.plan.Upcast == nil {
		passing = writers
		p.routeChecked(writers)
	} else if passing, err = p.routeUpcast(ctx, writers); err != nil {
		return err
	}
	if p.manifest.Census.Unresolved > 0 {
		if p.routing.decodes {
			return errNoRegistry(fmt.Errorf("%s in the range have schema ids: %w", units.Plural(p.manifest.Census.Unresolved, "value"), source.ErrNoRegistry))
		}
		p.warnf("values in the range seem to have schema ids, and with no --registry they are copied as they are")
	}
	return p.bindPassing(ctx, passing)
}

func (p *preparation) findWriters(ctx context.Context) ([]writer, error) {
	p.routing.routes = map[routeKey]*route{}
	var writers []writer
	for _, use := range p.manifest.Census.Schemas {
		schema, err := p.source.Schema(ctx, use)
		switch {
		case errors.Is(err, source.ErrSchemaChanged):
			p.find(Finding{Check: checkSchemaChanged, Message: err.Error(), Hint: "check that --registry is the one that the job started with"})
			continue
		case errors.Is(err, source.ErrNoRegistry):
			return nil, errNoRegistry(err)
		case err != nil:
			return nil, err
		}
		key := routeKey{use.Part, use.ID, use.Hash}
		w := writer{SchemaUse: use, schema: schema, route: p.routing.routes[key]}
		if w.route == nil { // not met already, on the other side of the hand-over
			w.route = &route{}
			if w.version, err = p.label(ctx, w); err != nil {
				return nil, err
			}
			p.routing.routes[key], writers = w.route, append(writers, w)
		} else {
			writers[slices.IndexFunc(writers, func(o writer) bool { return o.route == w.route })].Records += use.Records
		}
		if use.Live {
			p.routing.routes[routeKey{use.Part, use.ID, ""}] = w.route
		}
	}
	return writers, nil
}

// label finds a writer among the versions of its subject: by its very text, or
// failing that by its meaning, as a schema file is laid out unlike a registry's copy.
func (p *preparation) label(ctx context.Context, w writer) (label string, err error) {
	versions := p.routing.versions
	if w.Part == framing.Key || p.plan.Upcast == nil {
		if versions, err = p.subjectVersions(ctx, p.subjects()[w.Part], w.Live); err != nil {
			return "", err
		}
	}
	if i := slices.IndexFunc(versions, func(v version) bool { return v.schema.Hash == w.Hash }); i >= 0 {
		return versions[i].label, nil
	}
	if i := slices.IndexFunc(versions, func(v version) bool { return v.schema.Equivalent(w.schema) }); i >= 0 {
		return versions[i].label, nil
	}
	return "", nil
}

// routeUpcast sends every value to the plan's version, and returns the keys.
func (p *preparation) routeUpcast(ctx context.Context, writers []writer) (keys []writer, err error) {
	rt, to := &p.routing, p.manifest.To
	rt.decodes = true
	target, err := p.bindUpcast(ctx, rt.versions[indexOf(rt.versions, to)])
	if err != nil {
		return nil, err
	}
	for _, w := range writers {
		if w.Part == framing.Key {
			keys = append(keys, w)
			continue
		}
		w.upcaster, w.out, w.binding = rt.upcaster, to, target
		f := Finding{Check: checkNoPath, Override: "rejects those records"}
		if w.version == "" {
			w.blocked = &upcast.Rejection{Reason: reasonUnknownSchema, Message: fmt.Sprintf("schema id %s is not a version of subject %s", w.ID, p.plan.Upcast.Subject)}
			f.Hint = "list it under upcast.versions, or name its subject in upcast.subject"
		} else if err := rt.upcaster.Check(w.version); err != nil {
			w.blocked = &upcast.Rejection{Reason: reasonUpcast, Message: err.Error()}
			f.Hint = "declare the step under upcast.migrations"
		}
		if w.blocked != nil {
			f.Message = fmt.Sprintf("for %s in the range, %s", units.Plural(w.Records, "record"), w.blocked.Message)
			p.find(f)
		}
	}
	return keys, nil
}

// routeChecked sets up `where` and the contract for values that are not upcast.
// Each is judged in its own version, unless the record's metadata is all it takes.
func (p *preparation) routeChecked(writers []writer) {
	rt, spec := &p.routing, upcast.Spec{Where: p.plan.Source.Where, Contract: p.plan.Contract}
	if spec.Where == "" && spec.Contract == nil {
		return
	}
	var err error
	if rt.upcaster, err = upcast.Compile(upcast.Spec{Where: spec.Where}); err == nil && spec.Contract == nil {
		return
	}
	rt.decodes = true
	for _, w := range writers {
		if w.Part == framing.Key {
			continue
		}
		name := "version " + w.version
		if w.out = w.version; w.version == "" {
			name, w.out = "schema id "+w.ID, "id-"+w.ID
		}
		spec.Versions, spec.To = []upcast.Version{{Label: w.out, Schema: source.ForUpcast(w.schema)}}, w.out
		w.upcaster = p.compileSpec(spec, "for "+name+": ")
		rt.upcaster = w.upcaster
	}
	if census := p.manifest.Census; spec.Versions == nil && census.Records > 0 && census.Unresolved == 0 {
		p.compileSpec(upcast.Spec{Where: spec.Where}, "no value in the range has a schema: ")
	}
}
