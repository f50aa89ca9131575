package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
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

// decode turns a fetch response into the committed records within offsets.
func decode(part *kmsg.FetchResponseTopicPartition, offsets record.Range, meter *metered) ([]record.Record, int64, error) {
	fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Offset:         offsets.From,
		IsolationLevel: kgo.ReadCommitted(),
		Partition:      part.Partition,
	}, part, meter, nil)
	if fetched.Err != nil && !errors.Is(fetched.Err, errFull) {
		return nil, 0, fetched.Err
	}
	records := make([]record.Record, 0, len(fetched.Records))
	for _, r := range fetched.Records {
		if r.Offset < offsets.Until {
			records = append(records, convert(r))
		}
	}
	if err := restoreFarTimestamps(records, part.RecordBatches, meter.Decompressor); err != nil {
		return nil, 0, err
	}
	return records, min(next, offsets.Until), nil
}

func convert(r *kgo.Record) record.Record {
	out := record.Record{
		Key:           r.Key,
		Value:         r.Value,
		Offset:        r.Offset,
		Timestamp:     r.Timestamp.UnixMilli(),
		Partition:     r.Partition,
		LeaderEpoch:   r.LeaderEpoch,
		TimestampType: record.TimestampType(r.Attrs.TimestampType()),
	}
	if out.TimestampType == record.NoTimestamp {
		out.Timestamp = -1
	}
	if len(r.Headers) > 0 {
		out.Headers = make([]record.Header, len(r.Headers))
		for i, h := range r.Headers {
			out.Headers[i] = record.Header(h)
		}
	}
	return out
}

var errFull = errors.New("enough was decompressed")

// metered stops decoding at the first batch past a number of decompressed bytes.
type metered struct {
	kgo.Decompressor
	limit   int
	in, out int
}

func (m *metered) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if m.out > 0 && m.out >= m.limit {
		return nil, errFull
	}
	out, err := m.Decompressor.Decompress(src, codec)
	m.in, m.out = m.in+len(src), m.out+len(out)
	return out, err
}

func (m *metered) ratio() float64 { return float64(m.out) / float64(max(m.in, 1)) }

// The fields of a version 2 record batch that are looked at here.
const (
	batchLengthAt    = 8
	batchLengthEnd   = 12
	batchMagicAt     = 16
	batchMaxTimeAt   = 35
	batchCountAt     = 57
	batchHeaderSize  = 61
	batchCodecBits   = 0x07
	batchAppendTimed = 0x08
)

// restoreFarTimestamps mends the timestamps that overflowed on their way through
// time.Time. They come from producers that send microseconds or nanoseconds.
func restoreFarTimestamps(records []record.Record, batches []byte, inflate kgo.Decompressor) error {
	for _, batch := range currentBatches(batches) {
		if len(records) == 0 || firstOffset(batch) > records[len(records)-1].Offset {
			break // it may not have been decoded, nor even checked
		}
		if int64(binary.BigEndian.Uint64(batch[batchMaxTimeAt:])) > MaxTimestamp {
			if err := restoreBatch(records, batch, inflate); err != nil {
				return err
			}
		}
	}
	return nil
}

// currentBatches yields the whole batches of version 2, each with the position of its first byte.
func currentBatches(all []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; len(all)-at >= batchHeaderSize; {
			rest := all[at:]
			size := batchLengthEnd + int(binary.BigEndian.Uint32(rest[batchLengthAt:]))
			if size > len(rest) || rest[batchMagicAt] == 2 && size >= batchHeaderSize && !yield(at, rest[:size]) {
				return
			}
			at += size
		}
	}
}

func firstOffset(batch []byte) int64 { return int64(binary.BigEndian.Uint64(batch)) }

func restoreBatch(records []record.Record, encoded []byte, inflate kgo.Decompressor) error {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(encoded); err != nil {
		return err
	}
	rest, err := inflate.Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes&batchCodecBits))
	if err != nil {
		return err
	}
	for range batch.NumRecords {
		var r kmsg.Record
		if err := r.ReadFrom(rest); err != nil {
			return err
		}
		_, prefix := binary.Varint(rest)
		rest = rest[min(prefix+int(r.Length), len(rest)):]

		i, kept := slices.BinarySearchFunc(records, batch.FirstOffset+int64(r.OffsetDelta), func(r record.Record, offset int64) int {
			return cmp.Compare(r.Offset, offset)
		})
		switch {
		case !kept:
		case batch.Attributes&batchAppendTimed != 0:
			records[i].Timestamp = batch.MaxTimestamp
		default:
			records[i].Timestamp = batch.FirstTimestamp + r.TimestampDelta64
		}
	}
	return nil
}
