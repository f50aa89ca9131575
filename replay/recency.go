package replay

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/replay/internal/dlq"
	"github.com/reprise-stream/reprise/replay/internal/header"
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

// A claim is a letter's to hold its key's newest value.
type claim struct {
	at, origin header.Place
	timestamp  int64
}

func claimOf(l *letter) claim {
	c := claim{at: l.at, timestamp: l.view.Timestamp}
	if origin, known := l.Origin(); known {
		c.origin = origin
	}
	return c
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
			r.topics[o.message.Topic].add(o.letter, o.message.Key)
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

func (t *watchedTopic) add(l *letter, key []byte) {
	c := claimOf(l)
	t.claims[string(key)], t.since = append(t.claims[string(key)], c), min(t.since, c.timestamp)
	switch p := int(c.origin.Partition); {
	case c.origin.Topic == t.Name && p < len(t.next):
		t.next[p] = min(t.next[p], c.origin.Offset+1)
	case l.Dialect == dlq.Reprise:
		t.since = 0 // what a replay published after it may be stamped before it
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
					r.see(t, records[i].Key, func(c claim) bool { return t.follows(&records[i], c) })
				}
			}
		}
	}
	return nil
}

func (r *recency) see(t *watchedTopic, key []byte, outdates func(claim) bool) {
	claims, watched := t.claims[string(key)]
	if !watched {
		return
	}
	t.claims[string(key)] = slices.DeleteFunc(claims, func(c claim) bool {
		if outdates(c) {
			r.stale[c.at] = true
		}
		return r.stale[c.at]
	})
}

// follows reports whether a record of t is newer than a claim. Offsets decide where the
// two have been in one partition, since clocks tie and differ.
func (t *watchedTopic) follows(r *record.Record, c claim) bool {
	text, _ := r.Header(header.Source)
	source, _ := header.ParsePlace(text)
	_, drained := r.Header(header.Attempts) // and so older than its offset
	if !drained && c.origin.Topic == t.Name && c.origin.Partition == r.Partition {
		return r.Offset > c.origin.Offset
	}
	timestamp := r.Timestamp
	text, _ = r.Header(header.Timestamp)
	if original, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		timestamp = original
	}
	return claim{origin: source, timestamp: timestamp}.follows(c)
}

func (c claim) follows(o claim) bool {
	if a, b := c.origin, o.origin; a.Topic != "" && a.Topic == b.Topic && a.Partition == b.Partition {
		return a.Offset > b.Offset
	}
	return c.timestamp > o.timestamp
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
	r.see(r.topics[o.message.Topic], o.message.Key, claimOf(o.letter).follows)
	return nil
}
