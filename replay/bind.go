package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/units"
)

// A binding is a schema's place in the target's registry.
type binding struct {
	subject string
	schema  *registry.Schema
	id      framing.ID
	pending bool // it is still to be registered, and id is a stand-in
}

const hintRegister = "register it, or let the job do so with --register (target.register in a plan)"

// bindUpcast finds the version that values are upcast to.
func (p *preparation) bindUpcast(ctx context.Context, v version) (*binding, error) {
	what := fmt.Sprintf("version %s of the events", v.label)
	b, found, err := p.bind(ctx, framing.Value, v.schema, what)
	if err == nil && !found {
		p.find(Finding{Check: checkMissingSchema, Message: fmt.Sprintf("%s is not registered under subject %s", what, b.subject), Hint: hintRegister})
	}
	return b, err
}

// bindPassing makes each id that is copied mean the same at the target. Schemas
// are taken in version order, which is the order they would be registered in.
func (p *preparation) bindPassing(ctx context.Context, writers []writer) error {
	if p.targetRegistry == nil {
		if len(writers) > 0 {
			p.warnf("with no --registry, schema ids are copied as they are; they may mean something else to the target's consumers")
		}
		return nil
	}
	slices.SortStableFunc(writers, func(a, b writer) int { return units.CompareNumbered(a.version, b.version) })
	for _, w := range writers {
		if err := p.bindWriter(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (p *preparation) bindWriter(ctx context.Context, w writer) error {
	id, _ := framing.ParseID(w.ID)
	what := fmt.Sprintf("the schema that %ss have as id %s", w.Part, id)
	b, found, err := p.bind(ctx, w.Part, w.schema, what)
	switch {
	case err != nil || (found && id.IsGUID()): // a GUID is the same everywhere
		return err
	case found:
		w.binding = b
		if w.Part == framing.Key && !b.pending && b.id != id {
			p.warnf("keys get schema id %s in place of %s, so producers that hash them may choose other partitions", b.id, id)
		}
		return nil
	}
	// Consumers look schemas up by id alone, so the subject matters only if the id must change.
	same, err := p.targetRegistry.Schema(ctx, id)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return err
	}
	if err != nil || !same.Equivalent(w.schema) {
		p.find(Finding{
			Check:    checkMissingSchema,
			Message:  fmt.Sprintf("%s is not registered under subject %s at %s", what, b.subject, p.targetRegistry),
			Hint:     hintRegister,
			Override: "copies the id as it is",
		})
	}
	return nil
}

// bind looks for a schema under the target's subject, and reports whether it is
// there or will be.
func (p *preparation) bind(ctx context.Context, part framing.Part, schema *registry.Schema, what string) (b *binding, found bool, err error) {
	b = &binding{subject: p.targetSubject(part, schema), schema: schema}
	v, err := p.targetRegistry.Lookup(ctx, b.subject, schema)
	switch {
	case err == nil:
		b.id = v.ID
		return b, true, nil
	case !errors.Is(err, registry.ErrNotFound):
		return nil, false, err
	case !p.plan.Target.Register:
		return b, false, nil
	}
	compatible, reasons, err := p.targetRegistry.Compatible(ctx, b.subject, schema)
	if err == nil && !compatible {
		p.find(Finding{
			Check:    checkMissingSchema,
			Message:  fmt.Sprintf("%s is not compatible with the latest version of subject %s: %.500s", what, b.subject, strings.Join(reasons, "; ")),
			Hint:     "use another subject (target.subject), or change the subject's compatibility level",
			Override: "asks the registry to register it all the same",
		})
	}
	b.pending, p.routing.bindings = true, append(p.routing.bindings, b)
	return b, true, err
}

func (p *preparation) targetSubject(part framing.Part, schema *registry.Schema) string {
	target := p.plan.Target
	if part == framing.Key {
		return part.Subject(target.Topic)
	}
	name := schema.RecordName()
	if name == "" && strings.Contains(target.Subject, "{record}") {
		p.mistakes.Addf(p.plan.Locate("target", "subject"), "{record} needs a schema that has a name, and one in the range has none")
	}
	return strings.NewReplacer("{topic}", target.Topic, "{record}", name).Replace(target.Subject)
}

func (p *preparation) register(ctx context.Context) error {
	for _, b := range p.routing.bindings {
		v, err := p.targetRegistry.Register(ctx, b.subject, b.schema)
		if err != nil {
			return err
		}
		b.id, b.pending = v.ID, false
		p.log.Info("registered schema", "subject", b.subject, "version", v.Version, "id", v.ID.String())
	}
	return nil
}
