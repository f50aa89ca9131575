// Package job keeps a replay's state in a compacted topic on the target cluster,
// where a checkpoint can share a transaction with the output that it covers.
//
// The records are a stored format, described in docs/jobs.md: fields may be
// added, and nothing else may change without a new format number.
package job

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/periods"
	"github.com/reprise-stream/reprise/internal/engine/source"
)

// MaxShards is the most that a job can be run in.
const MaxShards = 1024

// State is what is known of a job. Manifest is nil until its first start.
type State struct {
	Manifest   *Manifest
	Generation int
	Shards     []Shard
	Checkpoint Checkpoint // of all shards together
	Steering
}

// A Shard is the state of one share of a job's partitions.
type Shard struct {
	Checkpoint
	Owner Owner
}

// Of returns a copy of a shard's checkpoint, which is empty before its start.
func (s State) Of(shard int) Checkpoint {
	if shard >= len(s.Shards) {
		return Checkpoint{}.Clone()
	}
	return s.Shards[shard].Clone()
}

func sum(shards []Shard) Checkpoint {
	all := Checkpoint{Done: true}.Clone()
	for _, s := range shards {
		maps.Copy(all.Positions, s.Positions)
		all.Counts.add(&s.Counts)
		all.Done = all.Done && s.Done
	}
	return all
}

// A Manifest is what the first start decided, so that every later run does the
// same job whatever has been produced, registered or has expired since.
type Manifest struct {
	Started     time.Time `json:"started"`
	Shards      int       `json:"shards"`
	Scope       string    `json:"scope"`
	Fingerprint string    `json:"fingerprint"`
	Rate        Rate      `json:"rate,omitzero"` // the plan's at the first start, only to show

	Source  Topic `json:"source"`
	Target  Topic `json:"target"`
	Rejects Topic `json:"rejects,omitzero"`

	// Table tells apart the archive's tables of one source, whose log was truncated
	// between them: it counts those before the job's own.
	Table int `json:"table,omitempty"`
	// Deferred are the settings that the job leaves off a topic that it creates, and
	// makes once the last record is in.
	Deferred map[string]string `json:"deferred,omitempty"`

	// AtLeastOnce means that some run has done without transactions.
	AtLeastOnce bool `json:"at_least_once,omitempty"`
	// Marks has where each topic that the job writes to ended before its first record.
	Marks map[string][]int64 `json:"marks,omitempty"`
	// Ends has where the range ends in each partition, with or without records before that.
	Ends map[int32]int64 `json:"ends,omitempty"`

	Selection source.Selection `json:"selection"`
	Census    source.Census    `json:"census"`
	// Missing is the history that the job was allowed to go without.
	Missing []source.Gap `json:"missing,omitempty"`
	// Pin is that of the plan's first upcast, and Pins are those of the others.
	Pin
	Pins []Pin `json:"pins,omitempty"`
	// TargetIDs gives the id that records are published with, by their part, their
	// id at the source and the hash of the schema they are published in.
	TargetIDs map[string]string `json:"target_ids,omitempty"`
	// HashKeyDigest tells whether a run has the hash key of the one before.
	HashKeyDigest string `json:"hash_key_digest,omitempty"`
}

func (m *Manifest) shards() int {
	if m == nil {
		return 0
	}
	return m.Shards
}

// Total returns how many of the range's records are in one of so many shards.
func (m *Manifest) Total(shard, shards int) (n int64) {
	if shards == 1 {
		return m.Census.Records
	}
	for p, records := range m.Census.ByPartition {
		if int(p)%shards == shard {
			n += records
		}
	}
	return n
}

// A Pin is the label of the version that an upcast leads to, and the hash of each label.
type Pin struct {
	To       string            `json:"to,omitempty"`
	Versions map[string]string `json:"versions,omitempty"`
}

// PinOf returns the pin of the plan's upcast at that position, which is empty at first.
func (m *Manifest) PinOf(i int) Pin {
	if i == 0 {
		return m.Pin
	} else if i <= len(m.Pins) {
		return m.Pins[i-1]
	}
	return Pin{}
}

// SetPin leaves alone any manifest that m was copied from.
func (m *Manifest) SetPin(i int, pin Pin) {
	if i == 0 {
		m.Pin = pin
		return
	}
	m.Pins = slices.Concat(m.Pins, make([]Pin, max(i-len(m.Pins), 0)))
	m.Pins[i-1] = pin
}

// Equal reports whether m and o, either of which may be nil, would be stored alike.
func (m *Manifest) Equal(o *Manifest) bool {
	return bytes.Equal(encode(envelope{Manifest: m}), encode(envelope{Manifest: o}))
}

// A Topic is a topic as a job first found it.
type Topic struct {
	Name       string `json:"name"`
	ID         string `json:"id"`
	Partitions int32  `json:"partitions"`
}

// Same reports whether o is that very topic, which may have gained partitions.
func (t Topic) Same(o Topic) bool { return t.Name == o.Name && t.ID == o.ID }

// A Checkpoint says how far the job has come, and what became of the records
// before that point.
type Checkpoint struct {
	Positions map[int32]int64 `json:"positions"` // the next offset of each partition begun
	Counts    Counts          `json:"counts"`
	Done      bool            `json:"done"` // with the range; a job that follows goes on
	Pulse     Pulse           `json:"pulse,omitzero"`
	// Timeline counts the records read by their times and versions, for reports.
	Timeline periods.Counts[string] `json:"timeline,omitzero"`
}

// A Pulse is how the run that wrote a checkpoint was doing. Nothing depends on it.
type Pulse struct {
	At        time.Time `json:"at"`
	PerSecond float64   `json:"per_second,omitempty"` // records read
	Throttled float64   `json:"throttled,omitempty"`  // seconds that the run has waited, for the rate or for consumers
	Lag       *int64    `json:"lag,omitempty"`        // of the protected groups
	Following bool      `json:"following,omitempty"`
	Behind    int64     `json:"behind,omitempty"` // offsets, of a source that is followed
	Ended     string    `json:"ended,omitempty"`  // how, if it ended before its work did
}

// Counts always balance: Read = Published + Filtered + Duplicates + Rejected.
type Counts struct {
	Read      int64 `json:"read"`
	Published int64 `json:"published"`
	Filtered  int64 `json:"filtered"`
	Rejected  int64 `json:"rejected"`
	Bytes     int64 `json:"bytes"`            // of the records published
	Pieces    int64 `json:"pieces,omitempty"` // that functions made of them, beyond one each

	Reasons  map[string]int64 `json:"rejected_by_reason"`
	Versions map[string]int64 `json:"versions"`
	Repairs  map[string]int64 `json:"repairs"`
	Warnings map[string]int64 `json:"warnings_by_rule"`

	// Of contracts: the duplicates; the violations that were only observed, by reason;
	// and for rows_per_day, the records published, by date and contract.
	Duplicates int64            `json:"duplicates,omitempty"`
	Violations map[string]int64 `json:"violations,omitempty"`
	Days       map[string]int64 `json:"days,omitempty"`

	// In a drain: how many of the rejected stay pending; and by destination, the
	// letters that were published and those that were not.
	Held    int64            `json:"held,omitempty"`
	Sent    map[string]int64 `json:"sent,omitempty"`
	NotSent map[string]int64 `json:"not_sent,omitempty"`
}

// Written returns how many records the target has been sent.
func (c *Counts) Written() int64 { return c.Published + c.Pieces }

func (c *Counts) add(o *Counts) {
	from := o.numbers()
	for i, n := range c.numbers() {
		*n += *from[i]
	}
	tables := o.tables()
	for i, table := range c.tables() {
		for name, n := range *tables[i] {
			(*table)[name] += n
		}
	}
}

func (c *Counts) numbers() []*int64 {
	return []*int64{&c.Read, &c.Published, &c.Filtered, &c.Duplicates, &c.Rejected, &c.Bytes, &c.Pieces, &c.Held}
}

func (c *Counts) tables() []*map[string]int64 {
	return []*map[string]int64{&c.Reasons, &c.Versions, &c.Repairs, &c.Warnings, &c.Sent, &c.NotSent, &c.Violations, &c.Days}
}

// Clone returns a copy that shares nothing with c, and has no nil map.
func (c Checkpoint) Clone() Checkpoint {
	c.Positions, c.Timeline = clone(c.Positions), c.Timeline.Clone()
	for _, m := range c.Counts.tables() {
		*m = clone(*m)
	}
	return c
}

func clone[K comparable](m map[K]int64) map[K]int64 {
	out := make(map[K]int64, len(m))
	maps.Copy(out, m)
	return out
}

// An Owner is the run that last claimed the job.
type Owner struct {
	Run  string    `json:"run"`
	Host string    `json:"host"`
	PID  int       `json:"pid"`
	At   time.Time `json:"at"`
}
