package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/kafka"
)

// consumed returns the topics that the protected groups may read.
func (p *preparation) consumed() []*destination {
	return slices.DeleteFunc(p.destinations(), func(d *destination) bool { return d == p.rejects })
}

// checkGroups finds a protected group that may be misspelt, and would hold the job up for ever.
func (p *preparation) checkGroups(ctx context.Context) error {
	for _, group := range p.plan.Target.Protect.Groups {
		committed, err := p.target.Committed(ctx, group)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(p.consumed(), func(d *destination) bool { return committed[d.Name] != nil }) {
			p.warnf("group %s has committed no offset of what the job publishes to; until it does, the job waits at the ceiling", group)
		}
	}
	return nil
}

func (p *publisher) newGovernor(ctx context.Context) (*governor, error) {
	protect := p.plan.Target.Protect
	if len(protect.Groups) == 0 || p.share().Fraction() == 0 {
		return nil, nil
	}
	gauge := &lagGauge{cluster: p.target, groups: protect.Groups, starts: map[string][]int64{}}
	for _, d := range p.consumed() {
		gauge.topics = append(gauge.topics, d.Topic)
		gauge.starts[d.Name] = make([]int64, d.Partitions)
		copy(gauge.starts[d.Name], p.manifest.Marks[d.Name])
	}
	g := &governor{ceiling: float64(protect.MaxLag), share: p.share().Fraction(), measure: gauge.measure, log: p.log}
	if err := g.look(ctx); err != nil {
		return nil, fmt.Errorf("measuring the consumers' lag: %w", err)
	}
	return g, nil
}

type lagGauge struct {
	cluster *kafka.Client
	groups  []string
	topics  []kafka.Topic
	starts  map[string][]int64 // where a partition that a group has never committed is counted from
}

func (g *lagGauge) measure(ctx context.Context) ([]groupLag, error) {
	ends := map[string][]int64{}
	for _, topic := range g.topics {
		var err error
		if ends[topic.Name], err = g.cluster.Ends(ctx, topic); err != nil {
			return nil, err
		}
	}
	lags := make([]groupLag, len(g.groups))
	for i, group := range g.groups {
		committed, err := g.cluster.Committed(ctx, group)
		if err != nil {
			return nil, err
		}
		known := slices.ContainsFunc(g.topics, func(t kafka.Topic) bool { return committed[t.Name] != nil })
		for topic, ends := range ends {
			if committed[topic] != nil || !known { // of a drain's destinations, a group reads only some
				lags[i].add(ends, g.starts[topic], committed[topic])
			}
		}
	}
	return lags, nil
}

func (l *groupLag) add(ends, starts []int64, committed map[int32]int64) {
	const marker = 1 // some clients never commit past the last transaction's
	for p, end := range ends {
		at, has := committed[int32(p)]
		if !has {
			at = starts[p]
		}
		l.lag, l.committed = l.lag+max(end-at-marker, 0), l.committed+at
	}
}
