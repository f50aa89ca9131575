package job

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/retry"
)

// TopicName is the topic that holds the state of every job on a cluster.
const TopicName = "_reprise_jobs"

// createTopic makes the job topic. Only closed segments are compacted, so small ones
// keep it quick to read.
//
// Every job stalls while the topic is out of reach, and would publish again if it were
// lost. So like Kafka's own it gets three replicas, even where the default is one.
func createTopic(ctx context.Context, cluster *kafka.Client) (kafka.Topic, error) {
	spec := kafka.TopicSpec{Name: TopicName, Partitions: 1, Overrides: map[string]string{
		"cleanup.policy": "compact",
		"segment.bytes":  "16777216",
	}}
	usual, _ := cluster.Preview(ctx, spec) // Create will meet any obstacle too
	for wider, replicas := spec, 3; replicas > usual.Replicas; replicas-- {
		wider.Replicas = replicas
		if t, err := cluster.Create(ctx, wider); !errors.Is(err, kafka.ErrUnacceptable) {
			return t, err
		}
	}
	return cluster.Create(ctx, spec)
}

// A Store reads and writes one job's state. It belongs to one goroutine.
type Store struct {
	cluster *kafka.Client
	records
	run string // tells this run's claims from those of others
	log *slog.Logger

	topic    kafka.Topic          // zero until it is seen to exist
	position int64                // how far the topic has been read
	keep     func(*record.Record) // is given each record that is read
}

// DrainName is the name that all drains of a topic share. No job can have it.
func DrainName(topic string) string { return "dlq/" + topic }

// IsDrain reports whether a name is a DrainName.
func IsDrain(name string) bool { return strings.HasPrefix(name, DrainName("")) }

// NewStore returns the store of the named job. It makes no request.
func NewStore(cluster *kafka.Client, name string, log *slog.Logger) *Store {
	s := &Store{cluster: cluster, records: records{name, map[string][]byte{}}, run: rand.Text(), log: log}
	prefix := []byte(name + "/")
	s.keep = func(r *record.Record) {
		if key, ours := bytes.CutPrefix(r.Key, prefix); ours {
			s.latest[string(key)] = bytes.Clone(r.Value) // so as not to hold on to its batch
		}
	}
	return s
}

// Name returns what the job is called in the job topic.
func (s *Store) Name() string { return s.name }

// Peek reads the state without disturbing a run in progress, and without waiting.
// Any job's open transaction can hide newer records, so the answer may be stale.
func (s *Store) Peek(ctx context.Context) (State, error) {
	if exists, err := s.findTopic(ctx); !exists {
		return State{}, err
	}
	if err := s.catchUp(ctx); err != nil {
		return State{}, err
	}
	if state, err := s.state(); err == nil {
		return state, nil
	}
	return s.Read(ctx) // the stable offset may have cut one of this job's transactions in two
}

// Read is Peek once the transactions that are open now have ended. A run in
// progress goes on, so only Claim's answer is safe to resume from.
func (s *Store) Read(ctx context.Context) (State, error) {
	if exists, err := s.findTopic(ctx); !exists {
		return State{}, err
	}
	ends, err := s.cluster.Ends(ctx, s.topic)
	if err == nil {
		err = s.readPast(ctx, ends[0]-1)
	}
	if err != nil {
		return State{}, err
	}
	return s.state()
}

func (s *Store) findTopic(ctx context.Context) (exists bool, err error) {
	if s.topic.Name == "" {
		if s.topic, err = s.cluster.Topic(ctx, TopicName); errors.Is(err, kafka.ErrNoTopic) {
			return false, nil
		}
	}
	return err == nil, err
}

// catchUp reads to the last stable offset.
func (s *Store) catchUp(ctx context.Context) error {
	offsets, err := s.cluster.Offsets(ctx, s.topic)
	if err != nil {
		return err
	}
	s.position = max(s.position, offsets[0].From)
	for end := offsets[0].Until; s.position < end; {
		records, next, err := s.cluster.Fetch(ctx, s.topic, 0, record.Range{From: s.position, Until: end}, 4<<20)
		if err != nil {
			return err
		}
		for i := range records {
			s.keep(&records[i])
		}
		s.position = next
	}
	return nil
}

// readPast reads until the record at offset has been passed. That takes as long
// as the oldest transaction open on the topic lasts, whoever's it is.
func (s *Store) readPast(ctx context.Context, offset int64) error {
	const (
		worthSaying = 2 * time.Second
		limit       = 2 * time.Minute // brokers abort a dead job's transaction within about 20 s
	)
	for began, said := time.Now(), false; ; {
		if err := s.catchUp(ctx); err != nil || s.position > offset {
			return err
		}
		switch waited := time.Since(began); {
		case waited > limit:
			return fault.WithHint(fmt.Errorf("a transaction on %s has been open for over %v, and may hide this job's checkpoint", TopicName, limit),
				"find it with kafka-transactions.sh find-hanging --topic %s", TopicName)
		case waited > worthSaying && !said:
			s.log.Info("waiting for another job's transaction to end")
			said = true
		}
		if err := retry.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

func (s *Store) message(key string, value envelope) kafka.Message {
	return kafka.Message{Topic: TopicName, Key: []byte(s.name + "/" + key), Value: encode(value), Timestamp: kafka.Now}
}
