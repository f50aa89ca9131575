package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/framing"
)

// contractOf returns the contract, if any, on what a program writes; or with nil, on what passes through.
func (p *preparation) contractOf(part framing.Part, out *program) *plan.Contract {
	for _, e := range p.entries {
		for _, compiled := range e.programs {
			if compiled == out {
				return e.Contract
			}
		}
	}
	if part == framing.Value && !p.plan.Upcasts(part) {
		return p.plan.Contract
	}
	return nil
}

// subjectObjections holds a planned registration to what its subject has, at the subject's own level.
func (p *preparation) subjectObjections(ctx context.Context, b *binding, newerAtTarget bool) (objections []Finding, _ error) {
	if newerAtTarget {
		objections = append(objections, Finding{
			Check:    checkOlderSchema,
			Message:  fmt.Sprintf("registering %s would make it the latest version of subject %s, in place of a newer one", b.what, b.subject),
			Hint:     "upcast to the newer version, or use another subject (target.subject)",
			Override: "registers it; clients that use the latest version go back to it",
		})
	}
	compatible, reasons, err := p.targetRegistry.Compatible(ctx, b.subject, b.schema)
	if err != nil || compatible {
		return objections, err
	}
	return append(objections, Finding{
		Check:    checkMissingSchema,
		Message:  fmt.Sprintf("%s is not compatible with what subject %s holds: %.500s", b.what, b.subject, strings.Join(reasons, "; ")),
		Hint:     "use another subject (target.subject), or change the subject's compatibility level",
		Override: "asks the registry to register it all the same",
	}), nil
}

// contractObjections holds a planned registration to the contract's compatibility, whatever the
// subject's own level. The versions before it are the subject's, and those planned ahead of it.
func (p *preparation) contractObjections(ctx context.Context, b *binding, c *plan.Contract) ([]Finding, error) {
	if c == nil || c.Evolution.Compatibility == "" || c.Evolution.Compatibility == "none" {
		return nil, nil
	}
	olds, err := revisionsOf(ctx, p.targetRegistry, b.subject)
	for _, earlier := range p.registrations[:slices.Index(p.registrations, b)] {
		if earlier.subject == b.subject {
			olds = append(olds, revision{name: earlier.what, schema: earlier.schema})
		}
	}
	if err != nil || olds == nil {
		return nil, err
	}
	var reasons []string
	if verdict, unreadable := judge(c.Evolution.Compatibility, olds, revision{name: b.what, schema: b.schema}); unreadable != nil {
		reasons = []string{unreadable.Error()}
	} else {
		for _, conflict := range verdict.Breaking {
			reasons = append(reasons, fmt.Sprintf("against %s, %s", conflict.Against, conflict))
		}
		for _, conflict := range verdict.Warnings {
			p.warnf("%s, against %s: %s", b.what, conflict.Against, conflict)
		}
	}
	if reasons == nil {
		return nil, nil
	}
	return []Finding{{
		Check: checkCompatibility,
		Message: fmt.Sprintf("registering %s under subject %s would break the contract's %s compatibility: %.1000s",
			b.what, b.subject, c.Evolution.Compatibility, strings.Join(reasons, "; ")),
		Hint:     "mend the schema, which reprise contract check helps with, or use another subject (target.subject)",
		Override: "asks the registry to register it all the same",
	}}, nil
}
