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

// checkEvolution holds a planned registration to the contract's compatibility, whatever the
// subject's own level. The versions before it are the subject's, and those planned ahead of it.
func (p *preparation) checkEvolution(ctx context.Context, b *binding, c *plan.Contract) error {
	if c == nil || c.Evolution.Compatibility == "" || c.Evolution.Compatibility == "none" {
		return nil
	}
	olds, err := revisionsOf(ctx, p.targetRegistry, b.subject)
	for _, earlier := range p.registrations[:slices.Index(p.registrations, b)] {
		if earlier.subject == b.subject {
			olds = append(olds, revision{name: earlier.what, schema: earlier.schema})
		}
	}
	if err != nil || olds == nil {
		return err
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
	if reasons != nil {
		p.find(Finding{
			Check: checkCompatibility,
			Message: fmt.Sprintf("registering %s under subject %s would break the contract's %s compatibility: %.1000s",
				b.what, b.subject, c.Evolution.Compatibility, strings.Join(reasons, "; ")),
			Hint:     "mend the schema, which reprise contract check helps with, or use another subject (target.subject)",
			Override: "asks the registry to register it all the same",
		})
	}
	return nil
}
