package job

import (
	"context"
	"strings"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// Steering is what a job has been told since it started. It is written outside any
// transaction and read past open ones, so that no other job can hold it up.
type Steering struct {
	Paused bool
	Rate   *Rate // nil leaves the plan's
}

// A Rate is a limit on the whole job, per second. Zero means none.
type Rate struct {
	Records float64 `json:"records_per_second"`
	Bytes   float64 `json:"bytes_per_second"`
}

// Pause has the job's runs wait, or go on.
func (s *Store) Pause(state State, paused bool) error {
	return s.steer(pausedKey, envelope{Generation: state.Generation, Paused: paused})
}

// SetRate puts a rate in place of the plan's, or with nil, takes it away.
func (s *Store) SetRate(state State, rate *Rate) error {
	return s.steer(rateKey, envelope{Generation: state.Generation, Rate: rate})
}

func (s *Store) steer(key string, value envelope) error {
	producer, err := s.cluster.Producer(nil)
	if err != nil {
		return err
	}
	defer producer.Close()
	_, err = producer.Commit(nil, s.message(key, value))
	return err
}

// A Watch follows the job topic for a lease. It belongs to one goroutine, which
// need not be the store's.
type Watch struct {
	Steering

	cluster          *kafka.Client
	topic            kafka.Topic
	position         int64
	name, run, owner string
	generation       int
}

// Watch starts from the state that the lease's claim returned.
func (l *Lease) Watch(from State) *Watch {
	s := l.store
	return &Watch{
		Steering: from.Steering, cluster: s.cluster, topic: s.topic, position: s.position,
		name: s.name, run: s.run, owner: ownerKey(l.role.Shard), generation: l.generation,
	}
}

// Poll reads what is new, and reports whether any of it steers the job. It fails with
// kafka.ErrFenced if the lease is lost.
func (w *Watch) Poll(ctx context.Context) (steered bool, err error) {
	w.position, err = readUncommitted(ctx, w.cluster, w.topic, w.position, func(r *record.Record) error {
		key, ours := strings.CutPrefix(string(r.Key), w.name+"/")
		if !ours || (key != pausedKey && key != rateKey && key != manifestKey && key != w.owner) {
			return nil
		}
		stored, err := records{w.name, map[string][]byte{key: r.Value}}.get(key)
		switch {
		case err != nil:
			return err
		case stored.Generation > w.generation:
			return errReset
		case stored.Owner != nil:
			return stored.Owner.unless(w.run)
		case stored.Generation < w.generation:
		case key == pausedKey:
			w.Paused, steered = stored.Paused, true
		case key == rateKey:
			w.Rate, steered = stored.Rate, true
		}
		return nil
	})
	return steered, err
}

// readUncommitted visits the records from a position to the end, and returns where it stopped.
func readUncommitted(ctx context.Context, cluster *kafka.Client, topic kafka.Topic, position int64, visit func(*record.Record) error) (int64, error) {
	ends, err := cluster.Ends(ctx, topic)
	if err != nil {
		return position, err
	}
	for position < ends[0] {
		batch, next, err := cluster.FetchUncommitted(ctx, topic, 0, record.Range{From: position, Until: ends[0]}, 1<<20)
		for i := 0; err == nil && i < len(batch); i++ {
			err = visit(&batch[i])
		}
		if err != nil {
			return position, err
		}
		position = next
	}
	return position, nil
}
