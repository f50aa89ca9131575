package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
)

// The states that a Status may have besides those in which a run ends.
const (
	Running   State = "running"
	Following State = "following"
	Paused    State = "paused"
	// Silent is a shard that has not been started, or whose run has died.
	Silent State = "silent"
)

// silentAfter is how old the checkpoint of a run that is alive can be, clocks permitting.
const silentAfter = 4 * beatEvery

func isAlive(pulse job.Pulse) bool { return pulse.Ended == "" && time.Since(pulse.At) < silentAfter }

// A Status is a job as its checkpoints describe it. Its JSON only gains fields.
type Status struct {
	Job      string    `json:"job"`
	Source   string    `json:"source"`
	Target   string    `json:"target"`
	Started  time.Time `json:"started,omitzero"`
	Delivery string    `json:"delivery"`
	// Rate is the limit: the one that was set from outside if Steered, and else the plan's
	// at the first start.
	Rate    Rate `json:"rate"`
	Steered bool `json:"steered"`

	Standing               // of all shards together
	Shards   []ShardStatus `json:"shards"`

	Error string `json:"error,omitempty"` // why its state cannot be read
}

// A ShardStatus is one shard of a job, and the run that last claimed it.
type ShardStatus struct {
	Shard int    `json:"shard"`
	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid,omitempty"`
	Standing
}

// A Standing is how far a job or a shard has come, and how it is doing.
type Standing struct {
	State State     `json:"state"`
	Seen  time.Time `json:"seen,omitzero"` // the time of the last checkpoint

	Total      int64 `json:"total"`
	Read       int64 `json:"read"`
	Published  int64 `json:"published"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`

	// PerSecond is the records read over the last few seconds, and SecondsLeft how long the
	// rest takes at that. It is nil if some of it is not being read.
	PerSecond   float64  `json:"per_second"`
	SecondsLeft *float64 `json:"seconds_left"`
	// Behind is the records of the range that are still to be read, or for a job that
	// follows, the offsets that its source was ahead when it was Seen.
	Behind int64 `json:"behind"`
	// ConsumerLag is that of the slowest group that the job protects, or nil.
	ConsumerLag *int64 `json:"consumer_lag"`
}

func statusOf(name string, listed job.Listed) Status {
	s := Status{Job: name, Delivery: exactlyOnce, Shards: []ShardStatus{}}
	if listed.Err != nil {
		s.State, s.Error = Failed, listed.Err.Error()
		return s
	}
	m := listed.Manifest
	s.Source, s.Target, s.Started = m.Source.Name, m.Target.Name, m.Started
	s.Rate, s.Steered = Rate(*cmp.Or(listed.Rate, &m.Rate)), listed.Rate != nil
	if m.AtLeastOnce {
		s.Delivery = atLeastOnce
	}
	s.State, s.SecondsLeft = Done, new(0.0)
	for i, shard := range listed.Shards {
		own := standingOf(shard.Checkpoint, m.Total(i, m.Shards), listed.Paused)
		s.Shards = append(s.Shards, ShardStatus{Shard: i, Host: shard.Owner.Host, PID: shard.Owner.PID, Standing: own})
		s.include(own)
	}
	if listed.Paused && s.State != Done {
		s.State = Paused
	}
	return s
}

func standingOf(c job.Checkpoint, total int64, paused bool) Standing {
	n, pulse := c.Counts, c.Pulse
	s := Standing{
		Seen: pulse.At, Total: max(total, n.Read), Behind: max(total-n.Read, 0),
		Read: n.Read, Published: n.Published, Filtered: n.Filtered, Duplicates: n.Duplicates, Rejected: n.Rejected,
	}
	if pulse.Following && c.Done {
		s.Behind = pulse.Behind
	}
	switch {
	case pulse.Ended != "" && (!c.Done || pulse.Following || State(pulse.Ended) != Interrupted):
		s.State = State(pulse.Ended)
	case c.Done && !pulse.Following:
		s.State, s.Behind, s.SecondsLeft = Done, 0, new(0.0)
	case !isAlive(pulse):
		s.State = Silent
	case paused:
		s.State, s.ConsumerLag = Paused, pulse.Lag
	default:
		s.State, s.PerSecond, s.ConsumerLag = Running, pulse.PerSecond, pulse.Lag
		if pulse.Following && c.Done {
			s.State = Following
		}
		if s.PerSecond > 0 || s.Behind == 0 {
			s.SecondsLeft = new(float64(s.Behind) / cmp.Or(s.PerSecond, 1))
		}
	}
	return s
}

// include adds a shard. The whole is in the state of the shard that most needs a look.
func (s *Standing) include(o Standing) {
	urgency := []State{Done, Following, Running, Paused, Limited, Interrupted, Silent, Refused, Stopped, Failed}
	if slices.Index(urgency, o.State) > slices.Index(urgency, s.State) {
		s.State = o.State
	}
	if o.Seen.After(s.Seen) {
		s.Seen = o.Seen
	}
	s.Total, s.Read, s.Behind, s.PerSecond = s.Total+o.Total, s.Read+o.Read, s.Behind+o.Behind, s.PerSecond+o.PerSecond
	s.Published, s.Filtered, s.Duplicates, s.Rejected = s.Published+o.Published, s.Filtered+o.Filtered, s.Duplicates+o.Duplicates, s.Rejected+o.Rejected
	if o.SecondsLeft == nil || (s.SecondsLeft != nil && *o.SecondsLeft > *s.SecondsLeft) {
		s.SecondsLeft = o.SecondsLeft
	}
	if o.ConsumerLag != nil && (s.ConsumerLag == nil || *o.ConsumerLag > *s.ConsumerLag) {
		s.ConsumerLag = o.ConsumerLag
	}
}
