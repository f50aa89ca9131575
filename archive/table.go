package archive

import (
	"context"
	"maps"
	"sort"

	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/framing"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/registry"
)

// A Table is one life of one topic, as it stood when it was opened. It never
// changes: open it again to see what was archived since.
type Table struct {
	topic    kafka.Topic
	framing  framing.Kind
	snapshot table.Snapshot
	objects  table.Objects
	schemas  *table.Schemas
	fetcher  *fetcher
}

func (a *Archive) newTable(t *table.Table) (*Table, error) {
	snapshot, err := t.Snapshot()
	if err != nil {
		return nil, err
	}
	return &Table{topic: t.Topic(), framing: t.Framing(), snapshot: snapshot, objects: t.Objects, schemas: t.Schemas(), fetcher: newFetcher(t.Objects, a.hold)}, nil
}

// Cluster returns the id of the cluster that the topic was on.
func (t *Table) Cluster() string { return t.topic.Cluster }

// Framing says whose schema ids the records carry: "glue", "apicurio-globalId",
// "apicurio-contentId", or "" for Confluent's.
func (t *Table) Framing() string { return string(t.framing) }

// Settings returns the settings made on the topic as of the last run, with its
// cleanup.policy, retention.ms and max.message.bytes even if they were the
// cluster's defaults.
func (t *Table) Settings() map[string]string {
	settings := map[string]string{}
	maps.Copy(settings, t.snapshot.Topic.Defaults)
	maps.Copy(settings, t.snapshot.Topic.Overrides)
	return settings
}

// Offsets returns the range from a partition's first archived position that has not
// been pruned to where the next run will go on. Gaps lie inside it. An unknown
// partition's is empty.
func (t *Table) Offsets(partition int32) Range { return t.snapshot.Partitions[partition].Kept() }

// A File describes the records in one range of a partition.
type File struct {
	Offsets Range
	Times   Range // contains every timestamp
	Records int64
	Bytes   int64 // of keys, values and headers, uncompressed

	NullKeys   int64
	Tombstones int64
	// Keys and Values count the records that seem to carry each schema id.
	Keys, Values []SchemaCount
	Unasked      bool // it was written without a registry
}

// A SchemaCount is the number of a file's keys or values that carry one id.
type SchemaCount struct {
	// ID is a number or a UUID, after "globalId:", "contentId:" or "glue:" unless
	// it is Confluent's. Binary data can look like any number of ids, so
	// past 64 that have no schema, the others are counted together as "*".
	ID      string
	Hash    string // for [Table.Schema]; "" if the id has no schema here
	Unasked bool   // the file was written without a registry
	Records int64
}

// Files describes, in offset order, the files that overlap offsets and hold records.
func (t *Table) Files(partition int32, offsets Range) []File {
	var files []File
	for _, f := range t.overlapping(partition, offsets) {
		if f.Records > 0 {
			files = append(files, File{
				Offsets:    f.Offsets,
				Times:      f.Times.All.Range(),
				Records:    f.Records,
				Bytes:      f.Bytes,
				NullKeys:   f.NullKeys,
				Tombstones: f.Tombstones,
				Keys:       schemaCounts(f.Keys, f.Unasked),
				Values:     schemaCounts(f.Values, f.Unasked),
				Unasked:    f.Unasked,
			})
		}
	}
	return files
}

func (t *Table) overlapping(partition int32, offsets Range) []*table.File {
	if offsets.Empty() {
		return nil
	}
	files := t.snapshot.Files[partition]
	files = files[sort.Search(len(files), func(i int) bool { return files[i].Offsets.Until > offsets.From }):]
	return files[:sort.Search(len(files), func(i int) bool { return files[i].Offsets.From >= offsets.Until })]
}

func schemaCounts(stored []table.SchemaCount, unasked bool) []SchemaCount {
	var counts []SchemaCount
	for _, c := range stored {
		counts = append(counts, SchemaCount{ID: c.ID, Hash: c.Hash, Unasked: unasked, Records: c.Records})
	}
	return counts
}

// Schema returns the archived schema that has the hash, with its references.
func (t *Table) Schema(ctx context.Context, hash string) (*registry.Schema, error) {
	return t.schemas.Get(ctx, hash)
}

// A SubjectVersion is one version of a subject of the schema registry.
type SubjectVersion struct {
	Version  int
	ID, Hash string
	Deleted  bool // known to be deleted from the registry, so not its latest
}

// Subjects returns every archived subject with its versions in order.
func (t *Table) Subjects() map[string][]SubjectVersion {
	subjects := map[string][]SubjectVersion{}
	for name, subject := range t.snapshot.Catalog.Subjects {
		for _, v := range subject.Versions {
			subjects[name] = append(subjects[name], SubjectVersion(v))
		}
	}
	return subjects
}

// Replicas returns the topic's replication factor as last seen, or 0 if unknown.
func (t *Table) Replicas() int { return t.snapshot.Replication.Factor }

// Compatibility returns, for each archived subject whose registry would say, the
// compatibility level last in force: the subject's own, or else the global one.
func (t *Table) Compatibility() map[string]string {
	levels := map[string]string{}
	for subject, compatibility := range t.snapshot.Catalog.Compatibility {
		levels[subject] = compatibility.Level
	}
	return levels
}

// Last identifies the newest record that was archived from a partition, if any was.
// Its leader epoch is -1 if Kafka's log did not say.
func (t *Table) Last(partition int32) (offset int64, leaderEpoch int32, ok bool) {
	last := t.snapshot.Partitions[partition].Last
	if last == nil {
		return 0, 0, false
	}
	return last.Offset, last.LeaderEpoch, true
}
