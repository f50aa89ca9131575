package source

import (
	"context"
	"math"

	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Census is what a selection holds. It is stored with a job.
type Census struct {
	Records    int64 `json:"records"`
	Bytes      int64 `json:"bytes"`
	NullKeys   int64 `json:"null_keys"`
	Tombstones int64 `json:"tombstones"`
	// Oldest and Newest leave out records without a timestamp. With no other
	// records, Oldest is the greater.
	Oldest int64 `json:"oldest"`
	Newest int64 `json:"newest"`
	// Largest is the Bytes of the partition that has most.
	Largest int64 `json:"largest_partition_bytes"`

	// ByPartition has the Records of each partition that has any.
	ByPartition map[int32]int64 `json:"by_partition,omitempty"`

	Schemas []SchemaUse `json:"schemas"`
	// Suspect is a framing that values seem to be in and were not read in. It is never Confluent's.
	Suspect framing.Kind `json:"-"`
}

// A SchemaUse is a schema id that some of the keys or values seem to carry.
type SchemaUse struct {
	Part    framing.Part `json:"part"`
	ID      string       `json:"id"`
	Hash    string       `json:"hash"`           // "" if the id has no schema
	Live    bool         `json:"live,omitempty"` // the registry gave the id its meaning, not the archive
	Records int64        `json:"records"`
	// Message tells apart the messages of a Protobuf schema, in a job that decodes.
	Message framing.Index `json:"message,omitempty"`
	// Unasked means that there was no registry to ask, so the id may yet have a schema.
	Unasked bool `json:"unasked,omitempty"`
	// Lookalike means that the payloads were not written with the id's schema.
	Lookalike bool `json:"lookalike,omitempty"`
}

// Expected is what a job makes of the ids that a census finds.
type Expected struct {
	// Subjects names those that each part's schemas are expected under.
	Subjects map[framing.Part][]string
	// Messages has Protobuf counted by message, which the archive's log cannot say.
	Messages bool
}

// Same reports whether u and o are one id in one meaning, however often it was met.
func (u SchemaUse) Same(o SchemaUse) bool {
	return u.Part == o.Part && u.ID == o.ID && u.Hash == o.Hash && u.Live == o.Live && u.Message == o.Message
}

// Framing reports whether the id is taken for what it seems.
func (u SchemaUse) Framing() bool { return u.Hash != "" && !u.Lookalike }

// Timed reports whether any record has a timestamp.
func (c *Census) Timed() bool { return c.Oldest <= c.Newest }

func newCensus() Census { return Census{Oldest: math.MaxInt64, Newest: math.MinInt64} }

func (c *Census) addRecord(r *record.Record) {
	c.Records++
	c.Bytes += int64(r.Size())
	if r.Key == nil {
		c.NullKeys++
	}
	if r.Value == nil {
		c.Tombstones++
	}
	if r.Timestamp >= 0 {
		c.Oldest, c.Newest = min(c.Oldest, r.Timestamp), max(c.Newest, r.Timestamp)
	}
}

// A Counter takes the census of records that are given to it one by one.
type Counter struct {
	census Census
	ids    *idTally
}

// NewCounter starts a census.
func (s *Source) NewCounter(expected Expected) *Counter {
	return &Counter{census: newCensus(), ids: newIDTally(s, expected)}
}

// Add counts a record of a batch that has those Schemas.
func (c *Counter) Add(ctx context.Context, r *record.Record, schemas map[string]string) error {
	c.census.addRecord(r)
	return c.ids.addBatch(ctx, &Batch{Records: []record.Record{*r}, Schemas: schemas})
}

// AddBatch counts all of a batch.
func (c *Counter) AddBatch(ctx context.Context, batch *Batch) error {
	for i := range batch.Records {
		c.census.addRecord(&batch.Records[i])
	}
	return c.ids.addBatch(ctx, batch)
}

// Census returns what has been counted.
func (c *Counter) Census() Census {
	c.census.Schemas, c.census.Suspect = c.ids.uses(), c.ids.suspect
	return c.census
}

// Unasked counts the keys or values that seem to have a schema id, where there
// was no registry to ask about it.
func (c *Census) Unasked(part framing.Part) (n int64) {
	for _, use := range c.Schemas {
		if use.Unasked && use.Part == part {
			n += use.Records
		}
	}
	return n
}

// add adds all but the schemas.
func (c *Census) add(o Census) {
	c.Records += o.Records
	c.Bytes += o.Bytes
	c.NullKeys += o.NullKeys
	c.Tombstones += o.Tombstones
	c.Oldest, c.Newest = min(c.Oldest, o.Oldest), max(c.Newest, o.Newest)
}
