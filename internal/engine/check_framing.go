package engine

import (
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
)

// unportable says why a schema's payloads are not the same bytes in every framing, or returns "".
func unportable(s *registry.Schema) string {
	switch {
	case s.Type == registry.Protobuf:
		return "Protobuf, whose message type each framing marks in its own way"
	case s.IsBytes():
		return "plain Avro bytes, which have a length in every framing but Confluent's"
	}
	return ""
}

// undecodable says why a route's payloads cannot be decoded in their framing, or returns "".
func (r *route) undecodable() string {
	if r.id.Kind() == framing.Confluent {
		return ""
	}
	return unportable(r.schema)
}

// warnOfFraming tells of values that another kind of registry would explain.
func (p *preparation) warnOfFraming() {
	if suspect := p.manifest.Census.Suspect; suspect != framing.Confluent {
		p.warnf("values seem to be in %s, and are not read so; docs/registries.md says how to name such a registry as --registry", suspect)
	}
}

// checkReadable finds what the plan would decode and cannot.
func (p *preparation) checkReadable(routes []*route) {
	for _, r := range routes {
		upcast := slices.ContainsFunc(p.entries, func(e *entry) bool {
			return e.Part == r.Part && (!p.plan.Selective() || e.target().schema.Type == r.schema.Type || indexOfSchema(e.versions, r.schema) >= 0)
		})
		if why := r.undecodable(); why != "" && (upcast || (r.Part == framing.Value && p.judgesValues())) {
			p.unreadable = true
			p.find(Finding{
				Check:   checkFraming,
				Message: fmt.Sprintf("the plan decodes %ss in %s, and they are %s", r.Part, r.id.Kind(), why),
				Hint:    "they can be copied: leave out upcast, the contract, and any where that reads the event",
			})
		}
	}
}

// checkWritable is given the schema of payloads that come in a framing of that kind.
// Those of an upcast come as Confluent's.
func (p *preparation) checkWritable(part framing.Part, s *registry.Schema, from framing.Kind) (ok bool) {
	to, why := p.targetRegistry.Style().Kind, ""
	switch {
	case to == framing.Glue && len(s.References) > 0:
		why = "of a schema that refers to others, which none in Glue can"
	case from != to:
		why = unportable(s)
	}
	if why != "" {
		p.find(Finding{
			Check:   checkFraming,
			Message: fmt.Sprintf("%ss cannot be published in %s: they are %s", part, to, why),
			Hint:    "give a --target-registry of another kind; docs/registries.md lists what each takes",
		})
	}
	return why == ""
}
