package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/topicset"
)

// A site is a directory that may hold one of the tables that were asked for.
type site struct {
	topic string
	store store.Store
	set   *topicset.Set // nil takes all
}

// wants goes by the table's own name, since a file system may ignore case.
func (s site) wants(t *table.Table) bool {
	if !t.Exists() || s.set == nil {
		return t.Exists()
	}
	chosen, _ := s.set.Choose([]string{t.Topic().Name})
	return slices.Contains(chosen, t.Topic().Name)
}

// open returns nil unless the site has a table that is wanted.
func (s site) open(ctx context.Context) (*table.Table, error) {
	t, err := table.Open(ctx, s.store)
	if err != nil || !s.wants(t) {
		return nil, err
	}
	return t, nil
}

// concurrentTopics is how many whole logs are in memory at once.
const concurrentTopics = 8

// eachSite gathers what visit reports of the chosen topics' tables.
func eachSite[R any](ctx context.Context, a *Archive, include, exclude []string, visit func(site) (*R, error)) ([]R, error) {
	topics, err := a.Topics(ctx, include, exclude)
	if err != nil {
		return []R{}, err
	}
	var set *topicset.Set
	if len(include) > 0 {
		checked, _ := topicset.New(include, exclude) // Topics has refused a bad pattern
		set = &checked
	}
	found, errs := make([][]R, len(topics)), make([]error, len(topics))
	var group errgroup.Group
	group.SetLimit(concurrentTopics)
	for i, topic := range topics {
		group.Go(func() error {
			places, err := a.layout.Places(ctx, topic)
			for _, place := range places {
				report, failure := visit(site{topic: topic, store: place, set: set})
				if err = errors.Join(err, failure); report != nil {
					found[i] = append(found[i], *report)
				}
			}
			if err != nil {
				errs[i] = fmt.Errorf("%s: %w", topic, err)
			} else if len(found[i]) == 0 && slices.Contains(include, topic) {
				errs[i] = a.noTable(topic)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return append([]R{}, slices.Concat(found...)...), byTopic(ctx, topics, errs)
}

func byTopic(ctx context.Context, topics []string, errs []error) error {
	failed := TopicsError{}
	for i, err := range errs {
		if err != nil {
			failed[topics[i]] = err
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return cmp.Or(ctx.Err(), error(failed))
}
