package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
	"github.com/reprise-stream/reprise/internal/fault"
)

// topicPlaceholder stands for the source in the names of the topics written to.
const topicPlaceholder = "{topic}"

// Several reports whether p stands for a job for each of a set of topics.
func (p *Plan) Several() bool { return p.Source.Topic == "" }

// settle makes p the plan of one source topic.
func (p *Plan) settle(topic string) {
	p.Source.Topic = topic
	p.Target.Topic = strings.ReplaceAll(p.Target.Topic, topicPlaceholder, topic)
	p.Rejects.Topic = strings.ReplaceAll(p.Rejects.Topic, topicPlaceholder, topic)
	p.Upcast = slices.Clone(p.Upcast)
	for i, u := range p.Upcast {
		p.Upcast[i].Subject = cmp.Or(u.Subject, u.Part.Subject(topic))
	}
	if p.unnamed {
		p.Name = p.derivedName()
	}
}

// For returns the plan of each topic's job. It leaves out a topic that another's
// job writes to, or a second run would take the first one's output for a source.
func (p *Plan) For(topics []string) ([]*Plan, error) {
	var plans []*Plan
	written := map[string]bool{}
	for _, topic := range topics {
		one := *p
		one.Name += "." + topic
		one.settle(topic)
		for _, output := range []string{one.Target.Topic, one.Rejects.Topic} {
			written[output] = written[output] || output != topic
		}
		plans = append(plans, &one)
	}
	plans = slices.DeleteFunc(plans, func(one *Plan) bool {
		return written[one.Source.Topic] && !slices.Contains(p.Source.Topics, one.Source.Topic)
	})
	var mistakes yamldoc.Mistakes
	for _, one := range plans {
		c := checker{Plan: one}
		c.outputs()
		mistakes = append(mistakes, c.mistakes...)
	}
	if err := mistakes.Err(); err != nil {
		return nil, fault.Refusedf("%w", err)
	}
	return plans, nil
}
