package monitor

import (
	"io"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// lasting is what must outlive a run: one that fails knows none of it, and would
// otherwise erase it just when it matters. Zero is unknown.
type lasting struct{ success, deadline, retention, gap float64 }

func (l *lasting) fields() map[*metric]*float64 {
	return map[*metric]*float64{lastSuccess: &l.success, retentionDeadline: &l.deadline, retentionLength: &l.retention, lastGap: &l.gap}
}

// over fills in what l does not know from an earlier run's.
func (l lasting) over(earlier lasting) lasting {
	if l.success == 0 && l.deadline == 0 {
		l.deadline, l.retention = earlier.deadline, earlier.retention
	}
	l.success, l.gap = max(l.success, earlier.success), max(l.gap, earlier.gap)
	return l
}

// recall finds, by topic, what earlier runs of this archiver left among some metrics.
func recall(exposition io.Reader, run Run) (map[string]lasting, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(exposition)
	if err != nil {
		return nil, err
	}
	found := map[string]lasting{}
	for m := range new(lasting).fields() {
		for _, series := range families[m.name].GetMetric() {
			labels := map[string]string{}
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if (Run{Kind: labels["kind"], Name: labels["name"], Shard: labels["shard"], Selection: labels["selection"]}) == run {
				l := found[labels["topic"]]
				*l.fields()[m] = series.GetGauge().GetValue()
				found[labels["topic"]] = l
			}
		}
	}
	return found, nil
}

// allSucceeded reports whether the run has a last success of its own for every topic.
func (s *state) allSucceeded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tables {
		if t.success == 0 {
			return false
		}
	}
	return s.tables != nil
}
