//go:build integration

package bench

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// archive compares with a consumer that compresses the same bytes, and keeps nothing.
// Start-up is the time of a second run, which finds nothing new.
func (r *rig) archive(b *testing.B) {
	var url string
	compare(b, func() cost {
		const command = "archive run --archive %s --topic %s"
		url = "s3://" + testenv.Bucket + "/" + r.name("lake")
		c := r.run(b, r.store, command, url, r.topic)
		c.time -= r.run(b, r.store, command, url, r.topic).time
		r.run(b, r.store, "archive verify --archive %s", url)
		return c
	}, func() cost { return r.compressBare(b, func(int32, []byte) {}) })

	// In a run of its own, so that the baseline does not pay for the check.
	var ours, theirs digest
	r.compressBare(b, theirs.addRow)
	r.readArchive(b, url, ours.addRow)
	if ours != theirs {
		b.Fatal("the archive does not hold the records that the baseline compresses")
	}
}

func (d *digest) addRow(partition int32, row []byte) {
	d[partition] = crc32.Update(d[partition], crc32.IEEETable, row)
}

func appendRow[H kgo.RecordHeader | record.Header](row []byte, timestamp int64, key, value []byte, headers []H) []byte {
	row = append(append(binary.AppendVarint(row, timestamp), key...), value...)
	for _, header := range headers {
		h := record.Header(header)
		row = append(append(row, h.Key...), h.Value...)
	}
	return row
}

// compressBare is the baseline. It shows took each row that it compresses.
func (r *rig) compressBare(b *testing.B, took func(partition int32, row []byte)) cost {
	compressor, err := zstd.NewWriter(io.Discard, zstd.WithEncoderLevel(zstd.SpeedFastest))
	check(b, err)
	runtime.GC()
	var (
		began time.Time
		row   []byte
	)
	for order := range r.read(b, r.topic, r.total) {
		if began.IsZero() {
			began = time.Now()
		}
		row = appendRow(row[:0], order.Timestamp.UnixMilli(), order.Key, order.Value, order.Headers)
		took(order.Partition, row)
		if _, err := compressor.Write(row); err != nil {
			b.Fatal(err)
		}
	}
	check(b, compressor.Close())
	return cost{time: time.Since(began)}
}

// readArchive shows took each archived order, as the baseline's row.
func (r *rig) readArchive(b *testing.B, url string, took func(partition int32, row []byte)) {
	for _, variable := range r.store.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		b.Setenv(name, value)
	}
	stored, err := archive.Open(b.Context(), url)
	check(b, err)
	table, err := stored.Table(b.Context(), r.topic)
	check(b, err)
	var row []byte
	for p := range int32(partitions) {
		for rest := table.Offsets(p); !rest.Empty(); {
			batch, err := table.Read(b.Context(), p, rest, record.All())
			check(b, err)
			for _, order := range batch.Records {
				row = appendRow(row[:0], order.Timestamp, order.Key, order.Value, order.Headers)
				took(p, row)
			}
			rest.From = batch.Next
		}
	}
}
