package kafka

import (
	"context"
	"encoding/binary"
)

const (
	sampleBytes      = 64 << 10
	batchLastDeltaAt = 23
)

// A Sample describes a log from some offset on. Its zero value says nothing.
type Sample struct {
	Timestamp      int64   // the latest in the first batch; not positive if it has none
	BytesPerOffset float64 // as the broker stores them, and as retention.bytes counts them
}

// Sample looks at the headers of a few batches from offset on. It asks once, and
// decompresses nothing.
func (c *Client) Sample(ctx context.Context, t Topic, partition int32, offset int64) (Sample, error) {
	part, err := c.fetch(ctx, readCommitted, t, partition, offset, sampleBytes)
	if err != nil {
		return Sample{}, err
	}
	var s Sample
	var bytes, end int64
	var start int64 = -1
	for rest := part.RecordBatches; len(rest) >= batchHeaderSize && rest[batchMagicAt] == 2; {
		base, size := int64(binary.BigEndian.Uint64(rest)), batchLengthEnd+int64(binary.BigEndian.Uint32(rest[batchLengthAt:]))
		if start < 0 {
			start, s.Timestamp = base, int64(binary.BigEndian.Uint64(rest[batchMaxTimeAt:]))
		}
		bytes, end = bytes+size, base+int64(binary.BigEndian.Uint32(rest[batchLastDeltaAt:]))+1
		rest = rest[min(size, int64(len(rest))):]
	}
	s.BytesPerOffset = float64(bytes) / float64(max(end-start, 1))
	return s, nil
}
