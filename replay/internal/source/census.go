package source

import (
	"math"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Census is what a selection holds. It is stored with a job.
type Census struct {
	Records  int64 `json:"records"`
	Bytes    int64 `json:"bytes"`
	NullKeys int64 `json:"null_keys"`
	// Oldest and Newest leave out records without a timestamp. With no other
	// records, Oldest is the greater.
	Oldest int64 `json:"oldest"`
	Newest int64 `json:"newest"`
	// Largest is the Bytes of the partition that has most.
	Largest int64 `json:"largest_partition_bytes"`

	Schemas []SchemaUse `json:"schemas"`
	// Unresolved counts values that look framed where there was no registry to ask.
	Unresolved int64 `json:"unresolved,omitempty"`
}

// A SchemaUse is a schema id that frames some of the keys or values.
type SchemaUse struct {
	Part    framing.Part `json:"part"`
	ID      string       `json:"id"`
	Hash    string       `json:"hash"`
	Live    bool         `json:"live,omitempty"` // the registry gave the id its meaning, not the archive
	Records int64        `json:"records"`
}

// Timed reports whether any record has a timestamp.
func (c *Census) Timed() bool { return c.Oldest <= c.Newest }

func newCensus() Census { return Census{Oldest: math.MaxInt64, Newest: math.MinInt64} }

func (c *Census) addRecord(r *record.Record) {
	c.Records++
	c.Bytes += int64(r.Size())
	if r.Key == nil {
		c.NullKeys++
	}
	if r.Timestamp >= 0 {
		c.Oldest, c.Newest = min(c.Oldest, r.Timestamp), max(c.Newest, r.Timestamp)
	}
}

// add adds all but the schemas.
func (c *Census) add(o Census) {
	c.Records += o.Records
	c.Bytes += o.Bytes
	c.NullKeys += o.NullKeys
	c.Unresolved += o.Unresolved
	c.Oldest, c.Newest = min(c.Oldest, o.Oldest), max(c.Newest, o.Newest)
}
