package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/record"
)

// The fewest bytes that a record and a header can take.
const leastRecord, leastHeader = 7, 2

// appendRecords appends a batch's records: all, or those within the offsets.
func (d *decoder) appendRecords(b *kmsg.RecordBatch, all bool) error {
	if err := d.crowded(int(b.NumRecords), "records", batchBytesPerRecord); err != nil || b.NumRecords == 0 {
		return err
	}
	body, err := d.Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&batchCodecBits))
	if err != nil {
		return d.unreadable(err)
	}
	if int(b.NumRecords) > len(body)/leastRecord {
		return errDamaged
	}
	d.records, d.inBatch = slices.Grow(d.records, int(b.NumRecords)), 0
	in, lastDelta := kbin.Reader{Src: body}, int32(-1)
	for left := int(b.NumRecords); left > 0; left-- {
		fields := kbin.Reader{Src: in.VarintBytes()}
		fields.Int8() // attributes, of which there are none
		timeDelta, delta := fields.Varlong(), fields.Varint()

		r := &d.records[:len(d.records)+1][len(d.records)]
		r.Offset, r.Partition, r.LeaderEpoch = b.FirstOffset+int64(delta), d.partition, b.PartitionLeaderEpoch
		if r.Timestamp, r.TimestampType = b.FirstTimestamp+timeDelta, record.CreateTime; b.Attributes&batchAppendTimed != 0 {
			r.Timestamp, r.TimestampType = b.MaxTimestamp, record.LogAppendTime
		}
		r.Key = fields.VarintBytes()
		r.Value = fields.VarintBytes()
		if r.Headers, err = d.readHeaders(&fields, left); err != nil {
			return err
		}
		if !fields.Ok() || delta <= lastDelta || delta > b.LastOffsetDelta {
			return errDamaged
		}
		if lastDelta = delta; all || d.offsets.Contains(r.Offset) {
			d.records = d.records[:len(d.records)+1]
		}
	}
	if len(in.Src) > 0 {
		return errDamaged
	}
	return nil
}

// readHeaders makes room at once for the headers of the records that are left.
func (d *decoder) readHeaders(fields *kbin.Reader, left int) ([]record.Header, error) {
	const mostAtOnce = 1 << 14
	n := int(fields.Varint())
	switch {
	case n == 0:
		return nil, nil
	case n < 0 || n > len(fields.Src)/leastHeader:
		return nil, errDamaged
	case n > len(d.headers):
		if err := d.crowded(d.inBatch+n, "headers or more", batchBytesPerHeader); err != nil {
			return nil, err
		}
		d.headers = d.into.Headers.Take(max(n, min(n*left, mostAtOnce)))
	}
	d.inBatch += n
	headers := d.headers[:n:n]
	d.headers, d.keys = d.headers[n:], slices.Grow(d.keys[:0], n)[:n]
	for i := range headers {
		if key := fields.VarintBytes(); d.keys[i] != string(key) {
			d.keys[i] = string(key)
		}
		headers[i] = record.Header{Key: d.keys[i], Value: fields.VarintBytes()}
	}
	return headers, nil
}
