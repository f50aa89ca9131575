//go:build integration

package e2e

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The parent is not parallel, so the rest of the suite stays out of the measurement.
func TestMeasuredRateIsWithinFivePercentOfTheLimit(t *testing.T) {
	const seconds = 12
	count := func(record) float64 { return 1 }
	size := func(r record) float64 { return float64(r.size()) }
	for name, c := range map[string]struct {
		flags   string
		records int
		limit   float64
		weigh   func(record) float64
	}{
		"records": {"--rate 5000/s", 5000 * seconds, 5000, count},
		"slow":    {"--rate 50/s", 50 * seconds, 50, count},
		// The tighter of two limits holds. A record weighs about 512 bytes in the target.
		"bytes": {"--rate 100000/s --rate 1MiB/s", 2048 * seconds, 1 << 20, size},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(3)
			records := numbered(0, c.records, 3)
			for i := range records {
				records[i].Value = bytes.Repeat([]byte("v"), 50+i%9*100)
			}
			w.kafka.produce(w.source, records...)

			consumer := w.kafka.consumer(w.target)
			p := w.start(copyJob + " " + c.flags)
			rate, total := w.measure(consumer, c.records, c.weigh)
			r := p.wait().wantDone(summary{Published: c.records})
			t.Logf("measured %.0f/s against a limit of %.0f/s; the process ran for %v", rate, c.limit, r.took)
			if math.Abs(rate/c.limit-1) > 0.05 {
				t.Errorf("the rate is off by %.1f%%", 100*(rate/c.limit-1))
			}
			if overall := total / r.took.Seconds(); overall > 1.05*c.limit { // a slope hides a burst at the start
				t.Errorf("the whole run averaged %.0f/s", overall)
			}
		})
	}
}

// measure consumes n records. They arrive a transaction at a time, so the rate is
// that of a least-squares line through their arrival times. The first quarter is
// left out of it: a cold broker delivers the first transactions late and bunched.
func (w *world) measure(consumer *kgo.Client, n int, weigh func(record) float64) (rate, total float64) {
	var points, sumX, sumY, sumXX, sumXY float64
	for start, seen := time.Now(), 0; seen < n; {
		fetches := w.kafka.poll(consumer)
		arrived := time.Since(start).Seconds()
		fetches.EachRecord(func(r *kgo.Record) {
			total += weigh(fromKafka(r))
			if seen++; seen > n/4 {
				points, sumX, sumY, sumXX, sumXY = points+1, sumX+total, sumY+arrived, sumXX+total*total, sumXY+total*arrived
			}
		})
	}
	return (points*sumXX - sumX*sumX) / (points*sumXY - sumX*sumY), total
}
