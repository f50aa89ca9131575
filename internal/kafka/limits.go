package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// A batch is decoded whole, and a megabyte on the broker can decompress to gigabytes. By default
// Java's producer buffers 32 MiB in all, and librdkafka's puts at most a million records in a batch.
const (
	leastMaxBatch, mostMaxBatch = 256 << 20, 1 << 30
	// batchBytesPerRecord turns the bound on a batch's bytes into one on its records.
	batchBytesPerRecord = 256
)

// maxBatch returns how many bytes a batch may decompress to.
func (c Config) maxBatch() int { return int(min(max(c.Memory, leastMaxBatch), mostMaxBatch)) }

// decompressorOf is the library's only way to a decompressor with a bound.
func decompressorOf(cl *kgo.Client) kgo.Decompressor {
	return cl.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

// decodeWithin is decode for batches up to the size that meter's decompressor is bound to.
// A larger one ends the records, and is an error only when it is the next to be read.
func decodeWithin(maxBatch int, part *kmsg.FetchResponseTopicPartition, offsets record.Range, meter *metered) ([]record.Record, int64, error) {
	var crowded error
	for at, batch := range currentBatches(part.RecordBatches) {
		if n := int64(binary.BigEndian.Uint32(batch[batchCountAt:])); n > int64(maxBatch/batchBytesPerRecord) {
			crowded = fmt.Errorf("the batch at offset %d has %s records, and the limit is %s", firstOffset(batch), units.Count(n), units.Count(int64(maxBatch/batchBytesPerRecord)))
			part.RecordBatches = part.RecordBatches[:at]
			break
		}
	}
	records, next, err := decode(part, offsets, meter)
	if large, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); ok {
		err = fmt.Errorf("the batch at offset %d decompresses to more than %s", large.Offset, units.Bytes(int64(maxBatch)))
	} else if err == nil && next <= offsets.From && crowded != nil {
		err = crowded
	} else {
		return records, next, err
	}
	return nil, 0, fault.WithHint(err, "a --memory of up to 1GiB raises the limit in proportion; have the producer send smaller batches")
}
