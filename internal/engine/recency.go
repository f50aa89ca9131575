package engine

import (
	"context"
	"math"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast"
)

// A recency knows which letters would replace a newer value of their key in a
// compacted topic. It belongs to one goroutine. A nil one knows of none.
type recency struct {
	cluster *kafka.Client
	topics  map[string]*watchedTopic
	stale   map[header.Place]bool // by the letter's own place
}

type watchedTopic struct {
	kafka.Topic
	next   []int64            // by partition: where reading goes on
	since  int64              // the oldest time among the claims
	claims map[string][]claim // by key, until something newer is seen
}

// watchKeys converts the letters once beforehand, if any is bound for a compacted
// topic, since only that gives their keys as they will be.
func (d *drain) watchKeys(ctx context.Context) error {
	r := &recency{cluster: d.target, topics: map[string]*watchedTopic{}, stale: map[header.Place]bool{}}
	for _, l := range d.sending() {
		if to := l.output; to.settings.Policy("compact") && !slices.Contains(d.options.Allow, checkNewerData) {
			r.topics[to.Name] = &watchedTopic{Topic: to.Topic, since: math.MaxInt64, claims: map[string][]claim{}}
			if to.exists {
				r.topics[to.Name].next = slices.Repeat([]int64{math.MaxInt64}, int(to.Partitions))
			}
		}
	}
	if len(r.topics) == 0 {
		return nil
	}
	err := d.pass(ctx, d.newConverter, func(s step) error {
		if o := s.Result; o.published() && r.topics[o.message.Topic] != nil {
			r.topics[o.message.Topic].add(claimOf(o), o.message.Key)
		}
		return nil
	})
	for _, t := range r.topics {
		if err == nil && t.next != nil {
			err = t.findStart(ctx, d.target)
		}
	}
	d.recency = r
	if err != nil {
		return err
	}
	return r.catchUp(ctx)
}

func (t *watchedTopic) add(c claim, key []byte) {
	t.claims[string(key)], t.since = append(t.claims[string(key)], c), min(t.since, c.timestamp)
	if p := int(c.origin.Partition); c.home && p < len(t.next) {
		t.next[p] = min(t.next[p], c.origin.Offset)
	}
	if c.undated || c.reject { // what a replay published after its reject may be stamped before it
		t.since = 0
	}
}

// findStart spares reading what precedes every claim, by offset and by time.
func (t *watchedTopic) findStart(ctx context.Context, cluster *kafka.Client) error {
	starts, err := cluster.OffsetsAt(ctx, t.Topic, t.since)
	for p, start := range starts {
		t.next[p] = min(t.next[p], start)
	}
	return err
}

// catchUp reads what has been written to the topics since the last call.
func (r *recency) catchUp(ctx context.Context) error {
	if r == nil {
		return nil
	}
	for _, t := range r.topics {
		if t.next == nil || len(t.claims) == 0 {
			continue
		}
		offsets, err := r.cluster.Offsets(ctx, t.Topic)
		if err != nil {
			return err
		}
		for p, rest := range offsets {
			for rest.From = max(rest.From, t.next[p]); !rest.Empty(); t.next[p] = rest.From {
				var records []record.Record
				if records, rest.From, err = r.cluster.Fetch(ctx, t.Topic, int32(p), rest, 1<<20); err != nil {
					return err
				}
				for i := range records {
					r.see(t, records[i].Key, func(c *claim) standing { return c.judge(&records[i]) })
				}
			}
		}
	}
	return nil
}

// see holds the claims to a key against another value of it.
func (r *recency) see(t *watchedTopic, key []byte, judge func(*claim) standing) {
	claims, watched := t.claims[string(key)]
	if !watched {
		return
	}
	t.claims[string(key)] = slices.DeleteFunc(claims, func(c claim) bool {
		verdict := judge(&c)
		switch verdict {
		case newer, newerUnlessFollowed:
			r.stale[c.at] = true
		case theOriginal:
			delete(r.stale, c.at)
		case notNewer:
		}
		return verdict == newer
	})
}

// admit returns why a letter that is fit to publish must stay. If it may go, it
// outdates the older ones of its key that are still to come.
func (r *recency) admit(o *outcome) *upcast.Rejection {
	if r == nil || r.topics[o.message.Topic] == nil {
		return nil
	}
	if r.stale[o.letter.at] {
		return because(reasonNewerValue, "%s is compacted and has a newer value for its key; --allow %s sends it all the same", o.message.Topic, checkNewerData)
	}
	own := claimOf(o)
	r.see(r.topics[o.message.Topic], o.message.Key, func(c *claim) standing { return newerIf(own.follows(c.vintage)) })
	return nil
}
