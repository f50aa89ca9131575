package replay

import "github.com/reprise-stream/reprise/internal/engine"

// A Report is the account of a job, and what "reprise replay --json" prints. Its counts cover
// all of the job's runs, and Read = Published + Filtered + Duplicates + Rejected.
type Report = engine.Report

// A State is how a run ended.
type State = engine.State

// For a dry run, Done and Stopped say how the real run would end.
const (
	Done        = engine.Done
	Stopped     = engine.Stopped // at a reject that the plan does not allow
	Limited     = engine.Limited // by Options.Limit; that is no error, and the next run goes on
	Interrupted = engine.Interrupted
	Refused     = engine.Refused // nothing was written
	Failed      = engine.Failed
)

// The parts of a [Report].
type (
	// A Finding is a preflight check that did not pass.
	Finding = engine.Finding
	// A Failure is one record that was rejected, and why.
	Failure = engine.Failure
	// A Sample is one event before and after it was upcast.
	Sample = engine.Sample
	// A Gap is a run of offsets that no source has.
	Gap = engine.Gap
	// A Span is the range of one partition, and how far the job has come in it.
	Span = engine.Span
	// A Period counts the records of a stretch of time by their versions.
	Period = engine.Period
	// A Rate is a limit in records and in bytes a second.
	Rate = engine.Rate
	// A Destination is a topic that dead letters were bound for.
	Destination = engine.Destination
	// Terms describes a contract that the job held its events to.
	Terms = engine.Terms
	// An SLA is the service levels that a contract declares.
	SLA = engine.SLA
)
