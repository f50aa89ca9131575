package engine

import (
	"time"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/vitals"
)

// pulse describes the run as it is about to commit a checkpoint.
func (p *publisher) pulse(c job.Checkpoint) job.Pulse {
	now := time.Now()
	pulse := job.Pulse{At: now.UTC(), PerSecond: p.meter.observe(now, c.Counts.Read), Following: p.tail != nil, Lag: p.governor.lag()}
	pulse.Throttled = (p.pacer.waited() + p.governor.waited()).Seconds()
	if p.tail != nil {
		pulse.Behind = p.tail.behind(c.Positions)
	}
	return pulse
}

// A meter gives the rate at which a count has grown over the last few seconds.
type meter struct{ readings []reading }

type reading struct {
	at    time.Time
	count int64
}

func (m *meter) observe(now time.Time, count int64) float64 {
	const span = 5 * time.Second
	for len(m.readings) > 1 && now.Sub(m.readings[1].at) >= span {
		m.readings = m.readings[1:]
	}
	m.readings = append(m.readings, reading{now, count})
	if first := m.readings[0]; now.After(first.at) {
		return float64(count-first.count) / now.Sub(first.at).Seconds()
	}
	return 0
}

// tellVitals passes on what account has just put in the report.
func (p *preparation) tellVitals(pulse job.Pulse) {
	r := p.report
	v := vitals.Job{
		Topic: r.Source, Total: r.Total, Read: r.Read, Published: r.Published, Filtered: r.Filtered, Duplicates: r.Duplicates, Rejected: r.Rejected,
		Bytes: r.Bytes, Rejections: r.RejectedByReason, Violations: r.ViolationsByReason, Versions: r.Versions, Pending: r.Pending, Paused: p.paused,
	}
	if pulse.At.After(p.began) { // or else it is an earlier run's
		v.Throttled, v.ConsumerLag = pulse.Throttled, pulse.Lag
		if pulse.Following {
			v.Behind = &pulse.Behind
		}
	}
	p.options.vitals.Job(v)
}
