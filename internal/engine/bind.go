package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
)

// A binding is a schema's place in the target's registry.
type binding struct {
	what    string // the schema, as messages call it
	subject string
	schema  *registry.Schema
	id      framing.ID
	guid    framing.ID // if the registry gave one as well
	pending bool       // it is not registered yet, and id is a stand-in
}

func (b *binding) settle(v registry.Version) { b.id, b.guid, b.pending = v.ID, v.GUID, false }

// idFor returns the id that takes the place of another. A GUID stays one where it can,
// though not always the same, since it covers the version numbers of references.
func (b *binding) idFor(old framing.ID) framing.ID {
	if old.IsGUID() && b.guid.IsGUID() {
		return b.guid
	}
	return b.id
}

// frame returns how a part that was framed as from is published.
func (b *binding) frame(style framing.Style, from framing.Frame) framing.Frame {
	if b.pending { // as in a dry run, where only the size counts
		return style.Frame(from, style.Kind.Number(1))
	}
	return style.Frame(from, b.idFor(from.ID))
}

// bindUpcast finds the version that a program writes, which is one of versions.
func (p *preparation) bindUpcast(ctx context.Context, part framing.Part, out *program, versions []version) (*binding, error) {
	if p.target == nil { // nothing is going to be published
		return &binding{schema: out.target.schema, pending: true}, nil
	}
	if p.targetRegistry == nil {
		return nil, errNoTargetRegistry
	}
	p.checkWritable(part, out.target.schema, framing.Confluent)
	what := map[framing.Part]string{framing.Key: "keys", framing.Value: "events"}[part]
	b, err := p.lookUp(ctx, p.targetSubject(part, out.name), out.target.schema, fmt.Sprintf("version %s of the %s", out.target.label, what))
	if err != nil || !b.pending {
		return b, err
	}
	if !p.plan.Target.Register {
		p.findMissing(b, "")
		return b, nil
	}
	newer, err := p.newerAtTarget(ctx, b, versions)
	if err != nil {
		return nil, err
	}
	return b, p.planRegistration(ctx, b, newer, p.contractOf(part, out))
}

// bindPassing makes each id that is copied mean the same at the target. Schemas
// are taken in version order, which is the order they would be registered in.
func (p *preparation) bindPassing(ctx context.Context, routes []*route) error {
	if p.targetRegistry == nil {
		if len(routes) > 0 && p.plan.Target.Register && p.inFleet() && !p.resuming() {
			p.find(Finding{
				Check:    checkMissingSchema,
				Message:  "the records have schema ids, and no registry was given to register their schemas in",
				Hint:     "pass --target-registry URL, or set REPRISE_TARGET_REGISTRY",
				Override: "copies the ids as they are",
			})
		} else if len(routes) > 0 {
			p.warnf("with no --registry, schema ids are copied as they are; they may mean something else to the target's consumers")
		}
		return nil
	}
	if err := p.planRestoration(ctx, routes); err != nil {
		return err
	}
	for _, r := range slices.SortedStableFunc(slices.Values(routes), func(a, b *route) int { return units.CompareNumbered(a.version, b.version) }) {
		if !p.checkWritable(r.Part, r.schema, r.id.Kind()) {
			continue
		}
		var err error
		if r.binding, err = p.bindRoute(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// bindRoute returns nil if the id is to stay as it is.
func (p *preparation) bindRoute(ctx context.Context, r *route) (*binding, error) {
	if b := p.restoration.bindingOf(r.Part.Subject(p.output.Name), r.schema); b != nil {
		if !b.pending {
			p.warnIfKeysChange(r, b.id)
		} else if r.Part == framing.Key && !r.id.IsGUID() && p.options.DryRun { // a real run can tell only when it is too late
			p.warnf("keys have schema id %s, and the target may give that schema another; producers that hash the new bytes would choose other partitions", r.id)
		}
		return b, nil
	}
	p.warnOfRules(r)
	subject := p.targetSubject(r.Part, p.typeOf(r))
	b, err := p.lookUp(ctx, subject, r.schema, fmt.Sprintf("the schema that %ss have as id %s", r.Part, r.id))
	if err != nil {
		return nil, err
	}
	// Consumers look schemas up by id alone, so the subject matters only if the id must change.
	there, err := p.atTarget(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	idServes := there != nil && there.Equivalent(r.schema)
	if !b.pending || !idServes {
		p.warnIfKeysChange(r, b.id)
	}
	switch {
	case !b.pending:
		return b, nil
	case !p.plan.Target.Register:
		if !idServes {
			p.findMissing(b, "copies the id as it is")
		}
		return nil, nil
	}
	versions, err := p.versionsFor(ctx, r)
	if err != nil {
		return nil, err
	}
	newer, err := p.newerAtTarget(ctx, b, versions)
	if err != nil || (newer && idServes) {
		return nil, err
	}
	return b, p.planRegistration(ctx, b, newer, p.contractOf(r.Part, nil))
}

// warnIfKeysChange is given the id that a route's records get.
func (p *preparation) warnIfKeysChange(r *route, id framing.ID) {
	if r.Part == framing.Key && r.program == nil && !r.id.IsGUID() && id != r.id {
		p.warnf("keys have schema id %s, which is another at the target; producers that hash the new bytes may choose other partitions", r.id)
	}
}

// lookUp finds a schema under a subject of the target's.
func (p *preparation) lookUp(ctx context.Context, subject string, schema *registry.Schema, what string) (*binding, error) {
	if i := slices.IndexFunc(p.registrations, func(b *binding) bool { return b.subject == subject && b.schema.Hash == schema.Hash }); i >= 0 {
		return p.registrations[i], nil
	}
	v, err := p.targetRegistry.Lookup(ctx, subject, schema)
	b := &binding{what: what, subject: subject, schema: schema, id: v.ID, guid: v.GUID, pending: errors.Is(err, registry.ErrNotFound)}
	if b.pending {
		return b, nil
	}
	return b, err
}

func (p *preparation) findMissing(b *binding, override string) {
	p.find(Finding{
		Check:    checkMissingSchema,
		Message:  fmt.Sprintf("%s is not registered under subject %s at %s", b.what, b.subject, p.targetRegistry),
		Hint:     "register it, or let the job do so with --register (target.register in a plan)",
		Override: override,
	})
}

// newerAtTarget reports whether the latest schema of b's subject follows b's own among versions.
func (p *preparation) newerAtTarget(ctx context.Context, b *binding, versions []version) (bool, error) {
	number, err := p.targetRegistry.Latest(ctx, b.subject)
	if errors.Is(err, registry.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	latest, err := p.targetRegistry.Version(ctx, registry.Use{Subject: b.subject, Version: number})
	if err != nil {
		return false, err
	}
	own := indexOfSchema(versions, b.schema)
	return own >= 0 && indexOfSchema(versions, latest.Schema) > own, nil
}

// planRegistration notes that b is to be registered, and finds what stands against that.
func (p *preparation) planRegistration(ctx context.Context, b *binding, newerAtTarget bool, c *plan.Contract) error {
	var objections []Finding
	if !slices.Contains(p.registrations, b) {
		p.registrations = append(p.registrations, b)
		var err error
		if objections, err = p.subjectObjections(ctx, b, newerAtTarget); err != nil {
			return err
		}
	}
	more, err := p.contractObjections(ctx, b, c)
	if objections = append(objections, more...); err != nil || objections == nil {
		return err
	}
	// Since it was looked up, another shard may have registered it, and then the versions that object.
	v, err := p.targetRegistry.Lookup(ctx, b.subject, b.schema)
	if err == nil {
		b.settle(v)
		p.registrations = slices.DeleteFunc(p.registrations, func(other *binding) bool { return other == b })
		return nil
	} else if !errors.Is(err, registry.ErrNotFound) {
		return err
	}
	for _, f := range objections {
		p.find(f)
	}
	return nil
}

// targetSubject returns where the target keeps the schema of the type of that name.
func (p *preparation) targetSubject(part framing.Part, name string) string {
	target := p.plan.Target
	if p.plan.Selective() && !p.plan.Has("target", "subject") {
		target.Subject = p.sourceStrategy()
	}
	if part == framing.Key {
		return part.Subject(target.Topic)
	}
	if name == "" && strings.Contains(target.Subject, "{record}") {
		p.mistakes.Addf(p.plan.Locate("target", "subject"), "{record} needs a schema that has a name, and one in the range has none")
	}
	return strings.NewReplacer("{topic}", target.Topic, "{record}", name).Replace(target.Subject)
}

// sourceStrategy returns how the source names the subjects of its event types.
func (p *preparation) sourceStrategy() string {
	for _, e := range p.entries {
		name, qualified := strings.CutPrefix(e.Subject, p.plan.Source.Topic+"-")
		switch {
		case e.Part != framing.Value || !e.knows(name):
		case qualified:
			return "{topic}-{record}"
		default:
			return "{record}"
		}
	}
	return plan.DefaultSubject
}

// register makes the planned registrations, and puts every id in the manifest.
func (p *preparation) register(ctx context.Context) error {
	for _, b := range p.registrations {
		v, err := p.targetRegistry.Register(ctx, b.subject, b.schema)
		if err != nil {
			return err
		}
		b.settle(v)
		p.warnIfUnclear(v.ID)
		p.log.Info("registered schema", "subject", b.subject, "version", v.Version, "id", v.ID.String())
	}
	p.manifest.TargetIDs = map[string]string{}
	for _, r := range p.published {
		key, id, _ := r.published()
		p.warnIfKeysChange(r, id)
		p.manifest.TargetIDs[key] = id.String()
	}
	return nil
}
