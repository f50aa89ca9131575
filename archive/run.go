package archive

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/archiver"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/registry"
	"github.com/reprise-stream/reprise/internal/topicset"
	"github.com/reprise-stream/reprise/internal/units"
)

const (
	defaultMemory        = 256 << 20
	defaultFlushInterval = 5 * time.Minute
)

// RunOptions says what to archive.
type RunOptions struct {
	Brokers  []string // host:port
	Registry string   // the schema registry's URL; without one, no schemas are archived
	// Properties secure both connections. They are the client properties of Java or
	// of librdkafka, such as "security.protocol"; docs/security.md lists them.
	Properties map[string]string
	// Topics are names, or globs with *, ? and [a-z]. Exclude takes some out again.
	Topics, Exclude []string
	// Shard, from 0, is this run's share of the topics if they are divided among
	// Shards runs. A topic's shard depends on its name alone. Zero Shards means one.
	Shard, Shards int
	// Follow keeps archiving, new topics and partitions too, until the context ends.
	Follow bool
	// FlushInterval is how long Follow lets a record wait. Zero means 5 minutes.
	FlushInterval time.Duration
	// FlushSize is the size in bytes at which a file is stored, up to a tenth of Memory.
	// Zero leaves it to Memory.
	FlushSize int64
	// Allow names what to get past: "log-truncated" or "ids-changed". Each does nothing
	// until that happens to a topic; docs/archival.md says what it does then.
	Allow []string
	// Memory is the budget in bytes, whatever the number of topics and partitions.
	// Zero means 256 MiB. However small it is, one of Kafka's batches is read whole.
	Memory   int64
	Log      *slog.Logger   // for warnings; nil is silent
	Progress func(Progress) // may be nil; calls never overlap
}

// Progress says how many of the offsets that a run has to copy are done. Under
// Follow, it starts again with each flush.
type Progress struct {
	Topic       string
	Done, Total int64
}

// A RunReport says what one run added to one table.
type RunReport struct {
	Topic    string `json:"topic"`
	Location string `json:"location"`
	Records  int64  `json:"records"`
	Bytes    int64  `json:"bytes"` // as stored
	Files    int64  `json:"files"`
	Gaps     []Gap  `json:"gaps"` // those that this run found
	// SecondsLeft is about how much longer Kafka would have kept all that the run found
	// waiting, tombstones included. It is nil if nothing waited or would expire, and
	// on a table's first run.
	SecondsLeft *int64 `json:"seconds_left"`
	// Previous is the location of the topic's last table, if the run left it for a new
	// one because the topic was created again or its log was truncated.
	Previous string `json:"previous,omitempty"`
	// ChangedIDs are the schema ids that the run was allowed to give new meanings.
	ChangedIDs []string `json:"changed_ids,omitempty"`
}

// Run archives each topic from where the last run stopped to its last stable
// offsets, with its settings, schemas and consumer groups' offsets, and commits as
// it goes. A topic that fails does not stop the others, and the error then holds
// [TopicsError]. The reports, one for each topic that has a table and sorted by
// topic, are valid beside an error.
//
// If Kafka has deleted records that were never archived, Run records the gap,
// archives the rest, and returns an error. Later runs do not repeat that error.
//
// Under Follow, failures are logged and retried. When ctx ends, Run flushes for a
// few seconds and returns an error only for gaps, and for topics that still fail.
func (a *Archive) Run(ctx context.Context, o RunOptions) ([]RunReport, error) {
	memory := cmp.Or(o.Memory, defaultMemory)
	limits := archiver.LimitsFor(memory)
	if o.FlushSize > 0 {
		limits = limits.WithFiles(o.FlushSize, memory)
	}
	return a.run(ctx, o, limits)
}

func (a *Archive) run(ctx context.Context, o RunOptions, limits archiver.Limits) ([]RunReport, error) {
	reports := []RunReport{}
	config, err := o.config()
	if err == nil {
		config.Kafka, config.Registry, err = o.connect(ctx)
	}
	if err != nil {
		return reports, err
	}
	defer config.Kafka.Close()
	config.Layout, config.Limits = a.layout, limits
	if size := int64(limits.FileBytes); size < o.FlushSize {
		config.Log.WarnContext(ctx, "files are stored before they reach the flush size: one takes a tenth of the memory at most, and 1 GiB", "size", units.Bytes(size))
	}

	var done []archiver.Report
	if o.Follow {
		done, err = archiver.Follow(ctx, config, cmp.Or(o.FlushInterval, defaultFlushInterval))
	} else {
		done, err = archiver.Run(ctx, config)
	}
	failures := TopicsError{}
	for _, r := range done {
		if r.Err != nil {
			failures[r.Topic] = r.Err
		}
		if r.Location != "" {
			reports = append(reports, newRunReport(r))
		}
	}
	if len(failures) > 0 {
		err = errors.Join(failures, err)
	}
	return reports, err
}

func newRunReport(r archiver.Report) RunReport {
	report := RunReport{
		Topic: r.Topic, Location: r.Location, Records: r.Records, Bytes: r.Bytes, Files: r.Files,
		Gaps: []Gap{}, Previous: r.Previous, ChangedIDs: r.ChangedIDs,
	}
	for _, gap := range r.Gaps {
		report.Gaps = append(report.Gaps, gapOf(gap.Partition, gap.Offsets))
	}
	slices.SortFunc(report.Gaps, Gap.compare)
	if r.TimeLeft != nil {
		report.SecondsLeft = new(int64(r.TimeLeft.Seconds()))
	}
	return report
}

// config checks the options, and returns all that they settle without a connection.
func (o RunOptions) config() (c archiver.Config, err error) {
	switch {
	case len(o.Topics) == 0:
		return c, fault.WithHint(fault.Refusedf("no topic was given"), "pass --topic NAME")
	case o.Memory < 0:
		return c, fault.Refusedf("the memory budget is %d bytes, which is less than none", o.Memory)
	case o.FlushSize < 0 || o.FlushInterval < 0:
		return c, fault.Refusedf("the flush size and the flush interval cannot be negative")
	case o.FlushInterval > 0 && !o.Follow:
		return c, fault.WithHint(fault.Refusedf("a flush interval was given to a run that stores everything at once"), "pass --follow too, or drop --flush-interval")
	case o.Shard < 0 || o.Shards < 0 || o.Shard >= max(o.Shards, 1):
		return c, fault.WithHint(fault.Refusedf("there is no shard %d of %d", o.Shard, o.Shards), "shards count from 0: three are 0/3, 1/3 and 2/3")
	}
	c = archiver.Config{
		Shard: archiver.Shard{Index: o.Shard, Count: o.Shards},
		Log:   cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		Progress: func(topic string, done, total int64) {
			if o.Progress != nil {
				o.Progress(Progress{Topic: topic, Done: done, Total: total})
			}
		},
	}
	if c.Topics, err = topicset.New(o.Topics, o.Exclude); err != nil {
		return c, err
	}
	c.Allow, err = o.overrides()
	return c, err
}

func (o RunOptions) overrides() (allow archiver.Overrides, err error) {
	for _, name := range o.Allow {
		switch name {
		case archiver.AllowTruncated:
			allow.Truncated = true
		case archiver.AllowChangedIDs:
			allow.ChangedIDs = true
		default:
			return allow, fault.WithHint(fault.Refusedf("an archive run has no check named %q", name),
				"--allow takes %s or %s", archiver.AllowTruncated, archiver.AllowChangedIDs)
		}
	}
	return allow, nil
}

// connect reaches both services first, so that a wrong address writes nothing.
func (o RunOptions) connect(ctx context.Context) (cluster *kafka.Client, schemas *registry.Client, err error) {
	if o.Registry != "" {
		if schemas, err = registry.New(registry.Config{URL: o.Registry, Properties: o.Properties}); err != nil {
			return nil, nil, err
		}
	}
	if cluster, err = kafka.Connect(ctx, kafka.Config{Brokers: o.Brokers, Properties: o.Properties, Memory: o.Memory}); err != nil || schemas == nil {
		return cluster, nil, err
	}
	if err := schemas.Ping(ctx); err != nil {
		cluster.Close()
		return nil, nil, err
	}
	return cluster, schemas, nil
}
