package job

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/retry"
)

// ErrUncommitted marks a claim whose own transaction failed. Another may succeed.
var ErrUncommitted = errors.New("the claim was not committed")

// A Role is the part that a run has in its job.
type Role struct {
	Shard, Shards int
	// AtLeastOnce means that it writes without transactions, and so fences nobody.
	AtLeastOnce bool
}

// A Lease is the sole right to write a shard's output, until another run claims
// the shard. After an error it is good only for Close.
type Lease struct {
	store      *Store
	role       Role
	producer   *kafka.Producer
	generation int
}

// jobID is the transactional id under which the manifest is written. A job of one
// shard has no other.
func (s *Store) jobID() string { return "reprise." + s.name }

func (s *Store) shardID(r Role) string {
	if r.Shards == 1 {
		return s.jobID()
	}
	return s.jobID() + "/" + strconv.Itoa(r.Shard)
}

// Claim fences the run that held the shard, and returns the state that it left.
// It creates the job topic if need be. maxBytes is as for kafka.Client.Fence.
func (s *Store) Claim(ctx context.Context, r Role, maxBytes map[string]int) (*Lease, State, error) {
	return s.claim(ctx, r, s.shardID(r), ownerKey(r.Shard), maxBytes)
}

func (s *Store) claim(ctx context.Context, r Role, id, key string, maxBytes map[string]int) (_ *Lease, _ State, err error) {
	if s.topic.Name == "" {
		if s.topic, err = createTopic(ctx, s.cluster); err != nil {
			return nil, State{}, err
		}
	}
	l := &Lease{store: s, role: r}
	if r.AtLeastOnce {
		l.producer, err = s.cluster.Producer(maxBytes)
	} else {
		l.producer, err = s.cluster.Fence(ctx, id, maxBytes)
	}
	if err != nil {
		return nil, State{}, err
	}
	state, err := l.announce(ctx, key)
	if err != nil {
		l.Close()
		return nil, State{}, fmt.Errorf("claiming job %s: %w", s.name, err)
	}
	return l, state, nil
}

// announce commits a marker and reads up to it. All that the predecessor
// committed lies before the marker, so nothing of it can still be hidden.
func (l *Lease) announce(ctx context.Context, key string) (State, error) {
	s := l.store
	host, _ := os.Hostname() // only for people to read
	head, _ := s.get(manifestKey)
	l.generation = head.Generation
	marker, err := l.producer.Commit(nil, l.message(key, envelope{Owner: &Owner{Run: s.run, Host: host, PID: os.Getpid(), At: time.Now().UTC()}}))
	if err != nil {
		return State{}, fmt.Errorf("%w: %w", ErrUncommitted, err)
	}
	if err := s.readPast(ctx, marker); err != nil {
		return State{}, err
	}
	if err := s.holds(key); err != nil {
		return State{}, err
	}
	state, err := s.state()
	l.generation = state.Generation
	return state, err
}

// Held fails with kafka.ErrFenced if another run has claimed the shard since this
// one did, or has reset the job. A run asks before it claims again, so as not to
// take the shard back from its successor.
func (l *Lease) Held(ctx context.Context) error {
	state, err := l.store.Peek(ctx)
	switch {
	case err != nil:
		return err
	case state.Generation != l.generation:
		return errReset
	}
	if err := l.store.holds(ownerKey(l.role.Shard)); err != nil {
		return err
	}
	_, err = l.Watch(state).Poll(ctx) // another job's open transaction may have hidden either
	return err
}

// Continues fails with kafka.ErrFenced if the job was reset between an earlier lease,
// which may be nil, and this one.
func (l *Lease) Continues(earlier *Lease) error {
	if earlier != nil && earlier.generation != l.generation {
		return errReset
	}
	return nil
}

var errReset = fmt.Errorf("%w, to reset the job", kafka.ErrFenced)

func (s *Store) holds(key string) error {
	stored, err := s.get(key)
	if err == nil && stored.Owner != nil {
		err = stored.Owner.unless(s.run)
	}
	return err
}

// unless returns kafka.ErrFenced unless o is that run.
func (o *Owner) unless(run string) error {
	if o.Run != run {
		return fmt.Errorf("%w: process %d on %s", kafka.ErrFenced, o.PID, o.Host)
	}
	return nil
}

// Freeze writes the job's manifest, and at the first start each shard's checkpoint.
func (l *Lease) Freeze(m *Manifest, first bool) error {
	var state []kafka.Message
	for shard := 0; first && shard < m.Shards; shard++ {
		state = append(state, l.message(checkpointKey(shard), envelope{Checkpoint: new(Checkpoint{}.Clone())}))
	}
	_, err := l.producer.Commit(nil, append(state, l.message(manifestKey, envelope{Manifest: m}))...)
	return err
}

// Agree freezes m for a job of several shards, unless its manifest is no longer
// earlier. Shards that start at once fence each other here, until one has its way.
func (s *Store) Agree(ctx context.Context, r Role, earlier, m *Manifest) error {
	const mostTries = 30
	for try := 1; ; try++ {
		lease, state, err := s.claim(ctx, r, s.jobID(), stewardKey, nil)
		if err == nil {
			if state.Manifest.Equal(earlier) {
				err = lease.Freeze(m, earlier == nil)
			}
			lease.Close()
		}
		if err == nil || try == mostTries || errors.Is(err, kafka.ErrUnacceptable) || errors.Is(err, fault.ErrRefused) {
			return err
		}
		if err := retry.Sleep(ctx, rand.N(time.Duration(try)*300*time.Millisecond)); err != nil {
			return err
		}
		if state, err := s.Peek(ctx); err != nil || !state.Manifest.Equal(earlier) {
			return err
		}
	}
}

// Reset voids all that is stored of the job, and then fences its shards. In that
// order, a shard that claims in between either is fenced or sees the reset.
func (s *Store) Reset(ctx context.Context, was *Manifest) error {
	r := Role{Shards: was.Shards, AtLeastOnce: was.AtLeastOnce}
	lease, state, err := s.claim(ctx, r, s.jobID(), stewardKey, nil)
	if err != nil {
		return err
	}
	defer lease.Close()
	lease.generation = state.Generation + 1
	if _, err := lease.producer.Commit(nil, lease.message(manifestKey, envelope{})); err != nil {
		return err
	}
	for ; r.Shard < r.Shards && r.Shards > 1 && !r.AtLeastOnce; r.Shard++ {
		producer, err := s.cluster.Fence(ctx, s.shardID(r), nil)
		if err != nil {
			return err
		}
		producer.Close()
	}
	return nil
}

// Send writes output that the next Commit will cover. When it returns, that of the Send
// before it has been acknowledged.
func (l *Lease) Send(output []*kafka.Message) error { return l.producer.Send(output) }

// RoundTrip is about how long the cluster takes to answer. It is safe for concurrent use.
func (l *Lease) RoundTrip() time.Duration { return l.producer.RoundTrip() }

// Commit writes the output and the checkpoint that covers it, with the ledger's
// changes: all or none, or without transactions, the output first.
func (l *Lease) Commit(output []*kafka.Message, ledger []kafka.Message, c Checkpoint) error {
	_, err := l.producer.Commit(output, append(ledger, l.message(checkpointKey(l.role.Shard), envelope{Checkpoint: &c}))...)
	return err
}

func (l *Lease) message(key string, value envelope) kafka.Message {
	value.Generation = l.generation
	return l.store.message(key, value)
}

// Close releases the lease's connections.
func (l *Lease) Close() { l.producer.Close() }
