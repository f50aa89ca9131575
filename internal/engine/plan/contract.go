package plan

import (
	"errors"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/framing"
)

// A Contract is the content of a contract file.
type Contract = contract.Contract

// Contracts returns those that are in force, each once.
func (p *Plan) Contracts() (all []*Contract) {
	if p.Contract != nil && !p.Upcasts(framing.Value) {
		all = append(all, p.Contract)
	}
	for _, u := range p.Upcast {
		if u.Contract != nil && !slices.Contains(all, u.Contract) {
			all = append(all, u.Contract)
		}
	}
	return all
}

// Hashes reports whether any contract needs a hash key.
func (p *Plan) Hashes() bool { return slices.ContainsFunc(p.Contracts(), (*Contract).Hashes) }

// Hides reports whether a contract for that part has pii.
func (p *Plan) Hides(part framing.Part) bool {
	has := func(c *Contract) bool { return c != nil && len(c.PII) > 0 }
	if part == framing.Value && !p.Upcasts(part) {
		return has(p.Contract)
	}
	return slices.ContainsFunc(p.Upcast, func(u Upcast) bool { return u.Part == part && has(u.Contract) })
}

// Private reports whether any contract has pii.
func (p *Plan) Private() bool { return p.Hides(framing.Value) || p.Hides(framing.Key) }

// readContracts gives the plan's contract to each entry for values that has none of its own.
func (p *Plan) readContracts() (mistakes yamldoc.Mistakes) {
	p.Contract, mistakes = p.readContract(p.ContractFile, "contract")
	for i := range p.Upcast {
		u := &p.Upcast[i]
		own, more := p.readContract(u.ContractFile, u.Key("contract")...)
		u.Contract, mistakes = own, append(mistakes, more...)
		switch {
		case u.Part != framing.Value:
			mistakes = append(mistakes, own.CheckForKeys()...)
		case u.ContractFile == "":
			u.Contract = p.Contract
		case p.ContractFile != "" && !p.Selective():
			mistakes.Addf(p.Locate("contract"), "the contract is given here and under upcast; keep one")
		}
	}
	return mistakes
}

func (p *Plan) readContract(path string, key ...string) (_ *Contract, mistakes yamldoc.Mistakes) {
	if path == "" {
		return nil, nil
	}
	c, err := contract.Load(p.resolve(path, key...), append([]string{p.Target.Topic}, p.Source.Topics...)...)
	found, _ := errors.AsType[yamldoc.Mistakes](err)
	for _, m := range found {
		if m.Pos.Line == 0 { // about the file as a whole: point at what names it
			m = yamldoc.Mistake{Pos: p.Locate(key...), Message: m.String()}
		}
		mistakes = append(mistakes, m)
	}
	return c, mistakes
}
