package archive

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/archiver"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/registry"
)

const defaultMemory = 256 << 20

// RunOptions says what to archive.
type RunOptions struct {
	Brokers  []string // host:port
	Registry string   // the schema registry's URL; without one, no schemas are archived
	// Properties secure both connections. They are the client properties of Java or
	// of librdkafka, such as "security.protocol"; docs/security.md lists them.
	Properties map[string]string
	Topics     []string // exact names
	// Memory is the budget in bytes, whatever the number of topics and partitions.
	// Zero means 256 MiB. However small it is, one of Kafka's batches is read whole.
	Memory   int64
	Log      *slog.Logger   // for warnings; nil is silent
	Progress func(Progress) // may be nil; calls never overlap
}

// Progress says how many of the offsets that a run has to copy are done.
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
}

// Run archives each topic from where the last run stopped to its last stable
// offsets, and commits as it goes. A topic that fails does not stop the others.
// The reports, sorted by topic, are valid beside an error.
//
// If Kafka has deleted records that were never archived, Run records the gap,
// archives the rest, and returns an error. Later runs do not repeat that error.
func (a *Archive) Run(ctx context.Context, o RunOptions) ([]RunReport, error) {
	return a.run(ctx, o, archiver.LimitsFor(cmp.Or(o.Memory, defaultMemory)))
}

func (a *Archive) run(ctx context.Context, o RunOptions, limits archiver.Limits) ([]RunReport, error) {
	reports := []RunReport{}
	config := archiver.Config{
		Layout: a.layout,
		Limits: limits,
		Log:    cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		Progress: func(topic string, done, total int64) {
			if o.Progress != nil {
				o.Progress(Progress{Topic: topic, Done: done, Total: total})
			}
		},
	}
	err := o.validate()
	if err == nil {
		config.Kafka, config.Registry, err = o.connect(ctx)
	}
	if err != nil {
		return reports, err
	}
	defer config.Kafka.Close()

	done, err := archiver.Run(ctx, config, slices.Compact(slices.Sorted(slices.Values(o.Topics))))
	for _, r := range done {
		report := RunReport{Topic: r.Topic, Location: r.Location, Records: r.Records, Bytes: r.Bytes, Files: r.Files, Gaps: []Gap{}}
		for _, gap := range r.Gaps {
			report.Gaps = append(report.Gaps, Gap{Partition: gap.Partition, From: gap.Offsets.From, Until: gap.Offsets.Until})
		}
		slices.SortFunc(report.Gaps, Gap.compare)
		reports = append(reports, report)
	}
	return reports, err
}

func (o RunOptions) validate() error {
	if len(o.Topics) == 0 {
		return fault.WithHint(fault.Refusedf("no topic was given"), "pass --topic NAME")
	}
	if o.Memory < 0 {
		return fault.Refusedf("the memory budget is %d bytes, which is less than none", o.Memory)
	}
	for _, topic := range o.Topics {
		if err := kafka.CheckTopicName(topic); err != nil {
			return err
		}
	}
	return nil
}

// connect reaches both services first, so that a wrong address writes nothing.
func (o RunOptions) connect(ctx context.Context) (cluster *kafka.Client, schemas *registry.Client, err error) {
	if o.Registry != "" {
		if schemas, err = registry.New(registry.Config{URL: o.Registry, Properties: o.Properties}); err != nil {
			return nil, nil, err
		}
	}
	if cluster, err = kafka.Connect(ctx, kafka.Config{Brokers: o.Brokers, Properties: o.Properties}); err != nil || schemas == nil {
		return cluster, nil, err
	}
	if err := schemas.Ping(ctx); err != nil {
		cluster.Close()
		return nil, nil, err
	}
	return cluster, schemas, nil
}
