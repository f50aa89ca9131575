package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
)

// checkUnasked deals with ids that there was no source registry to ask about.
func (p *preparation) checkUnasked() error {
	census := &p.manifest.Census
	switch values := census.Unasked(framing.Value); {
	case values > 0 && p.routing.values.decodes && p.routing.values.markers == nil:
		return errNoRegistry(fmt.Errorf("the range has %s with a schema id that the archive cannot explain: %w", units.Plural(values, "value"), source.ErrNoRegistry))
	case (values > 0 && !p.routing.values.decodes) || (census.Unasked(framing.Key) > 0 && p.targetRegistry != nil):
		p.warnf("records in the range seem to have schema ids; the job started with no registry for the source, so they are copied as they are")
	}
	return nil
}

// unclear returns the ids that are copied as they are because they are not taken
// for framing. If they are framing after all, they must not gain another meaning.
func (p *preparation) unclear(part framing.Part) []source.SchemaUse {
	if p.targetRegistry == nil || p.routing.side(part).decodes {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.manifest.Census.Schemas), func(use source.SchemaUse) bool { return use.Part != part || use.Framing() })
}

func (p *preparation) checkUnclear(ctx context.Context, part framing.Part) error {
	var taken, lost idList
	for _, use := range p.unclear(part) {
		// An id that nobody could be asked about most likely means what it does in the archive.
		meant := use.Hash
		if i := slices.IndexFunc(p.published, func(r *route) bool { return r.Part == part && r.ID == use.ID }); use.Unasked && i >= 0 {
			meant = p.published[i].Hash
		}
		switch there, err := p.atTarget(ctx, use.ID); {
		case err != nil:
			return err
		case there == nil && use.Lookalike:
			lost.add(use)
		case (there == nil && meant != "") || (there != nil && there.Hash != meant):
			taken.add(use)
		}
	}
	if lost.ids != nil {
		p.warnf("%s; they are copied as they are, and the target has no such id", lost.describe(part))
	}
	switch message := taken.describe(part) + ", and that id would not mean the same at the target"; {
	case taken.ids == nil:
	case part == framing.Key || p.resuming() || p.surveyed != nil: // keys are often numbers; and the first start has decided
		p.warnf("%s; they are copied as they are", message)
	default:
		p.find(Finding{Check: checkUnclearID, Message: message, Hint: "give the source's registry as --registry", Override: "copies those bytes as they are"})
	}
	return nil
}

// warnIfUnclear names the ids that the job's own registration gave a meaning,
// which no check could foresee.
func (p *preparation) warnIfUnclear(registered framing.ID) {
	for _, part := range framing.Parts {
		var taken idList
		for _, use := range p.unclear(part) {
			if use.ID == registered.String() && use.Hash == "" {
				taken.add(use)
			}
		}
		if taken.ids != nil {
			p.warnf("%s; they are copied as they are, and the target has just given that id to one of the job's schemas", taken.describe(part))
		}
	}
}

type idList struct {
	ids     []string
	records int64
}

func (l *idList) add(use source.SchemaUse) {
	l.ids, l.records = append(l.ids, use.ID), l.records+use.Records
}

func (l *idList) describe(part framing.Part) string {
	return fmt.Sprintf("the range has %s that would pass for schema id %.200s, which the source cannot confirm", units.Plural(l.records, string(part)), strings.Join(l.ids, ", "))
}

// atTarget returns what an id means in the target's registry, or nil.
func (p *preparation) atTarget(ctx context.Context, text string) (*registry.Schema, error) {
	if p.targetRegistry == nil {
		return nil, nil
	}
	id, _ := framing.ParseID(text)
	schema, err := p.targetRegistry.Schema(ctx, id)
	if errors.Is(err, registry.ErrNotFound) {
		return nil, nil
	}
	return schema, err
}

// checkBindings finds a resumed job whose earlier ids mean nothing, or something
// else, in this run's registry, as they would if --target-registry were forgotten.
func (p *preparation) checkBindings(ctx context.Context) error {
	for _, r := range p.published {
		key, id, schema := r.published()
		was, known := p.manifest.TargetIDs[key]
		if pending := r.binding != nil && r.binding.pending; !known || (!pending && id.String() == was) {
			continue
		}
		there, err := p.atTarget(ctx, was)
		if err != nil {
			return err
		}
		if there == nil || !there.Equivalent(schema) {
			p.find(Finding{
				Check:    checkSchemaChanged,
				Message:  fmt.Sprintf("the job has been publishing %ss with schema id %s, which is not their schema in the target's registry now", r.Part, was),
				Hint:     "check that --target-registry, or else --registry, is the one that the job started with",
				Override: "goes on with the ids as they are now",
			})
		}
	}
	return nil
}

// published returns the id and the schema that a route's records get, and their
// key in the manifest.
func (r *route) published() (key string, id framing.ID, schema *registry.Schema) {
	schema, id = r.schema, r.id
	if r.binding != nil {
		schema, id = r.binding.schema, r.binding.idFor(r.id)
	}
	return fmt.Sprintf("%s/%s/%s", r.Part, r.ID, schema.Hash), id, schema
}
