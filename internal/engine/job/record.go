package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/formats"
)

// The formats of a record. The first is written wherever it says all, so that as many
// builds as possible can resume the job. The second is for what a reader of the first would get wrong.
const (
	firstFormat  = 1
	secondFormat = 2
)

// A record's key is the job's name, a slash and one of these.
const (
	manifestKey = "manifest"
	pausedKey   = "paused"
	rateKey     = "rate"
	stewardKey  = "owner/job" // of the run that last held the id that a job's shards share
)

func checkpointKey(shard int) string { return "checkpoint/" + strconv.Itoa(shard) }
func ownerKey(shard int) string      { return "owner/" + strconv.Itoa(shard) }

// envelope is the value of every record.
type envelope struct {
	Format int `json:"format"`
	// Generation counts resets. The manifest's record has the job's, and one of another is void.
	Generation int `json:"generation,omitempty"`

	Manifest   *Manifest   `json:"manifest,omitempty"`
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Owner      *Owner      `json:"owner,omitempty"`
	Ledger     *storedPage `json:"ledger,omitempty"`
	Paused     bool        `json:"paused,omitempty"`
	Rate       *Rate       `json:"rate,omitempty"`
}

func decode(value []byte, into *envelope) error {
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(value, &head); err != nil {
		return fmt.Errorf("it was not written by reprise: %w", err)
	}
	if head.Format < firstFormat || head.Format > formats.Job {
		return fault.WithHint(fault.Refusedf("it has format %d, and this reprise reads formats %d to %d", head.Format, firstFormat, formats.Job),
			"resume the job with the version of reprise that started it, or a later one")
	}
	if err := json.Unmarshal(value, into); err != nil {
		return err
	}
	return into.check()
}

// check refuses what no run can have written, and none could resume.
func (e *envelope) check() error {
	if m := e.Manifest; m != nil && (m.Shards < 1 || m.Shards > MaxShards) {
		return fmt.Errorf("it has %d shards, and a job has 1 to %d", m.Shards, MaxShards)
	}
	for partition, position := range cmp.Or(e.Checkpoint, &Checkpoint{}).Positions {
		if partition < 0 || position < 0 {
			return fmt.Errorf("it has partition %d at offset %d", partition, position)
		}
	}
	if p := e.Ledger; p != nil {
		if p.From < 0 || p.From%pageSize != 0 || p.From > math.MaxInt64-pageSize {
			return fmt.Errorf("no page of a ledger starts at offset %d", p.From)
		}
		return nil
	}
	_, err := json.Marshal(e) // some times can be read, and not written
	return err
}

func encode(value envelope) []byte {
	if value.Format = firstFormat; value.Generation > 0 || (value.Manifest != nil && value.Manifest.AtLeastOnce) {
		value.Format = secondFormat
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // the types hold nothing that JSON cannot
	}
	return encoded
}

// records are one job's newest value under each key.
type records struct {
	name   string
	latest map[string][]byte
}

func (r records) get(key string) (stored envelope, err error) {
	if value := r.latest[key]; value != nil {
		if err := decode(value, &stored); err != nil {
			return envelope{}, fmt.Errorf("record %s/%s of topic %s: %w", r.name, key, TopicName, err)
		}
	}
	return stored, nil
}

func (r records) state() (State, error) {
	head, err := r.get(manifestKey)
	state := State{Manifest: head.Manifest, Generation: head.Generation}
	current := func(key string) (stored envelope) {
		if err == nil {
			stored, err = r.get(key)
		}
		if stored.Generation != state.Generation {
			return envelope{}
		}
		return stored
	}
	state.Steering = Steering{Paused: current(pausedKey).Paused, Rate: current(rateKey).Rate}
	whole := true
	for i := range max(1, head.Manifest.shards()) {
		checkpoint := current(checkpointKey(i)).Checkpoint
		// They are written together, so starting over without one could publish twice.
		whole = whole && (checkpoint != nil || head.Manifest == nil)
		state.Shards = append(state.Shards, Shard{Checkpoint: *cmp.Or(checkpoint, &Checkpoint{}), Owner: *cmp.Or(current(ownerKey(i)).Owner, &Owner{})})
	}
	state.Checkpoint = sum(state.Shards)
	if err == nil && (!whole || (head.Manifest == nil && len(state.Checkpoint.Positions) > 0)) {
		err = fault.WithHint(fault.Refusedf("part of job %s's state is missing from topic %s", r.name, TopicName),
			"see what the target holds before you start again under a new name")
	}
	return state, err
}
