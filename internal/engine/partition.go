package engine

import (
	"hash/crc32"
	"hash/fnv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/engine/plan"
)

// A partitioner chooses a record's partition of the target, from its key and the
// partition that it came from. It belongs to one goroutine.
type partitioner func(key []byte, from int32) int32

// newPartitioner agrees with the client that the name stands for wherever that
// client hashes. Where it would choose at random, the source's partition decides,
// which keeps the order and gives the same answer in every run.
func newPartitioner(name string, partitions int32) partitioner {
	partitions = max(partitions, 1)
	same := func(_ []byte, from int32) int32 { return from % partitions }
	switch name {
	case plan.Murmur2:
		return hashing(nil, partitions, same)
	case plan.FNV1a:
		sum := fnv.New32a()
		return hashing(kgo.SaramaCompatHasher(func(key []byte) uint32 {
			sum.Reset()
			sum.Write(key)
			return sum.Sum32()
		}), partitions, same)
	case plan.CRC32:
		return func(key []byte, from int32) int32 {
			if len(key) == 0 { // librdkafka does not hash an empty key either
				return same(key, from)
			}
			return int32(crc32.ChecksumIEEE(key) % uint32(partitions))
		}
	default:
		return same
	}
}

// hashing uses Java's murmur2 if hasher is nil.
func hashing(hasher kgo.PartitionerHasher, partitions int32, keyless partitioner) partitioner {
	byKey, probe := kgo.StickyKeyPartitioner(hasher).ForTopic(""), new(kgo.Record)
	return func(key []byte, from int32) int32 {
		if key == nil {
			return keyless(key, from)
		}
		probe.Key = key
		return int32(byKey.Partition(probe, int(partitions)))
	}
}
