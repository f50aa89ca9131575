package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// Drains reports whether p's source is a dead-letter topic. Source.Topic is then that
// topic, and Source.Topics and Source.Exclude choose among the letters' origins.
func (p *Plan) Drains() bool { return p.Source.DLQ != "" }

// quarantine turns the document of a replay into that of a drain of its rejects.
// Its range has done its work: it chose what was rejected.
func (p *Plan) quarantine() {
	source := p.doc.Find("source")
	if source == nil || source.Child("dlq") != nil {
		return
	}
	p.Quarantine = true
	source.Remove("from", "until", "offsets")
	if topic := p.doc.Find("rejects", "topic"); topic != nil {
		topic.Key, source.Children = "dlq", append(source.Children, topic)
	}
	p.doc.Remove("rejects")
}

func (p *Plan) completeDrain() {
	s := &p.Source
	if p.Quarantine && len(s.Topics) == 1 && !topicset.IsGlob(s.Topics[0]) {
		s.DLQ = strings.ReplaceAll(s.DLQ, topicPlaceholder, s.Topics[0])
	}
	s.Topic = s.DLQ
	// What fails again is already where it would be put.
	if p.Rejects.Topic = strings.ReplaceAll(p.Rejects.Topic, topicPlaceholder, s.DLQ); p.Rejects.Topic == s.DLQ {
		p.Rejects.Topic = ""
	}
	if d := s.Dialect; d != nil {
		d.Numbers, d.Newest = strings.ToLower(cmp.Or(d.Numbers, dlq.Text)), strings.ToLower(cmp.Or(d.Newest, dlq.Last))
	}
	if p.unnamed {
		p.Name = fmt.Sprintf("%.190s-drain", s.DLQ)
	}
}

func (c *checker) drain() {
	s := c.Source
	if !c.Drains() {
		for _, key := range [][]string{{"source", "dialect"}, {"source", "max_attempts"}, {"target", "only"}} {
			if n := c.doc.Find(key...); n != nil {
				c.mistakes.Addf(n.Pos, "%s is for a drain, which names source.dlq", strings.Join(key, "."))
			}
		}
		return
	}
	if topicset.IsGlob(s.DLQ) || strings.Contains(s.DLQ, topicPlaceholder) {
		c.mistakes.Addf(c.Locate("source", "dlq"), "a drain takes one topic; name it with --topic")
	} else {
		c.topic(s.DLQ, "source", "dlq")
	}
	if s.Retained() {
		c.mistakes.Addf(c.Locate("source", "from"), "a drain's range is of the times at which letters were written; %q is none", retention)
	}
	if s.MaxAttempts < 1 {
		c.mistakes.Addf(c.Locate("source", "max_attempts"), "max_attempts must be 1 or more")
	}
	c.patterns(c.Target.Only, "target", "only")
	if d := s.Dialect; d != nil {
		c.oneOf(d.Numbers, []string{dlq.Text, dlq.Binary}, "source", "dialect", "numbers")
		c.oneOf(d.Newest, []string{dlq.Last, dlq.First}, "source", "dialect", "newest")
		if d.Topic == "" && len(slices.Concat(d.Exception, d.Message, d.Strip)) == 0 {
			c.mistakes.Addf(c.Locate("source", "dialect"), "a dialect needs topic, exception, message or strip")
		}
	}
}

// FixedTarget reports whether a drain sends every letter to the one topic that it names.
func (p *Plan) FixedTarget() bool {
	return p.Target.Topic != "" && !strings.Contains(p.Target.Topic, topicPlaceholder)
}

// Destination returns where a drain sends a letter, or "" if nothing says.
func (p *Plan) Destination(l *dlq.Letter) string {
	switch {
	case p.Target.Topic == "":
		return l.Home
	case l.Topic == "" && !p.FixedTarget():
		return ""
	default:
		return strings.ReplaceAll(p.Target.Topic, topicPlaceholder, l.Topic)
	}
}

// Concerns reports whether a letter is from an origin that a drain takes. A replay's
// own plan also leaves the rejects that other jobs meant for other topics.
func (p *Plan) Concerns(l *dlq.Letter) bool {
	s := p.Source
	foreign := p.Quarantine && p.Target.Topic != "" && p.Destination(l) != l.Home && l.Flaw == nil
	return !foreign && (len(s.Topics) == 0 || topicset.Match(s.Topics, l.Topic)) && !topicset.Match(s.Exclude, l.Topic)
}

// Leg returns the plan for a drain's letters from one origin, which may be unknown,
// to one destination.
func (p *Plan) Leg(origin, destination, partitioner string) *Plan {
	leg := *p
	leg.unnamed, leg.Target.Topic, leg.Target.Partitioner = false, destination, partitioner
	leg.settle(cmp.Or(origin, destination))
	return &leg
}

// Keeping returns an entry that changes nothing, for a part that the plan has none for.
func (p *Plan) Keeping(subject string, part framing.Part) *Upcast {
	u := &Upcast{Subject: subject, Part: part}
	if part == framing.Value {
		u.Contract = p.Contract
	}
	return u
}
