package kafka

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/record"
)

// An inflater decompresses batches into scratch memory, which it reuses, and from there
// into a caller's. It is safe for concurrent use.
type inflater struct {
	library kgo.Decompressor
	scratch sync.Pool // of *[]byte
}

// keptScratch is more than the batches of all but a few producers take.
const keptScratch = 4 << 20

// options have a client make a decompressor for in, which adopt then takes. The library
// has no other way to one with a bound.
func (in *inflater) options(maxBatch int) []kgo.Opt {
	return []kgo.Opt{kgo.MaxDecompressBatchBytes(maxBatch), kgo.WithPools(in)}
}

func (in *inflater) adopt(cl *kgo.Client) {
	in.library = cl.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

func (in *inflater) inflate(to *record.Arena[byte], src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	out, err := in.library.Decompress(src, codec)
	if err != nil || codec == kgo.CodecNone || cap(out) > keptScratch {
		return out, err
	}
	defer in.PutDecompressBytes(out)
	return to.Keep(append(to.Spare(), out...)), nil
}

// GetDecompressBytes implements kgo.PoolDecompressBytes.
func (in *inflater) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	if scratch, ok := in.scratch.Get().(*[]byte); ok {
		return *scratch
	}
	return nil
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (in *inflater) PutDecompressBytes(scratch []byte) { in.scratch.Put(&scratch) }
