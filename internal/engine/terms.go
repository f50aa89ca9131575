package engine

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/dedupe"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/upcast"
)

// The warnings that a contract gives besides those of its rules, named after their keys.
const (
	warnLate       = "time.max_lateness"
	warnDeprecated = "evolution.deprecated"
	warnInKey      = "pii.in_key"
	warnInHeader   = "pii.in_header"
)

// withheld stands in for what may not be shown.
const withheld = "(withheld, as the contract has pii)"

// terms are a contract as it holds for one stream of values. The upcaster enforces what
// concerns the event alone, and the rest is here.
type terms struct {
	*plan.Contract
	// salt keeps the identities of one subject, origin and destination from those of another.
	salt  dedupe.ID
	masks bool
}

// termsOf returns nil for no contract.
func (p *preparation) termsOf(c *plan.Contract, subject string) *terms {
	if c == nil {
		return nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", subject, p.plan.Source.Topic, p.plan.Target.Topic))
	return &terms{Contract: c, salt: dedupe.ID(sum[:]), masks: c.Masks()}
}

// private reports whether there are terms, and they have pii.
func (t *terms) private() bool { return t != nil && len(t.PII) > 0 }

// discreet withholds what an upcaster that knows of no PII says of a payload, if the record's
// other part has some. A key is often a field of the value, and a value's expressions see the key.
func (c *converter) discreet(p *payload, why *upcast.Rejection) *upcast.Rejection {
	if !c.plan.Private() || (p.route != nil && p.route.terms.private()) || (p.part == framing.Value && !c.plan.Hides(framing.Key)) {
		return why
	}
	return because(why.Reason, "the details are withheld, as they may quote PII")
}

// terms returns those that an outcome's value is held to, or nil.
func (o *outcome) terms() *terms {
	if o.route == nil {
		return nil
	}
	return o.route.terms
}

// A judgement is what the upcasters have seen in an event, for holdToTerms.
type judgement struct {
	identity dedupe.ID
	happened time.Time

	piiInKey, piiInHeader bool
}

func (j *judgement) note(result *upcast.Result) {
	j.piiInKey, j.piiInHeader = j.piiInKey || result.PIIInKey, j.piiInHeader || result.PIIInHeader
	if result.Identity != (dedupe.ID{}) || !result.Time.IsZero() {
		j.identity, j.happened = result.Identity, result.Time
	}
}

// holdToTerms judges a message that is otherwise ready.
func (c *converter) holdToTerms(o *outcome) *upcast.Rejection {
	t := o.terms()
	if t == nil {
		return nil
	}
	if size, most := int64(len(o.message.Value)), int64(t.SLA.MaxEventBytes); most > 0 && size > most {
		why := because(reasonTooLarge, "the value is %s bytes, and the contract's max_event_bytes is %s", units.Count(size), units.Count(most))
		if !c.plan.Observe {
			return why
		}
		o.observe(why)
	}
	recorded := c.in.Record.Timestamp
	if limit, limited := t.Time.Limit(); limited && !c.seen.happened.IsZero() && recorded >= 0 && time.UnixMilli(recorded).Sub(c.seen.happened) > limit {
		o.warn(warnLate)
	}
	if slices.ContainsFunc(t.Evolution.Deprecated, func(name string) bool { return namesVersion(name, o.route.version) }) {
		o.warn(warnDeprecated)
	}
	if c.seen.piiInKey && !c.plan.Hides(framing.Key) { // whose own contract has the say
		o.warn(warnInKey)
	}
	if c.seen.piiInHeader {
		o.warn(warnInHeader)
	}
	if c.seen.identity != (dedupe.ID{}) {
		subtle.XORBytes(o.identity[:], c.seen.identity[:], t.salt[:])
	}
	return nil
}

// namesVersion also takes v1 for 1, as reports write it.
func namesVersion(name, label string) bool {
	return label != "" && (name == label || strings.TrimLeft(name, "vV") == label)
}

// checkDeprecated warns of a name that would deprecate nothing. Among several event
// types, it may be meant for another.
func (p *preparation) checkDeprecated(c *plan.Contract, versions []version) {
	if c == nil || len(versions) == 0 || (c == p.plan.Contract && p.plan.Selective()) {
		return
	}
	for _, name := range c.Evolution.Deprecated {
		if !slices.ContainsFunc(versions, func(v version) bool { return namesVersion(name, v.label) }) {
			p.warnf("%s: there is no version %q to deprecate", c.Locate("evolution", "deprecated"), name)
		}
	}
}

// convertValue is convertPart, but lets a job that observes copy a value that cannot be
// decoded, if the contract is the only reason to decode it.
func (c *converter) convertValue(o *outcome) (*route, *upcast.Rejection) {
	rt, rejection := c.convertPart(framing.Value, o)
	if rejection == nil || !c.routing.values.lenient || (rejection.Reason != reasonDecode && rejection.Reason != reasonUnknownSchema) {
		return rt, rejection
	}
	p := c.open(framing.Value)
	o.observe(rejection)
	return rt, c.pass(&p, o)
}

// judge holds a value that keeps its schema to where and the contract, and masks it.
func (c *converter) judge(p *payload, o *outcome) *upcast.Rejection {
	m, dst, masks := &o.message, c.arena, p.route.terms != nil && p.route.terms.masks
	prefix := len(m.Value) - len(p.frame.Body)
	if masks && p.frame.Zlib {
		dst = append(dst, m.Value[:prefix]...)
	} else if masks {
		dst = append(dst, m.Value[:len(m.Value)-len(p.body)]...) // with any message index
	}
	start := len(dst)
	dst, rejection := c.apply(p.route.upcaster, dst, p, o)
	if masks && rejection == nil && !o.filtered {
		m.Value = c.keep(p.frame.Seal(dst, start))
		p.frame.Body = m.Value[prefix:] // so that a change of framing starts from what is masked
	}
	return rejection
}

// addJudgement counts what a contract has seen in a record that is published.
func (t *tally) addJudgement(s step) {
	for _, why := range s.Result.extras().violations {
		t.Counts.Violations[why.Reason]++
		t.noteFailure(s, why)
	}
	if terms := s.Result.terms(); terms != nil && terms.SLA.RowsPerDay != nil {
		t.addToDay(terms.Contract, s.Record.Timestamp)
	}
}

// warnOfTerms says, at a job's end, what its contracts warn about.
func (p *preparation) warnOfTerms(counts job.Counts) {
	if n := counts.Warnings[warnDeprecated]; n > 0 {
		p.warnf("the contract deprecates the version in which %s had been written", units.Plural(n, "published record"))
	}
	if n := counts.Warnings[warnInKey]; n > 0 {
		p.warnf("the value of a masked field is also in the key of %s, and keys are published as they are", units.Plural(n, "record"))
	}
	if n := counts.Warnings[warnInHeader]; n > 0 {
		p.warnf("the value of a masked field is also in a header of %s, and headers are published as they are", units.Plural(n, "record"))
	}
	for _, c := range p.plan.Contracts() {
		switch source := p.plan.Source; {
		case c.SLA.RowsPerDay == nil:
		case p.plan.Drains() || source.Sample != plan.Sample{} || source.Offsets != nil || p.manifest.Shards > 1:
			p.warnf("sla.rows_per_day is not judged, since this run has only some of each day's records")
		case len(counts.Days) >= maxDays:
			p.warnf("sla.rows_per_day is not judged, since the records are of %s days or more", units.Count(maxDays))
		default:
			p.warnOfVolume(c, counts.Days)
		}
	}
}
