package monitor

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reprise-stream/reprise/internal/vitals"
)

const (
	// mostNames bounds the reasons, and the versions, that a topic has series for.
	mostNames = 50
	otherName = "(other)"
	// activeFor is how long a version counts as active after its last record.
	activeFor = 5 * time.Minute
)

// state is the latest that a run has said of itself.
type state struct {
	began time.Time

	mu     sync.Mutex
	run    Run
	ending *Ending
	jobs   map[string]*job
	tables map[string]*table // nil until the archiver has chosen its topics
}

func newState(run Run) *state { return &state{run: run, began: time.Now(), jobs: map[string]*job{}} }

type job struct {
	vitals.Job
	lastRead          map[string]time.Time // by version
	reasons, versions names
}

type table struct {
	vitals.Table
	lasting
}

// names are those that have series of their own: the first that came.
type names map[string]bool

// fold returns counts with all but those names summed as one.
func (n names) fold(counts map[string]int64) map[string]int64 {
	folded := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if n[name] || len(n) < mostNames {
			n[name], folded[name] = true, counts[name]
		} else {
			folded[otherName] += counts[name]
		}
	}
	return folded
}

// Named implements [vitals.Listener].
func (s *state) Named(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run.Name = name
}

// Job implements [vitals.Listener].
func (s *state) Job(v vitals.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j, known := s.jobs[v.Topic]
	if !known {
		j = &job{lastRead: map[string]time.Time{}, reasons: names{}, versions: names{}}
		s.jobs[v.Topic] = j
	}
	v.Rejections, v.Violations, v.Versions = j.reasons.fold(v.Rejections), j.reasons.fold(v.Violations), j.versions.fold(v.Versions)
	for version, n := range v.Versions {
		// A job's first word is what earlier runs did. Others have none before them.
		if n > j.Versions[version] && (known || s.run.Kind != "replay") {
			j.lastRead[version] = time.Now()
		}
	}
	j.Job = v
}

// Chosen implements [vitals.Listener].
func (s *state) Chosen(topics []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.tables
	s.tables = make(map[string]*table, len(topics))
	for _, topic := range topics {
		if s.tables[topic] = was[topic]; was[topic] == nil {
			s.tables[topic] = &table{}
		}
	}
}

// Table implements [vitals.Listener].
func (s *state) Table(v vitals.Table) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tables[v.Topic]
	if t == nil { // deleted while a pass was under way
		return
	}
	if v.Gaps > t.Gaps {
		t.gap = stamp(time.Now())
	}
	if !v.Failing {
		t.success = max(t.success, stamp(v.CaughtUp))
	}
	if !v.Deadline.IsZero() || (!v.Failing && !v.CaughtUp.IsZero()) {
		t.deadline, t.retention = stamp(v.Deadline), v.Retention.Seconds()
	}
	t.Table = v
}

func (s *state) end(e Ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ending = &e
}

func (s *state) identity() Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.run
}

// stamp returns seconds since the epoch, and zero for no time.
func stamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
