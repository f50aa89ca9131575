package job

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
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

// TopicSpec is how the job topic is created. Only closed segments are compacted,
// so small ones keep it quick to read.
func TopicSpec() kafka.TopicSpec {
	return kafka.TopicSpec{Name: TopicName, Partitions: 1, Overrides: map[string]string{
		"cleanup.policy": "compact",
		"segment.bytes":  "16777216",
	}}
}

// A record's key is the job's name, a slash and one of these. The 0 is the shard.
const (
	manifestKey   = "manifest"
	checkpointKey = "checkpoint/0"
	ownerKey      = "owner/0"
)

// envelope is the value of every record.
type envelope struct {
	Format     int         `json:"format"`
	Manifest   *Manifest   `json:"manifest,omitempty"`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Owner      *Owner      `json:"owner,omitempty"`
	Ledger     *storedPage `json:"ledger,omitempty"`
}

// A Store reads and writes one job's state. It belongs to one goroutine.
type Store struct {
	cluster *kafka.Client
	name    string
	run     string // tells this run's claims from those of others
	log     *slog.Logger

	topic    kafka.Topic       // zero until it is seen to exist
	position int64             // how far the topic has been read
	latest   map[string][]byte // the job's newest value under each key
}

// DrainName is the name that all drains of a topic share. No job can have it.
func DrainName(topic string) string { return "dlq/" + topic }

// NewStore returns the store of the named job. It makes no request.
func NewStore(cluster *kafka.Client, name string, log *slog.Logger) *Store {
	return &Store{cluster: cluster, name: name, run: rand.Text(), log: log, latest: map[string][]byte{}}
}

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
	prefix := s.name + "/"
	s.position = max(s.position, offsets[0].From)
	for end := offsets[0].Until; s.position < end; {
		records, next, err := s.cluster.Fetch(ctx, s.topic, 0, record.Range{From: s.position, Until: end}, 4<<20)
		if err != nil {
			return err
		}
		for _, r := range records {
			if key, ours := strings.CutPrefix(string(r.Key), prefix); ours {
				s.latest[key] = bytes.Clone(r.Value) // so as not to hold on to its batch
			}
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

func (s *Store) state() (State, error) {
	var all envelope
	for _, key := range []string{manifestKey, checkpointKey, ownerKey} {
		if value := s.latest[key]; value != nil {
			if err := decode(value, &all); err != nil {
				return State{}, fmt.Errorf("record %s/%s of topic %s: %w", s.name, key, TopicName, err)
			}
		}
	}
	state := State{Manifest: all.Manifest}
	if all.Owner != nil {
		state.Owner = *all.Owner
	}
	if all.Checkpoint != nil {
		state.Checkpoint = *all.Checkpoint
	}
	// They are written together, so starting over here could publish twice.
	if (all.Manifest == nil) != (all.Checkpoint == nil) {
		return State{}, fault.WithHint(fault.Refusedf("part of job %s's state is missing from topic %s", s.name, TopicName),
			"see what the target holds before you start again under a new name")
	}
	if all.Manifest != nil && all.Manifest.Shards != 1 {
		return State{}, fault.Refusedf("job %s was started in %d shards, which this reprise cannot resume", s.name, all.Manifest.Shards)
	}
	return state, nil
}

func decode(value []byte, into *envelope) error {
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(value, &head); err != nil {
		return fmt.Errorf("it was not written by reprise: %w", err)
	}
	if head.Format != format {
		return fault.WithHint(fault.Refusedf("it has format %d, and this reprise reads format %d", head.Format, format),
			"resume the job with the version of reprise that started it, or a later one")
	}
	return json.Unmarshal(value, into)
}

func encode(value envelope) []byte {
	value.Format = format
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the types hold nothing that JSON cannot
	}
	return encoded
}

func (s *Store) message(key string, value envelope) kafka.Message {
	return kafka.Message{Topic: TopicName, Key: []byte(s.name + "/" + key), Value: encode(value), Timestamp: kafka.Now}
}
