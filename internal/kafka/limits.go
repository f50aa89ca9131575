package kafka

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// A batch is decoded whole, and a megabyte on the broker can decompress to gigabytes. By default
// Java's producer buffers 32 MiB in all, and librdkafka's puts at most a million records in a batch.
const (
	leastMaxBatch, mostMaxBatch = 256 << 20, 1 << 30
	// These turn the bound on a batch's bytes into ones on its records and its headers.
	batchBytesPerRecord, batchBytesPerHeader = 256, 32
)

// maxBatch returns how many bytes a batch may decompress to.
func (c Config) maxBatch() int { return int(min(max(c.Memory, leastMaxBatch), mostMaxBatch)) }

// crowded refuses a batch of n things, which each count for that many bytes.
func (d *decoder) crowded(n int, things string, bytesEach int) error {
	if most := d.maxBatch / bytesEach; n > most {
		return outsize("has %s %s, and the limit is %s", units.Count(int64(n)), things, units.Count(int64(most)))
	}
	return nil
}

// unreadable explains the library's failure to decompress or decode a batch.
func (d *decoder) unreadable(err error) error {
	if _, large := errors.AsType[*kgo.ErrDecompressTooLarge](err); large || errors.Is(err, kgo.ErrMaxDecompress) {
		return outsize("decompresses to more than %s", units.Bytes(int64(d.maxBatch)))
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

func outsize(format string, args ...any) error {
	return fault.WithHint(fmt.Errorf(format, args...), "a --memory of up to 1GiB raises the limit in proportion; have the producer send smaller batches")
}
