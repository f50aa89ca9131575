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

	"github.com/reprise-stream/reprise/replay/internal/source"
)

// format is the version of the records that this build writes, and the newest
// that it reads.
const format = 1

// State is what is known of a job. Manifest is nil until its first start.
type State struct {
	Manifest   *Manifest
	Checkpoint Checkpoint
	Owner      Owner
}

// A Manifest is what the first start decided, so that every later run does the
// same job whatever has been produced, registered or has expired since.
type Manifest struct {
	Started     time.Time `json:"started"`
	Shards      int       `json:"shards"`
	Scope       string    `json:"scope"`
	Fingerprint string    `json:"fingerprint"`

	Source  Topic `json:"source"`
	Target  Topic `json:"target"`
	Rejects Topic `json:"rejects,omitzero"`

	// Table tells apart the archive's tables of one source, whose log was truncated
	// between them: it counts those before the job's own.
	Table int `json:"table,omitempty"`
	// Deferred are the settings that the job leaves off a topic that it creates, and
	// makes once the last record is in.
	Deferred map[string]string `json:"deferred,omitempty"`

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

// A Checkpoint says how far the job has come, and what became of the records
// before that point.
type Checkpoint struct {
	Positions map[int32]int64 `json:"positions"` // the next offset of each partition begun
	Counts    Counts          `json:"counts"`
	Done      bool            `json:"done"`
}

// Counts always balance: Read = Published + Filtered + Duplicates + Rejected.
type Counts struct {
	Read      int64 `json:"read"`
	Published int64 `json:"published"`
	Filtered  int64 `json:"filtered"`
	Rejected  int64 `json:"rejected"`
	Bytes     int64 `json:"bytes"` // of the records published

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

// Clone returns a copy that shares nothing with c, and has no nil map.
func (c Checkpoint) Clone() Checkpoint {
	c.Positions = clone(c.Positions)
	for _, m := range []*map[string]int64{&c.Counts.Reasons, &c.Counts.Versions, &c.Counts.Repairs, &c.Counts.Warnings, &c.Counts.Sent, &c.Counts.NotSent, &c.Counts.Violations, &c.Counts.Days} {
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
