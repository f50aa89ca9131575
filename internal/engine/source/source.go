// Package source reads a topic's records by offset, from its archive where that
// has them and from the live topic otherwise.
//
// Positions are offsets and never files, so the hand-over between the two has no
// hole and no overlap, and it can move while a job runs. What neither has is an
// error of kind fault.ErrHistory.
package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/registry"
)

// Config names a topic and the places that may hold it. It needs Archive,
// Cluster or both.
type Config struct {
	Topic    string
	Archive  *archive.Archive
	Cluster  *kafka.Client
	Registry *registry.Client
	// Pick chooses among the topic's tables, which are oldest first. Nil takes the newest.
	Pick func([]archive.Summary) int
}

// A Source is one life of a topic. It is safe for concurrent use.
type Source struct {
	// Topic is the identity that offsets belong to: the archive's, if there is one.
	Topic kafka.Topic
	// Stranger is a live topic of the same name that is not the archived one. It is not read.
	Stranger *kafka.Topic
	// Cut is where the live topic's log was truncated after it was archived. Those
	// offsets now belong to other records, so the live topic is not read.
	Cut []Gap
	// Earlier holds the archive's tables for earlier topics of the same name. They are not read.
	Earlier []archive.Summary

	registry *registry.Client
	archive  *archive.Archive
	table    atomic.Pointer[snapshot]
	live     *live
	shunned  []Gap // the ranges of archived files that are taken for missing
}

// A snapshot is a table with its summary, which takes a pass over its files.
type snapshot struct {
	*archive.Table
	summary archive.Summary
}

type live struct {
	cluster *kafka.Client
	topic   kafka.Topic
	offsets []record.Range // as they stood at Open, or at Select
}

// Open finds the topic, and notes where its partitions end.
func Open(ctx context.Context, c Config) (*Source, error) {
	s := &Source{registry: c.Registry}
	// The archive first: it cannot then be ahead of the end seen on the cluster.
	if c.Archive != nil {
		if err := s.openArchive(ctx, c); err != nil {
			return nil, err
		}
	}
	if c.Cluster != nil {
		if err := s.openLive(ctx, c.Cluster, c.Topic); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Source) openArchive(ctx context.Context, c Config) error {
	tables, err := c.Archive.Tables(ctx, c.Topic)
	if err != nil {
		return err
	}
	summaries := make([]archive.Summary, len(tables))
	for i, table := range tables {
		summaries[i] = table.Summary()
	}
	i := len(tables) - 1
	if c.Pick != nil {
		i = c.Pick(summaries)
	}
	s.archive, s.Earlier = c.Archive, summaries[:i]
	s.table.Store(&snapshot{tables[i], summaries[i]})
	s.Topic = kafka.Topic{Name: c.Topic, ID: summaries[i].TopicID, Cluster: tables[i].Cluster(), Partitions: summaries[i].Partitions}
	return nil
}

func (s *Source) openLive(ctx context.Context, cluster *kafka.Client, name string) error {
	topic, err := cluster.Topic(ctx, name)
	switch missing := errors.Is(err, kafka.ErrNoTopic); {
	case missing && s.Archived():
		return nil
	case missing:
		return fault.WithHint(fault.Refusedf("the source topic %s does not exist", name),
			"check its name and --brokers, or name an archive that holds it")
	case err != nil:
		return err
	case s.Archived() && !topic.Same(s.Topic):
		s.Stranger = &topic
		return nil
	}
	offsets, err := cluster.Offsets(ctx, topic)
	if err != nil {
		return err
	}
	found := &live{cluster: cluster, topic: topic, offsets: offsets}
	if s.Archived() {
		if s.Cut, err = found.cuts(ctx, s.table.Load().Table); err != nil || s.Cut != nil {
			return err
		}
	}
	s.Topic, s.live = topic, found
	return s.bridge(ctx)
}

// bridge reads the archive's log again if the live topic starts past the archive's end.
// That is a gap only by a log that was read after the topic's offsets were: an archiver
// may have come just before retention.
func (s *Source) bridge(ctx context.Context) error {
	table := s.table.Load()
	for p, offsets := range s.live.offsets {
		if table != nil && offsets.From > table.Offsets(int32(p)).Until {
			return s.Reload(ctx)
		}
	}
	return nil
}

// cuts finds the ranges that table holds and that the log has since been truncated by.
func (l *live) cuts(ctx context.Context, table *archive.Table) (cuts []Gap, err error) {
	for p := range l.topic.Partitions {
		last, epoch, archived := table.Last(p)
		if !archived || epoch < 0 {
			continue
		}
		end, known, err := l.cluster.EpochEnd(ctx, l.topic, p, epoch)
		if err != nil {
			return nil, err
		}
		if known && end <= last {
			cuts = append(cuts, Gap{p, record.Range{From: end, Until: last + 1}})
		}
	}
	return cuts, nil
}

// Archived reports whether the source has an archive.
func (s *Source) Archived() bool { return s.archive != nil }

// Live reports whether the source has the live topic.
func (s *Source) Live() bool { return s.live != nil }

// Table returns the archive's table and its summary. The source must have an archive.
func (s *Source) Table() (*archive.Table, archive.Summary) {
	table := s.table.Load()
	return table.Table, table.summary
}

// Settings returns what a copy of the topic should be created with. The caller
// owns the map.
func (s *Source) Settings(ctx context.Context) (map[string]string, error) {
	if s.live == nil {
		return s.table.Load().Settings(), nil
	}
	settings, err := s.live.cluster.Settings(ctx, s.Topic.Name)
	if err != nil {
		return nil, err
	}
	maps.Copy(settings.Overrides, settings.Inherited())
	return settings.Overrides, nil
}

// Replicas returns the topic's replication factor, or 0 if that is not known.
func (s *Source) Replicas(ctx context.Context) (int, error) {
	if s.live == nil {
		return s.table.Load().Replicas(), nil
	}
	found, err := s.live.cluster.Survey(ctx, []string{s.Topic.Name})
	return found[s.Topic.Name].Replicas, err
}

// Refresh notes the live topic's partitions and where they end now. No other call may
// run beside it.
func (s *Source) Refresh(ctx context.Context) error {
	topic, err := s.live.cluster.Topic(ctx, s.Topic.Name)
	if err != nil {
		return err
	}
	if !topic.Same(s.Topic) {
		return fmt.Errorf("topic %s: %w", topic.Name, kafka.ErrRecreated)
	}
	offsets, err := s.live.cluster.Offsets(ctx, topic)
	if err == nil {
		s.Topic, s.live.topic, s.live.offsets = topic, topic, offsets
	}
	return err
}

// Reload reads the archive's log again, to see what was archived or rewritten
// since Open.
func (s *Source) Reload(ctx context.Context) error {
	if !s.Archived() {
		return nil
	}
	tables, err := s.archive.Tables(ctx, s.Topic.Name)
	if err != nil {
		return fmt.Errorf("reading the archive's log again: %w", err)
	}
	for _, table := range tables {
		if summary := table.Summary(); summary.Location == s.table.Load().summary.Location {
			s.table.Store(&snapshot{table, summary})
		}
	}
	return nil
}
