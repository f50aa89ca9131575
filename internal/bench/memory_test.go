//go:build integration

package bench

import (
	"bytes"
	"encoding/json"
	"iter"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// memory reports the peaks of archiving and replaying as multiples of the default --memory.
func (r *rig) memory(b *testing.B) {
	b.Run("tenth", func(b *testing.B) { r.peaksOfOrders(b, *orders/10, partitions) })
	b.Run("all", func(b *testing.B) { r.peaksOfOrders(b, *orders, partitions) })
	b.Run("compressible", func(b *testing.B) {
		topic, n := r.newTopic(b, "compressible", partitions), *orders/250
		r.fill(b, topic, func(yield func(*kgo.Record) bool) {
			value := bytes.Repeat([]byte("x"), 100<<10)
			for i := range n {
				if !yield(&kgo.Record{Partition: int32(i % partitions), Value: value}) {
					return
				}
			}
		}, kgo.ProducerBatchCompression(kgo.ZstdCompression()))
		r.peaks(b, topic, n, partitions, "--topic "+topic)
	})
	b.Run("wide", func(b *testing.B) { r.peaksOfOrders(b, *orders, 1000) }) // last, since deleting its topics keeps the broker busy
}

// peaksOfOrders spreads n orders over that many partitions, and replays them by their plan.
func (r *rig) peaksOfOrders(b *testing.B, n int, partitions int32) {
	spread := *r
	spread.topic = r.newTopic(b, "spread", partitions)
	r.fill(b, spread.topic, intoPartitions(r.read(b, r.topic, n), partitions), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	r.peaks(b, spread.topic, n, partitions, spread.plan(b, "archive: ${ARCHIVE}", ""))
}

func intoPartitions(records iter.Seq[*kgo.Record], partitions int32) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		for record := range records {
			if record.Partition = int32(record.Offset % int64(partitions)); !yield(record) {
				return
			}
		}
	}
}

// peaks archives a topic of n records, and replays it from both places. what is a plan, or flags.
func (r *rig) peaks(b *testing.B, topic string, n int, partitions int32, what string) {
	const budget = 256 << 20
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(r.run(b, r.store, "archive run --archive %s --topic %s", lake, topic).peak)/budget, "archive-ratio")
	for unit, flags := range map[string]string{"from-archive-ratio": "--archive " + lake, "from-topic-ratio": ""} {
		target := r.newTopic(b, "copy", partitions)
		c := r.run(b, r.store, "replay %s --name %s --to %[2]s --register --json %s", what, target, flags)
		var summary struct{ Published, Rejected int }
		check(b, json.Unmarshal([]byte(c.stdout), &summary))
		if summary.Published+summary.Rejected != n || summary.Rejected > n/100 {
			b.Fatalf("of %d records: %+v", n, summary)
		}
		b.ReportMetric(float64(c.peak)/budget, unit)
	}
}
