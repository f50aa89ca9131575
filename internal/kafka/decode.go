package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/record"
)

// MaxTimestamp is the latest time, in April 2262, that the client library can
// carry. Later ones are read exactly, but cannot be written.
const MaxTimestamp = math.MaxInt64 / int64(time.Millisecond)

// The layout of a batch. All versions agree up to the magic byte.
const (
	batchLengthAt    = 8
	batchLengthEnd   = 12
	batchMagicAt     = 16
	batchCheckedFrom = 21
	batchMaxTimeAt   = 35
	batchHeaderSize  = 61

	batchCodecBits     = 0x07
	batchAppendTimed   = 0x08
	batchTransactional = 0x10
	batchControl       = 0x20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A decoder turns one fetch response into the committed records within some offsets.
//
// The client library would take three times as long, and loses the timestamps of producers
// that send nanoseconds. It still reads the formats from before Kafka 0.11, and tests
// hold the decoder to what it gives.
type decoder struct {
	inflater *inflater // bound to maxBatch
	into     *record.Buffer
	maxBatch int
	limit    int // of decompressed bytes, past which it takes no other batch

	partition int32
	offsets   record.Range      // From moves on
	aborted   map[int64][]int64 // by producer: where each aborted transaction begins, until its marker
	records   []record.Record
	headers   []record.Header // room for those of the next records
	inBatch   int             // how many headers the batch in hand has had
	keys      []string        // of the last record's headers, which the next will likely repeat
	in, out   int             // bytes, before and after decompression
}

// decode returns the records and where to go on. A batch that cannot be read ends them,
// and is an error only when it is the next.
func (d *decoder) decode(part *kmsg.FetchResponseTopicPartition, offsets record.Range) ([]record.Record, int64, error) {
	d.partition, d.offsets, d.aborted = part.Partition, offsets, abortedIn(part)
	d.records = d.into.Records.Spare()
	for rest := part.RecordBatches; len(rest) > batchMagicAt && !d.offsets.Empty() && (d.out == 0 || d.out < d.limit); {
		size := batchLengthEnd + int64(binary.BigEndian.Uint32(rest[batchLengthAt:]))
		if size > int64(len(rest)) { // the response was full
			break
		}
		sound := len(d.records)
		if err := d.batch(rest[:size]); err != nil && d.offsets.From == offsets.From {
			return nil, 0, fmt.Errorf("the batch at offset %d %w", int64(binary.BigEndian.Uint64(rest)), err)
		} else if err != nil {
			d.records = d.records[:sound]
			break
		}
		rest = rest[size:]
	}
	return d.into.Records.Keep(d.records), min(d.offsets.From, offsets.Until), nil
}

func abortedIn(part *kmsg.FetchResponseTopicPartition) map[int64][]int64 {
	aborted := map[int64][]int64{}
	for _, t := range part.AbortedTransactions {
		aborted[t.ProducerID] = append(aborted[t.ProducerID], t.FirstOffset)
	}
	for producer, starts := range aborted {
		slices.Sort(starts)
		aborted[producer] = slices.Compact(starts)
	}
	return aborted
}

// ratio is how many times over the batches have decompressed.
func (d *decoder) ratio() float64 { return float64(d.out) / float64(max(d.in, 1)) }

// Decompress implements kgo.Decompressor, and counts.
func (d *decoder) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	out, err := d.inflater.inflate(&d.into.Bytes, src, codec)
	d.in, d.out = d.in+len(src), d.out+len(out)
	return out, err
}

var errDamaged = errors.New("is damaged")

// batch takes one whole batch. Its error goes on from "the batch".
func (d *decoder) batch(encoded []byte) error {
	if len(encoded) > batchMagicAt && encoded[batchMagicAt] < 2 {
		return d.legacy(encoded)
	}
	var b kmsg.RecordBatch
	if b.ReadFrom(encoded) != nil || b.Magic != 2 || b.NumRecords < 0 || uint32(b.CRC) != crc32.Checksum(encoded[batchCheckedFrom:], castagnoli) {
		return errDamaged
	}
	// Compaction keeps a batch's last offset even where it takes the record.
	next := b.FirstOffset + int64(b.LastOffsetDelta) + 1
	if next <= d.offsets.From {
		return nil
	}
	starts := d.aborted[b.ProducerID]
	aborted := b.Attributes&batchTransactional != 0 && len(starts) > 0 && starts[0] <= b.FirstOffset
	control := b.Attributes&batchControl != 0
	if control == aborted { // records to keep, or a marker that may end an aborted transaction
		sound := len(d.records)
		if err := d.appendRecords(&b, control); err != nil {
			return err
		}
		if control && len(d.records) > sound && isAbortMarker(d.records[sound].Key) {
			d.aborted[b.ProducerID] = starts[1:]
		}
		if control {
			d.records = d.records[:sound]
		}
	}
	d.offsets.From = next
	return nil
}

func isAbortMarker(key []byte) bool { return len(key) >= 4 && binary.BigEndian.Uint16(key[2:]) == 0 }

// legacy leaves a message of version 0 or 1, which has no transactions, to the library.
func (d *decoder) legacy(encoded []byte) error {
	options := kgo.ProcessFetchPartitionOpts{Offset: d.offsets.From, Partition: d.partition}
	fetched, next := kgo.ProcessFetchPartition(options, &kmsg.FetchResponseTopicPartition{Partition: d.partition, RecordBatches: encoded}, d, nil)
	if fetched.Err != nil {
		return d.unreadable(fetched.Err)
	}
	for _, r := range fetched.Records {
		if r.Offset < d.offsets.Until {
			d.records = append(d.records, fromLibrary(r))
		}
	}
	d.offsets.From = max(next, d.offsets.From)
	return nil
}

// fromLibrary leaves out the headers, which old messages do not have.
func fromLibrary(r *kgo.Record) record.Record {
	out := record.Record{
		Key: r.Key, Value: r.Value, Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(),
		Partition: r.Partition, LeaderEpoch: r.LeaderEpoch, TimestampType: record.TimestampType(r.Attrs.TimestampType()),
	}
	if out.TimestampType == record.NoTimestamp {
		out.Timestamp = -1
	}
	return out
}
