package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A past has the replays that have written to each topic. A replay keeps timestamps, so
// only its start tells that a record came to its offset after a letter was written.
type past map[topicLife][]*job.Manifest

type topicLife struct{ name, id string }

// readPast does without the jobs of a source cluster that it may not read.
func (d *drain) readPast(ctx context.Context) error {
	from, err := d.sourceCluster()
	if err != nil {
		return err
	}
	d.past, d.replays = past{}, map[string]replayed{}
	for _, cluster := range slices.Compact([]*kafka.Client{d.target, from}) {
		if cluster == nil {
			continue
		}
		jobs, err := job.List(ctx, cluster, d.log)
		if err != nil && !errors.Is(err, kafka.ErrDenied) {
			return err
		}
		for name, listed := range jobs {
			m := listed.Manifest
			if m == nil || job.IsDrain(name) {
				continue
			}
			target := topicLife{m.Target.Name, m.Target.ID}
			if d.past[target] = append(d.past[target], m); cluster == d.target {
				d.replays[name] = replayed{name, listed.State}
			}
		}
	}
	d.findRebuilds(ctx)
	return nil
}

// lastBefore returns the last replay to start on a topic before it had reached an offset, or nil.
// Without marks, only a restore is known to have: another may have added to a topic in use.
func (p past) lastBefore(t kafka.Topic, at header.Place) (last *job.Manifest) {
	for _, m := range p[topicLife{t.Name, t.ID}] {
		marks := m.Marks[t.Name]
		if m.Marks == nil && m.Source.Name != t.Name {
			continue
		}
		if (int(at.Partition) >= len(marks) || marks[at.Partition] <= at.Offset) && (last == nil || m.Started.After(last.Started)) {
			last = m
		}
	}
	return last
}

// restoredSince reports whether a replay has brought a topic from another of its name since a time.
func (p past) restoredSince(t kafka.Topic, timestamp int64) bool {
	return slices.ContainsFunc(p[topicLife{t.Name, t.ID}], func(m *job.Manifest) bool {
		return m.Source.Name == t.Name && m.Started.UnixMilli() > timestamp
	})
}

// restored reports whether a record says that a replay brought it from another topic of the name.
func restored(r *record.Record, topic string) bool {
	text, _ := r.Header(header.Source)
	from, _ := header.ParsePlace(text)
	_, drained := r.Header(header.Attempts) // a drain writes such a place too
	return from.Topic == topic && !drained
}

// outlivedLedger reports whether a letter may have been drained under a ledger that is not this
// one: it was restored, or it has stayed behind while its destination was restored elsewhere.
func (d *drain) outlivedLedger(r *record.Record, l *letter) bool {
	if restored(r, l.at.Topic) || d.past.restoredSince(d.source.Topic, l.written) {
		return true
	}
	to := d.topics[l.way.destination]
	return to != nil && to.Cluster != d.source.Topic.Cluster && d.past.restoredSince(to.Topic, l.written)
}

func (d *drain) checkLostLedger(letters int64) {
	if letters > 0 {
		d.find(Finding{
			Check:    checkLedgerLost,
			Message:  fmt.Sprintf("%s of %s may have been drained already: a restore has come since, and a ledger is not restored", units.Plural(letters, "letter"), d.plan.Source.Topic),
			Hint:     "leave out those that were, with --from the time of the last drain, or with --where",
			Override: "sends them, perhaps a second time",
		})
	}
}
