package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// plansOf returns the plan of each of p's jobs: p itself, or one for each of its topics.
func (s *servers) plansOf(ctx context.Context, p *plan.Plan) ([]*plan.Plan, error) {
	if !p.Several() {
		return []*plan.Plan{p}, nil
	}
	topics, err := s.topics(ctx, p.Source.Topics, p.Source.Exclude)
	if err != nil {
		return nil, err
	}
	plans, err := p.For(topics)
	if err == nil && len(plans) == 0 {
		err = fault.Refusedf("every topic that %s matches is excluded", strings.Join(p.Source.Topics, ","))
	}
	return plans, err
}

// topics chooses among those that the archive has, or else the cluster.
func (s *servers) topics(ctx context.Context, include, exclude []string) ([]string, error) {
	switch lake, err := s.sourceArchive(); {
	case err != nil:
		return nil, err
	case lake != nil:
		return lake.Topics(ctx, include, exclude)
	}
	set, err := topicset.New(include, exclude)
	if err != nil {
		return nil, err
	}
	cluster, err := s.sourceCluster()
	if err != nil {
		return nil, err
	}
	existing, err := cluster.TopicNames(ctx)
	if err != nil {
		return nil, err
	}
	topics, idle := set.Choose(existing)
	if len(idle) > 0 {
		return nil, fault.WithHint(fault.Refusedf("no topic matches %s", strings.Join(idle, " or ")), "check --brokers, and that the principal may DESCRIBE the topics")
	}
	return topics, nil
}

// onlyMatched reports whether one of a plan's jobs has failed because a glob also
// matches a directory of the archive that holds no table.
func onlyMatched(whole, one *plan.Plan, err error) bool {
	return errors.Is(err, archive.ErrNoTable) && !slices.Contains(whole.Source.Topics, one.Source.Topic)
}
