package engine

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/vitals"
	"github.com/reprise-stream/reprise/upcast"
)

const (
	defaultMemory = 256 << 20
	leastMemory   = 1 << 20
)

// A Cluster says how to reach Kafka and its schema registry.
type Cluster struct {
	Brokers  []string
	Registry string
	// Properties secure both connections. They are the client properties of Java or
	// of librdkafka, such as "security.protocol"; docs/security.md lists them.
	Properties map[string]string
}

// Options holds what is not part of a plan.
type Options struct {
	// Source is not needed for what the plan's archive holds.
	Source Cluster
	// Each field of Target defaults to that of Source.
	Target Cluster

	// DryRun reads and converts the whole range, and writes nothing.
	DryRun bool
	// Samples has a real run's report keep some, as a dry run's does.
	Samples bool
	// Allow names the preflight checks to override.
	Allow []string
	// Limit ends a run once it has published that many records, and Cat once it has
	// written that many. Zero means none.
	Limit int64
	// Follow goes on past the range's end with what is produced since, until ctx ends.
	Follow bool
	// Shard is which of Shards runs this is, from 0. It takes the source's partitions
	// whose numbers leave that remainder. Zero Shards means one.
	Shard, Shards int
	// AtLeastOnce does without transactions, so a run that dies may publish some records twice.
	AtLeastOnce bool
	// Funcs are the Go functions that a plan may name.
	Funcs map[string]upcast.Func
	// Memory bounds the decompressed data held, in bytes. Zero means 256 MiB.
	Memory int64

	// HashKey keys a contract's hash masks. Empty means the variable REPRISE_HASH_KEY.
	HashKey string

	// Log and Progress may be nil. Calls to Progress never overlap.
	Log      *slog.Logger
	Progress func(Progress)

	vitals vitals.Listener // set by Run
}

// Progress says how far a stage of a run has come.
type Progress struct {
	// Checking is true while the range is surveyed, when Done and Total count
	// offsets, or in a plan for several topics, topics. After that they count
	// records, over the whole job.
	Checking    bool
	Done, Total int64
	Rejected    int64
}

// reportEvery is how many steps a pass that commits nothing takes between two reports of its progress.
const reportEvery = 1 << 12

func (o Options) withDefaults() Options {
	if len(o.Target.Brokers) == 0 {
		o.Target.Brokers = o.Source.Brokers
	}
	o.Target.Registry = cmp.Or(o.Target.Registry, o.Source.Registry)
	if o.Target.Properties == nil {
		o.Target.Properties = o.Source.Properties
	}
	o.Shards = cmp.Or(o.Shards, 1)
	o.Memory = cmp.Or(o.Memory, defaultMemory)
	o.HashKey = cmp.Or(o.HashKey, os.Getenv(hashKeyVariable))
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.vitals = cmp.Or(o.vitals, vitals.Deaf)
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	return o
}

var errNoBroker = fault.WithHint(fault.Refusedf("no Kafka broker was given for the target"), "pass --brokers HOST:PORT, or set REPRISE_BROKERS")

var errNoTargetRegistry = errNoRegistry(errors.New("upcasting needs the target's schema registry, and none was given"))

func (o Options) check(p *plan.Plan) error {
	switch {
	case len(o.Target.Brokers) == 0:
		return errNoBroker
	case p.RangeOnly:
		return fault.Refusedf("the plan is only a range, and has no target")
	case o.Limit < 0:
		return fault.Refusedf("a limit must be 1 or more")
	case o.Shard < 0 || o.Shard >= o.Shards || o.Shards > job.MaxShards:
		return fault.Refusedf("there is no shard %d/%d: they count from 0, and are at most %d", o.Shard, o.Shards, job.MaxShards)
	case p.Drains() && (o.Follow || o.Shards > 1):
		return fault.Refusedf("a drain runs in one process, and stops at the end that it saw at its start")
	case (o.Follow || o.Limit > 0) && p.Several():
		return fault.Refusedf("--follow and --limit take one topic; run a job for each")
	case o.Follow && !p.Source.Endless():
		return fault.Refusedf("a range that has an end cannot be followed; leave out until, or the offsets' ends")
	case len(o.Source.Brokers) == 0 && p.Source.Archive == "" && !p.Quarantine:
		return fault.WithHint(fault.Refusedf("the source has neither an archive nor a broker"), "pass --brokers or --archive")
	case o.Target.Registry == "" && slices.ContainsFunc(p.Upcast, func(u plan.Upcast) bool { return u.VersionFrom == nil }):
		return errNoTargetRegistry
	case o.Memory < leastMemory:
		return fault.Refusedf("the memory budget must be 1MiB or more")
	}
	return checkAllowed(o.Allow)
}
