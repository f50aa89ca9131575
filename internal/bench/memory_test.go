//go:build integration

package bench

import (
	"bytes"
	"iter"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// memory reports the peaks of archiving and replaying as multiples of the default --memory.
func (r *rig) memory(b *testing.B) {
	const budget = 256 << 20
	row := func(name string, partitions int32, records func(*testing.B) iter.Seq[*kgo.Record]) {
		b.Run(name, func(b *testing.B) {
			topic := r.newTopic(b, name, partitions)
			r.fill(b, topic, records(b), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
			b.ReportMetric(0, "ns/op")
			report := func(unit string, c cost) { b.ReportMetric(float64(c.peak)/budget, unit+"-ratio") }
			report("archive", r.run(b, r.store, "archive run --archive %s --topic %s", lake, topic))
			const replay = "replay --topic %s --to %s --register %s"
			report("from-archive", r.run(b, r.store, replay, topic, r.newTopic(b, "copy", partitions), "--archive "+lake))
			report("from-topic", r.run(b, r.store, replay, topic, r.newTopic(b, "copy", partitions), ""))
		})
	}
	spread := func(n int, partitions int32) func(*testing.B) iter.Seq[*kgo.Record] {
		return func(b *testing.B) iter.Seq[*kgo.Record] {
			return func(yield func(*kgo.Record) bool) {
				for record := range r.read(b, rawTopic, n) {
					if record.Partition = int32(record.Offset % int64(partitions)); !yield(record) {
						return
					}
				}
			}
		}
	}
	row("tenth", partitions, spread(*orders/10, partitions))
	row("all", partitions, spread(*orders, partitions))
	row("compressible", partitions, func(*testing.B) iter.Seq[*kgo.Record] {
		return func(yield func(*kgo.Record) bool) {
			value := bytes.Repeat([]byte("x"), 100<<10)
			for i := range *orders / 250 {
				if !yield(&kgo.Record{Partition: int32(i % partitions), Value: value}) {
					return
				}
			}
		}
	})
	row("wide", 1000, spread(*orders, 1000)) // last, since deleting its topics keeps the broker busy
}
