package engine

import (
	"context"
	"math"
	"slices"
	"time"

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
	// unseen has the letters whose key may have had a tombstone that has been cleaned away,
	// until a value of it is seen.
	unseen map[header.Place]bool
}

type watchedTopic struct {
	kafka.Topic
	// forgotten is the time before which a tombstone may be gone. It is 0 if none can be, or if that is allowed.
	forgotten int64
	next      []int64            // by partition: where reading goes on
	since     int64              // the oldest time among the claims
	claims    map[string][]claim // by key, until something newer is seen
}

// watchKeys converts the letters once beforehand, if any is bound for a compacted
// topic, since only that gives their keys as they will be.
func (d *drain) watchKeys(ctx context.Context) error {
	r := &recency{cluster: d.target, topics: map[string]*watchedTopic{}, stale: map[header.Place]bool{}, unseen: map[header.Place]bool{}}
	for _, l := range d.sending() {
		if to := l.output; to.settings.Policy("compact") && r.topics[to.Name] == nil && !slices.Contains(d.options.Allow, checkNewerData) {
			t, err := d.watch(ctx, to)
			if err != nil {
				return err
			}
			r.topics[to.Name] = t
		}
	}
	if len(r.topics) == 0 {
		return nil
	}
	err := d.pass(ctx, d.newConverter, func(s step) error {
		if o := s.Result; o.published() && r.topics[o.message.Topic] != nil {
			r.add(o)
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

func (d *drain) watch(ctx context.Context, to *destination) (*watchedTopic, error) {
	t := &watchedTopic{Topic: to.Topic, since: math.MaxInt64, claims: map[string][]claim{}}
	if !to.exists {
		return t, nil
	}
	t.next = slices.Repeat([]int64{math.MaxInt64}, int(to.Partitions))
	written, err := d.wasWritten(ctx, to)
	if written && !slices.Contains(d.options.Allow, checkDeletedKey) {
		ms, known := to.settings.Int("delete.retention.ms")
		if !known {
			ms = (24 * time.Hour).Milliseconds()
		}
		t.forgotten = max(d.began.UnixMilli()-ms, 1)
	}
	return t, err
}

// checkKnownPolicy finds a destination that may be compacted, for all that can be seen of it.
func (g *leg) checkKnownPolicy() {
	if census, to := &g.manifest.Census, g.output; to.exists && len(to.settings.Effective) == 0 && census.NullKeys < census.Records {
		g.find(Finding{
			Check:    checkNewerData,
			Message:  "the settings of " + to.Name + " cannot be read; if it is compacted, a letter may replace a newer value of its key",
			Hint:     "grant DESCRIBE_CONFIGS on that topic",
			Override: "sends the letters unchecked",
		})
	}
}

func (r *recency) add(o *outcome) {
	t, c, key := r.topics[o.message.Topic], claimOf(o), o.message.Key
	if t.forgotten > 0 && o.message.Value != nil && (c.wasThere || c.exposed < t.forgotten) {
		if r.unseen[c.at] = true; !c.home {
			t.since = 0 // its key's last value may be of any age
		}
	}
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
					r.read(t, &records[i])
				}
			}
		}
	}
	return nil
}

// read takes a record of a destination.
func (r *recency) read(t *watchedTopic, rec *record.Record) {
	r.see(t, rec.Key, func(c *claim) standing {
		if rec.Value != nil {
			delete(r.unseen, c.at)
		}
		return c.judge(rec)
	})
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
	if r.unseen[o.letter.at] {
		return because(reasonDeletedKey, "%s is compacted and has no value for its key, which may have been deleted since; --allow %s sends it all the same", o.message.Topic, checkDeletedKey)
	}
	own := claimOf(o)
	r.see(r.topics[o.message.Topic], o.message.Key, func(c *claim) standing { return newerIf(own.follows(c.vintage)) })
	return nil
}
