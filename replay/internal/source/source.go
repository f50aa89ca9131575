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
	"time"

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
	Archive  string
	Cluster  *kafka.Client
	Registry *registry.Client
}

// A Source is one life of a topic. It is safe for concurrent use.
type Source struct {
	// Topic is the identity that offsets belong to: the archive's, if there is one.
	Topic kafka.Topic
	// Stranger is a live topic of the same name that is not the archived one. It is not read.
	Stranger *kafka.Topic
	// Earlier holds the archive's tables for earlier topics of the same name. They are not read.
	Earlier []archive.Summary

	registry *registry.Client
	archive  *archive.Archive
	table    atomic.Pointer[snapshot]
	live     *live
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
	if c.Archive != "" {
		if err := s.openArchive(ctx, c.Archive, c.Topic); err != nil {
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

func (s *Source) openArchive(ctx context.Context, url, topic string) (err error) {
	if s.archive, err = archive.Open(ctx, url); err != nil {
		return err
	}
	table, err := s.archive.Table(ctx, topic)
	if errors.Is(err, archive.ErrNoTable) {
		return fault.WithHint(fault.Refusedf("the archive at %s does not hold topic %s", url, topic),
			"see what it holds with: reprise archive ls --archive %s", url)
	} else if err != nil {
		return err
	}
	summary := table.Summary()
	s.table.Store(&snapshot{table, summary})
	s.Topic = kafka.Topic{Name: topic, ID: summary.TopicID, Cluster: table.Cluster(), Partitions: summary.Partitions}

	lives, err := s.archive.List(ctx, topic)
	for _, life := range lives {
		if life.Location != summary.Location {
			s.Earlier = append(s.Earlier, life)
		}
	}
	return err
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
	s.Topic, s.live = topic, &live{cluster: cluster, topic: topic, offsets: offsets}
	return err
}

// Archived reports whether the source has an archive.
func (s *Source) Archived() bool { return s.archive != nil }

// Live reports whether the source has the live topic.
func (s *Source) Live() bool { return s.live != nil }

// Newest returns the time of the archive's newest record, or nil.
func (s *Source) Newest() *time.Time { return s.table.Load().summary.Newest }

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

// reload reads the archive's log again, to see what was archived or rewritten
// since Open.
func (s *Source) reload(ctx context.Context) error {
	table, err := s.archive.Table(ctx, s.Topic.Name)
	if err != nil {
		return fmt.Errorf("reading the archive's log again: %w", err)
	}
	if summary := table.Summary(); summary.Location == s.table.Load().summary.Location {
		s.table.Store(&snapshot{table, summary})
	}
	return nil
}
