package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/reprise-stream/reprise/internal/kafka"
)

// ErrUncommitted marks a claim whose own transaction failed. Another may succeed.
var ErrUncommitted = errors.New("the claim was not committed")

// A Lease is the sole right to write a job's output, until another run claims
// the job. After an error it is good only for Close.
type Lease struct {
	store    *Store
	producer *kafka.Producer
}

// Claim fences the run that held the job, and returns the state that it left.
// It creates the job topic if need be. maxBytes is as for kafka.Client.Fence.
func (s *Store) Claim(ctx context.Context, maxBytes map[string]int) (*Lease, State, error) {
	if s.topic.Name == "" {
		topic, err := s.cluster.Create(ctx, TopicSpec())
		if err != nil {
			return nil, State{}, err
		}
		s.topic = topic
	}
	producer, err := s.cluster.Fence(ctx, "reprise."+s.name, maxBytes)
	if err != nil {
		return nil, State{}, err
	}
	l := &Lease{store: s, producer: producer}
	state, err := l.announce(ctx)
	if err != nil {
		l.Close()
		return nil, State{}, fmt.Errorf("claiming job %s: %w", s.name, err)
	}
	return l, state, nil
}

// announce commits a marker and reads up to it. All that the predecessor
// committed lies before the marker, so nothing of it can still be hidden.
func (l *Lease) announce(ctx context.Context) (State, error) {
	host, _ := os.Hostname() // only for the message that a fenced run prints
	owner := Owner{Run: l.store.run, Host: host, PID: os.Getpid(), At: time.Now().UTC()}
	marker, err := l.producer.Commit([]kafka.Message{l.store.message(ownerKey, envelope{Owner: &owner})})
	if err != nil {
		return State{}, fmt.Errorf("%w: %w", ErrUncommitted, err)
	}
	if err := l.store.readPast(ctx, marker); err != nil {
		return State{}, err
	}
	state, err := l.store.state()
	if err != nil {
		return State{}, err
	}
	return state, l.store.heldIn(state)
}

// Held fails with kafka.ErrFenced if another run has claimed the job since this
// one did. A run asks before it claims again, so as not to take the job back from
// its successor.
func (s *Store) Held(ctx context.Context) error {
	state, err := s.Peek(ctx)
	if err != nil {
		return err
	}
	return s.heldIn(state)
}

func (s *Store) heldIn(state State) error {
	if o := state.Owner; o.Run != s.run {
		return fmt.Errorf("%w: process %d on %s", kafka.ErrFenced, o.PID, o.Host)
	}
	return nil
}

// Freeze writes the job's manifest, with the checkpoint that it goes on from.
func (l *Lease) Freeze(m *Manifest, c Checkpoint) error {
	return l.Commit([]kafka.Message{l.store.message(manifestKey, envelope{Manifest: m})}, c)
}

// Commit writes the output and the checkpoint that covers it: both or neither.
func (l *Lease) Commit(output []kafka.Message, c Checkpoint) error {
	_, err := l.producer.Commit(append(output, l.store.message(checkpointKey, envelope{Checkpoint: &c})))
	return err
}

// Close releases the lease's connections.
func (l *Lease) Close() { l.producer.Close() }
