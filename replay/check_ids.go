package replay

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/replay/internal/source"
)

// checkUnresolved deals with ids that there was no source registry to ask about.
func (p *preparation) checkUnresolved() error {
	switch census := &p.manifest.Census; {
	case census.UnresolvedValues > 0 && (p.routing.decodes || p.targetRegistry != nil):
		return errNoRegistry(fmt.Errorf("the range has %s with a schema id that the archive cannot explain: %w",
			units.Plural(census.UnresolvedValues, "value"), source.ErrNoRegistry))
	case census.UnresolvedValues > 0:
		p.warnf("values in the range seem to have schema ids, and with no --registry they are copied as they are")
	case census.UnresolvedKeys > 0 && p.targetRegistry != nil:
		p.warnf("keys in the range may have schema ids, and with no --registry those that the archive does not know are copied as they are")
	}
	return nil
}

// checkUnclear looks at bytes that are copied as they are because they are not
// taken for framing. If they are framing after all, that is harmless only where
// the id means at the target what it meant at the source.
func (p *preparation) checkUnclear(ctx context.Context, uses []source.SchemaUse) error {
	for _, part := range framing.Parts {
		var ids []string
		var records int64
		for _, use := range uses {
			if use.Part != part || p.targetRegistry == nil || (part == framing.Value && p.routing.decodes) {
				continue
			}
			id, _ := framing.ParseID(use.ID)
			there, err := p.targetRegistry.Schema(ctx, id)
			if err != nil && !errors.Is(err, registry.ErrNotFound) {
				return err
			}
			if (there == nil && use.Hash != "") || (there != nil && there.Hash != use.Hash) {
				ids, records = append(ids, use.ID), records+use.Records
			}
		}
		if len(ids) == 0 {
			continue
		}
		message := fmt.Sprintf("the range has %s that would pass for schema id %.200s but cannot be decoded as such at the source, and that id means something else at the target",
			units.Plural(records, string(part)), strings.Join(ids, ", "))
		if part == framing.Key { // most likely numbers, which are common as keys
			p.warnf("%s; they are copied as they are", message)
			continue
		}
		p.find(Finding{Check: checkUnclearID, Message: message, Hint: "check that --registry is the source's", Override: "copies those bytes as they are"})
	}
	return nil
}

// checkBindings finds a resumed job that would give a schema another id than it
// did before, as it would if --target-registry were forgotten.
func (p *preparation) checkBindings(routes []*route) {
	p.published = routes
	if !p.resuming() {
		return
	}
	samePlan := p.earlier.Manifest.Fingerprint == p.manifest.Fingerprint
	for _, r := range routes {
		key, id := r.published()
		was, known := p.earlier.Manifest.TargetIDs[key]
		if pending := r.binding != nil && r.binding.pending; !known || (pending && !samePlan) || (!pending && id.String() == was) {
			continue
		}
		p.find(Finding{
			Check:    checkSchemaChanged,
			Message:  fmt.Sprintf("the job has been publishing %ss with schema id %s, which the target's registry does not give their schema now", r.Part, was),
			Hint:     "check that --target-registry, or else --registry, is the one that the job started with",
			Override: "goes on with the ids as they are now",
		})
	}
}

// published returns the id that a route's records get, and its key in the manifest.
func (r *route) published() (key string, id framing.ID) {
	schema, id := r.schema, r.id
	if r.binding != nil {
		schema, id = r.binding.schema, r.binding.id
	}
	return fmt.Sprintf("%s/%s/%s", r.Part, r.ID, schema.Hash), id
}
