package monitor

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type metric struct {
	name string
	desc *prometheus.Desc
}

// define makes a counter if the name says so, and otherwise a gauge.
func define(name, help string, labels ...string) *metric {
	return &metric{name, prometheus.NewDesc(name, help, labels, nil)}
}

// Users' alerts depend on these names and labels, which therefore never change.
var (
	runState    = define("reprise_run_state", "1 for the state that the run is in, or ended in.", "state")
	runExitCode = define("reprise_run_exit_code", "The exit code of a run that has ended.")
	runStart    = define("reprise_run_start_timestamp_seconds", "When the run began.")
	runSeen     = define("reprise_run_seen_timestamp_seconds", "When the run last gave these metrics.")

	failures       = define("contract_validation_failures_total", "Records that were rejected, or published with a violation that is only observed.", "topic", "reason", "action")
	versionActive  = define("schema_version_active", "1 if the run has read a record of that version in its last five minutes.", "topic", "version")
	versionRecords = define("reprise_version_records_total", "Records read, by the version that they were written in.", "topic", "version")
	records        = define("reprise_records_total", "Records read, by what became of them.", "topic", "outcome")
	publishedBytes = define("reprise_published_bytes_total", "Keys, values and headers published.", "topic")
	remaining      = define("reprise_remaining_records", "Records of the range that are not yet read.", "topic")
	sourceLag      = define("reprise_source_lag_offsets", "How far a follower is behind the end of its source.", "topic")
	consumerLag    = define("reprise_consumer_lag_offsets", "The lag of the slowest protected consumer group.", "topic")
	throttled      = define("reprise_throttled_seconds_total", "Time that the run has waited for its rate limit or for consumers.", "topic")
	paused         = define("reprise_paused", "1 while the job is paused.", "topic")
	pendingLetters = define("reprise_pending_letters", "Dead letters of the range that are still to be drained.", "topic")

	archivedRecords   = define("reprise_archive_records_total", "Records that the run has committed to the archive.", "topic")
	archivedBytes     = define("reprise_archive_bytes_total", "The stored size of those records.", "topic")
	archiveLag        = define("reprise_archive_lag_offsets", "Offsets that Kafka has and the archive lacks.", "topic")
	archiveFailing    = define("reprise_archive_failing", "1 if the last attempt at the topic failed.", "topic")
	lastSuccess       = define("reprise_archive_last_success_timestamp_seconds", "The archive holds all that Kafka had at this time.", "topic")
	retentionDeadline = define("reprise_archive_retention_deadline_timestamp_seconds", "When Kafka may delete a record that the archive lacks.", "topic")
	retentionLength   = define("reprise_archive_retention_seconds", "How long Kafka keeps the topic's records or tombstones, whichever is shorter.", "topic")
	lastGap           = define("reprise_archive_last_gap_timestamp_seconds", "When a run last found that Kafka had deleted records before they were archived.", "topic")
)

var states = []string{"running", "done", "limited", "stopped", "interrupted", "refused", "failed"}

// A snapshot is a run's metrics at one moment, without the labels of its Run.
type snapshot []prometheus.Metric

func (snapshot) Describe(chan<- *prometheus.Desc) {}

func (s snapshot) Collect(out chan<- prometheus.Metric) {
	for _, m := range s {
		out <- m
	}
}

func (s *snapshot) add(m *metric, value float64, labels ...string) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(m.name, "_total") {
		kind = prometheus.CounterValue
	}
	// It fails only for a label that is not UTF-8, which is no reason to lose the rest.
	if series, err := prometheus.NewConstMetric(m.desc, kind, value, labels...); err == nil {
		*s = append(*s, series)
	}
}

func (s *snapshot) addKnown(m *metric, value *int64, topic string) {
	if value != nil {
		s.add(m, float64(*value), topic)
	}
}

func (s *snapshot) addFlag(m *metric, set bool, labels ...string) {
	if set {
		s.add(m, 1, labels...)
	} else {
		s.add(m, 0, labels...)
	}
}

// snapshot returns all but the lasting metrics.
func (s *state) snapshot() (all snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := "running"
	if s.ending != nil {
		current = s.ending.State
		all.add(runExitCode, float64(s.ending.ExitCode))
	}
	for _, name := range states {
		all.addFlag(runState, name == current, name)
	}
	all.add(runStart, stamp(s.began))
	all.add(runSeen, stamp(time.Now()))
	for _, j := range s.jobs {
		all.addJob(j)
	}
	for topic, t := range s.tables {
		all.add(archivedRecords, float64(t.Records), topic)
		all.add(archivedBytes, float64(t.Bytes), topic)
		all.addKnown(archiveLag, t.Backlog, topic)
		all.addFlag(archiveFailing, t.Failing, topic)
	}
	return all
}

func (s *snapshot) addJob(j *job) {
	for outcome, n := range map[string]int64{"published": j.Published, "filtered": j.Filtered, "duplicate": j.Duplicates, "rejected": j.Rejected} {
		s.add(records, float64(n), j.Topic, outcome)
	}
	for action, counts := range map[string]map[string]int64{"rejected": j.Rejections, "observed": j.Violations} {
		for reason, n := range counts {
			s.add(failures, float64(n), j.Topic, reason, action)
		}
	}
	for version, n := range j.Versions {
		s.add(versionRecords, float64(n), j.Topic, version)
		s.addFlag(versionActive, time.Since(j.lastRead[version]) < activeFor, j.Topic, version)
	}
	s.add(publishedBytes, float64(j.Bytes), j.Topic)
	s.add(remaining, float64(j.Total-j.Read), j.Topic)
	s.add(throttled, j.Throttled, j.Topic)
	s.addFlag(paused, j.Paused, j.Topic)
	s.addKnown(sourceLag, j.Behind, j.Topic)
	s.addKnown(consumerLag, j.ConsumerLag, j.Topic)
	s.addKnown(pendingLetters, j.Pending, j.Topic)
}

// lastingSnapshot returns those metrics. A run that has not come as far as choosing its
// topics keeps all of the earlier ones.
func (s *state) lastingSnapshot(earlier map[string]lasting) (all snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	topics := earlier
	if s.tables != nil {
		topics = map[string]lasting{}
		for topic, t := range s.tables {
			topics[topic] = t.over(earlier[topic])
		}
	}
	for topic, l := range topics {
		for m, value := range l.fields() {
			if *value != 0 {
				all.add(m, *value, topic)
			}
		}
	}
	return all
}

func (r Run) labels() prometheus.Labels {
	labels := prometheus.Labels{"kind": r.Kind, "name": r.Name, "shard": r.Shard}
	if r.Selection != "" {
		labels["selection"] = r.Selection
	}
	return labels
}

// registry returns one that has all of the run's metrics as they are now.
func (s *state) registry(earlier map[string]lasting) (*prometheus.Registry, error) {
	r := prometheus.NewRegistry()
	return r, prometheus.WrapRegistererWith(s.identity().labels(), r).Register(append(s.snapshot(), s.lastingSnapshot(earlier)...))
}
