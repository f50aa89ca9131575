package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/periods"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/fault"
)

// A State is how a run ended.
type State string

// For a dry run, Done and Stopped say how the real run would end.
const (
	Done        State = "done"
	Stopped     State = "stopped" // at a reject that the plan does not allow
	Limited     State = "limited" // by Options.Limit; that is no error, and the next run goes on
	Interrupted State = "interrupted"
	Refused     State = "refused" // nothing was written
	Failed      State = "failed"
)

// A Report is the account of a job. Its counts cover all of the job's runs, and
// Read = Published + Filtered + Duplicates + Rejected. Its JSON only gains fields.
type Report struct {
	Job    string `json:"job"`
	State  State  `json:"state"`
	DryRun bool   `json:"dry_run"`
	// AlreadyDone means that an earlier run finished the job, and this one did nothing.
	AlreadyDone bool `json:"already_done"`

	// Delivery is "exactly-once", or "at-least-once" if any run did without transactions.
	Delivery string `json:"delivery"`
	// Shard is "I/N" for one of several, whose own share the counts then are.
	Shard string `json:"shard,omitempty"`

	Source       string     `json:"source"`
	Target       string     `json:"target"`
	RejectsTopic string     `json:"rejects_topic,omitempty"`
	From         *time.Time `json:"from,omitempty"`
	Until        *time.Time `json:"until,omitempty"`
	To           string     `json:"to_version,omitempty"`

	Total      int64 `json:"total"` // the records in the range
	Read       int64 `json:"read"`
	Published  int64 `json:"published"`
	Filtered   int64 `json:"filtered"`
	Duplicates int64 `json:"duplicates"`
	Rejected   int64 `json:"rejected"`
	Bytes      int64 `json:"bytes"`   // keys, values and headers published
	Written    int64 `json:"written"` // records in the target: more than Published if a Func splits events

	RejectedByReason map[string]int64 `json:"rejected_by_reason"`
	Versions         map[string]int64 `json:"versions"`         // records read, by the version they were written in
	Repairs          map[string]int64 `json:"repairs"`          // records published, by the repairs applied
	WarningsByRule   map[string]int64 `json:"warnings_by_rule"` // records published that fail a warn rule

	Contracts []Terms `json:"contracts,omitempty"`
	Sample    string  `json:"sample,omitempty"` // such as "1%"; the other records count as filtered
	// Observe means that what breaks a contract is published, and counted in ViolationsByReason.
	Observe            bool             `json:"observe"`
	ViolationsByReason map[string]int64 `json:"violations_by_reason"`

	// Pending, in a drain, is how many letters of the range are still to be drained, and
	// Destinations has every topic that a selected letter was bound for.
	Pending      *int64        `json:"pending,omitempty"`
	Destinations []Destination `json:"destinations,omitzero"`
	// Partial, in a drain, means that letters may be pending where it did not look: outside
	// its range, or in an earlier table of the archive.
	Partial bool `json:"partial,omitempty"`

	// Fingerprint identifies what the plan writes, and Started is when the job first did.
	Fingerprint string     `json:"plan_fingerprint"`
	Started     *time.Time `json:"started,omitempty"`
	// Offsets has the range of each partition, and Timeline counts the records read by
	// their timestamps and versions, in periods of PeriodSeconds.
	Offsets       []Span   `json:"offsets,omitempty"`
	Timeline      []Period `json:"timeline,omitempty"`
	PeriodSeconds int64    `json:"period_seconds"`

	// Gaps is the history that the job was allowed to go without.
	Gaps []Gap `json:"gaps"`

	Rate        Rate    `json:"rate"`
	RateSeconds float64 `json:"seconds_at_rate"` // how long what was published takes at Rate
	Seconds     float64 `json:"seconds"`         // of this run

	Findings []Finding `json:"findings"`
	Warnings []string  `json:"warnings"`
	Failures []Failure `json:"failures"` // the first few of each reason that this run met
	Samples  []Sample  `json:"samples"`  // the first record of each version, in a dry run or if asked for

	// Jobs has the report of each topic, if the plan is for several. The counts,
	// gaps, findings and warnings above are then those of all together.
	Jobs []*Report `json:"jobs,omitempty"`

	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

// A Destination is a topic that dead letters were bound for. Its name is empty for
// those that name none.
type Destination struct {
	Topic     string `json:"topic"`
	Published int64  `json:"published"`
	Rejected  int64  `json:"rejected"`
}

// A Gap is offsets of the source, from From to just before Until, that are not to be had.
type Gap struct {
	Topic     string `json:"topic,omitempty"` // set only in the sum of several jobs
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	Until     int64  `json:"until"`
}

// A Rate is a job's limit. Zero means none.
type Rate struct {
	Records float64 `json:"records_per_second"`
	Bytes   float64 `json:"bytes_per_second"`
}

// String returns the limits in words, or "" if there are none.
func (r Rate) String() string { return plan.Rate(r).String() }

// A Failure is a rejected record, or a violation that was only observed.
type Failure struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Version   string `json:"version,omitempty"`
	Reason    string `json:"reason"`
	Field     string `json:"field,omitempty"`
	Message   string `json:"message"`
	Observed  bool   `json:"observed,omitempty"`
}

// A Sample is one event as it was read and as it would be published.
type Sample struct {
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Version   string          `json:"version"`
	Before    json.RawMessage `json:"before"`
	After     json.RawMessage `json:"after"`
}

const (
	exactlyOnce = "exactly-once"
	atLeastOnce = "at-least-once"
)

func newReport(p *plan.Plan, o Options) *Report {
	r := &Report{
		Job: p.Name, DryRun: o.DryRun, Delivery: exactlyOnce, Rate: Rate(p.Target.Rate),
		Source: strings.Join(p.Source.Topics, ","), Target: p.Target.Topic, RejectsTopic: p.Rejects.Topic,
		Gaps: []Gap{}, Findings: []Finding{}, Warnings: []string{}, Failures: []Failure{}, Samples: []Sample{},
		Contracts: describeContracts(p), Sample: p.Source.Sample.String(), Observe: p.Observe, Fingerprint: p.Fingerprint(),
	}
	if !p.Several() {
		r.Source = p.Source.Topic
	}
	if o.AtLeastOnce {
		r.Delivery = atLeastOnce
	}
	if o.Shards > 1 {
		r.Shard = fmt.Sprintf("%d/%d", o.Shard, o.Shards)
	}
	r.setCounts(job.Checkpoint{})
	return r
}

// include adds the report of one of several jobs.
func (r *Report) include(one *Report) {
	r.AlreadyDone = one.AlreadyDone && (r.AlreadyDone || r.Jobs == nil)
	r.Jobs = append(r.Jobs, one)
	r.Total, r.Read, r.Published, r.Bytes = r.Total+one.Total, r.Read+one.Read, r.Published+one.Published, r.Bytes+one.Bytes
	r.Filtered, r.Duplicates, r.Rejected = r.Filtered+one.Filtered, r.Duplicates+one.Duplicates, r.Rejected+one.Rejected
	r.Written += one.Written
	addCounts(r.RejectedByReason, one.RejectedByReason)
	addCounts(r.Versions, one.Versions)
	addCounts(r.ViolationsByReason, one.ViolationsByReason)
	addCounts(r.Repairs, one.Repairs)
	addCounts(r.WarningsByRule, one.WarningsByRule)
	for _, gap := range one.Gaps {
		gap.Topic = one.Source
		r.Gaps = append(r.Gaps, gap)
	}
	for _, finding := range one.Findings {
		finding.Topic = one.Source
		r.Findings = append(r.Findings, finding)
	}
	for _, warning := range one.Warnings {
		r.Warnings = append(r.Warnings, one.Source+": "+warning)
	}
}

func addCounts(sum, counts map[string]int64) {
	for name, n := range counts {
		sum[name] += n
	}
}

func (r *Report) setCounts(c job.Checkpoint) {
	c = c.Clone()
	r.setHistory(c)
	counts := c.Counts
	r.Read, r.Published, r.Filtered, r.Rejected, r.Bytes = counts.Read, counts.Published, counts.Filtered, counts.Rejected, counts.Bytes
	r.Written = counts.Written()
	r.RejectedByReason, r.Versions, r.Repairs, r.WarningsByRule = counts.Reasons, counts.Versions, counts.Repairs, counts.Warnings
	r.Duplicates, r.ViolationsByReason = counts.Duplicates, counts.Violations
}

// setPending goes by the survey until every letter has been read, since another drain
// may have taken some in between.
func (r *Report) setPending(c job.Counts, allRead bool) {
	r.Pending = new(c.Filtered + c.Held)
	if !allRead {
		*r.Pending += max(r.Total-c.Read, 0)
	}
	r.Destinations = []Destination{}
	topics := slices.AppendSeq(slices.Collect(maps.Keys(c.Sent)), maps.Keys(c.NotSent))
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		r.Destinations = append(r.Destinations, Destination{Topic: topic, Published: c.Sent[topic], Rejected: c.NotSent[topic]})
	}
}

func (r *Report) setManifest(m *job.Manifest) {
	r.To, r.Started = m.To, new(m.Started)
	r.From, r.Until = instant(m.Selection.Times.From), instant(m.Selection.Times.Until)
	r.Gaps = make([]Gap, len(m.Missing))
	for i, gap := range m.Missing {
		r.Gaps[i] = Gap{Partition: gap.Partition, From: gap.From, Until: gap.Until}
	}
}

// instant returns nil for the open end of a range.
func instant(ms int64) *time.Time {
	if !periods.IsDate(ms) {
		return nil
	}
	return new(time.UnixMilli(ms).UTC())
}

func (r *Report) finish(ctx context.Context, err error, took time.Duration) {
	r.Seconds = took.Round(time.Millisecond).Seconds()
	r.RateSeconds = plan.Rate(r.Rate).Duration(r.Written, r.Bytes).Seconds()
	switch r.State = stateOf(ctx, err); r.State {
	case Done, Limited:
	case Interrupted:
		r.Error, r.Hint = "interrupted", "run the same command again to resume"
	default:
		r.Error, r.Hint = err.Error(), fault.Hint(err)
	}
}

func stateOf(ctx context.Context, err error) State {
	switch {
	case err == nil:
		return Done
	case errors.Is(err, errLimited):
		return Limited
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return Interrupted
	case errors.Is(err, errStopped):
		return Stopped
	case errors.Is(err, fault.ErrRefused), errors.Is(err, errPreflight):
		return Refused
	default:
		return Failed
	}
}
