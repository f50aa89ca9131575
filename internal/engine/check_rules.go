package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/upcast"
)

// withRegistryRules returns the contract with the conditions that the registries hold
// for what a program writes. Its producers' serializers would apply them, so a replay
// that writes such records in their place does too.
func (p *preparation) withRegistryRules(ctx context.Context, spec upcast.Spec, own *upcast.Contract, part framing.Part, out *program, skip ruleSkipper) (*upcast.Contract, error) {
	schemas := []*registry.Schema{out.target.schema}
	if p.targetRegistry != nil && p.plan.Target.Topic != "" {
		there, err := p.certified(ctx, p.targetSubject(part, out.name), out.target.schema)
		if err != nil {
			return nil, err
		}
		if there != nil {
			schemas = append(schemas, there)
		}
	}
	contract := *cmp.Or(own, &upcast.Contract{})
	contract.Rules = slices.Clone(contract.Rules)
	for _, schema := range schemas {
		rules := p.rulesOf(schema, out.target.label)
		for _, r := range slices.Concat(rules.Domain, rules.Encoding) {
			if r.Mode == "READ" { // it is for consumers to apply
				continue
			}
			rule, err := condition(r, spec)
			if err != nil {
				skip(r, out.target.label, err.Error())
			} else if !slices.ContainsFunc(contract.Rules, func(have upcast.Rule) bool { return have.Check == rule.Check }) {
				for slices.ContainsFunc(contract.Rules, func(have upcast.Rule) bool { return have.Name == rule.Name }) {
					rule.Name = "registry." + rule.Name
				}
				contract.Rules = append(contract.Rules, rule)
			}
		}
	}
	if own == nil && len(contract.Rules) == 0 {
		return nil, nil
	}
	return &contract, nil
}

// certified returns the target's own copy of a schema, which may have rules of its own, or nil.
func (p *preparation) certified(ctx context.Context, subject string, schema *registry.Schema) (*registry.Schema, error) {
	v, err := p.targetRegistry.Lookup(ctx, subject, schema)
	if errors.Is(err, registry.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return p.atTarget(ctx, v.ID.String())
}

func (p *preparation) rulesOf(schema *registry.Schema, label string) registry.Rules {
	rules, err := registry.RulesOf(schema)
	if err != nil {
		p.find(Finding{Check: checkRegistryRules, Message: fmt.Sprintf("version %s: %v", label, err), Hint: "correct it in the registry", Override: "goes on without its rules"})
	}
	return rules
}

var errEncrypts = errors.New("it encrypts, and reprise has no keys: it would see ciphertext, and write what it computes in the clear")

func encrypts(r registry.Rule) bool { return strings.HasPrefix(r.Type, "ENCRYPT") }

// condition turns one of Confluent's rules into one of a contract, or says why it cannot.
func condition(r registry.Rule, spec upcast.Spec) (upcast.Rule, error) {
	switch {
	case encrypts(r):
		return upcast.Rule{}, errEncrypts
	case r.Kind != "CONDITION":
		return upcast.Rule{}, errors.New("it changes records as they are written")
	case r.Type != "CEL":
		return upcast.Rule{}, errors.New("only conditions of type CEL are enforced")
	}
	check := r.Expr
	if guard, body, guarded := strings.Cut(check, ";"); guarded && r.Params["cel.ignore.guard.separator"] != "true" {
		if check = body; strings.TrimSpace(guard) != "" {
			check = "!(" + guard + "\n) || (" + body + "\n)"
		}
	}
	rule := upcast.Rule{Name: r.Name, Check: "cel.bind(message, event, " + check + "\n)", Message: "not true: " + r.Expr, UnsetIsZero: true}
	if onWrite, _, _ := strings.Cut(r.OnFailure, ","); onWrite == "NONE" {
		rule.Severity = "warn"
	}
	problems := problemsIn(upcast.Spec{Versions: spec.Versions, To: spec.To, Contract: &upcast.Contract{Rules: []upcast.Rule{rule}}})
	if len(problems) > 0 && slices.Contains(problems[0].Path, "contract") {
		return rule, errors.New("it does not compile here: " + problems[0].Message)
	}
	return rule, nil
}

// A ruleSkipper tells the user of a rule of some version that the job cannot apply.
type ruleSkipper func(r registry.Rule, label, why string)

func cannotApply(r registry.Rule, label, why string) string {
	return fmt.Sprintf("version %s has the registry's rule %s (%s), which the job cannot apply: %s", label, r.Name, r.Type, why)
}

// excuseRule is for events that keep their bytes, to which their producer has applied the rule.
func (p *preparation) excuseRule(r registry.Rule, label, why string) {
	p.warnf("%s", cannotApply(r, label, why))
}

// findRule is for events that the job rewrites.
func (p *preparation) findRule(r registry.Rule, label, why string) {
	p.find(Finding{
		Check:    checkRegistryRules,
		Message:  cannotApply(r, label, why),
		Hint:     "see that the plan and its contract do what the rule does",
		Override: "goes on without that rule",
	})
}

// checkRulesBetween names the rules of the versions that a route starts from or passes through.
func (e *entry) checkRulesBetween(from string) {
	a, b := indexOf(e.versions, from), indexOf(e.versions, e.pinned.To)
	for i := min(a, b); i <= max(a, b) && i >= 0; i++ {
		v := e.versions[i]
		rules := e.rulesOf(v.schema, v.label)
		for _, r := range rules.Migration {
			if i > min(a, b) { // a version holds the rules for the step that leads to it
				e.findRule(r, v.label, "it migrates for consumers, and the job migrates only as the plan declares")
			}
		}
		if i == a {
			e.checkEncryption(v, e.findRule)
		}
	}
}

// checkEncryption is for a version whose events the job reads.
func (p *preparation) checkEncryption(v version, skip ruleSkipper) {
	rules := p.rulesOf(v.schema, v.label)
	for _, r := range slices.Concat(rules.Domain, rules.Encoding) {
		if encrypts(r) {
			skip(r, v.label, errEncrypts.Error())
		}
	}
}

// warnOfRules is for a route whose payloads keep their schema. Only a contract holds them to its rules.
func (p *preparation) warnOfRules(r *route) {
	rules, _ := registry.RulesOf(r.schema)
	if r.terms == nil && slices.ContainsFunc(rules.Domain, func(rule registry.Rule) bool { return rule.Kind == "CONDITION" }) {
		p.warnf("schema id %s has conditions in the registry; its records are copied without being held to them, unless the plan upcasts them or has a contract", r.ID)
	}
}
