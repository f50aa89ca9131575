package e2e

import (
	"hash/crc32"
	"hash/fnv"
	"testing"
)

func TestPartitionersAgreeWithOtherClients(t *testing.T) {
	t.Parallel()
	const partitions = 7
	// From Apache Kafka's UtilsTest.
	murmur2 := map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107}
	for name, place := range map[string]func(key []byte) int32{
		"murmur2": func(key []byte) int32 { return murmur2[string(key)] & 0x7fffffff % partitions }, // Java
		"crc32":   func(key []byte) int32 { return int32(crc32.ChecksumIEEE(key) % partitions) },    // librdkafka
		"fnv1a": func(key []byte) int32 { // sarama
			hash := fnv.New32a()
			hash.Write(key)
			signed := int32(hash.Sum32()) % partitions
			return max(signed, -signed)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.kafka.create(w.source, 1)
			w.kafka.create(w.target, partitions)
			records, keys := numbered(0, 60, 1), []string{"21", "foobar", "abc"}
			for i := range records {
				if name == "murmur2" || i%2 == 0 {
					records[i].Key = []byte(keys[i%len(keys)])
				}
			}
			sent := w.kafka.produce(w.source, records...)

			w.run(copyJob + " --no-provenance --partitioner " + name).wantDone(summary{Published: len(sent)})
			for i := range sent {
				sent[i].Partition = place(sent[i].Key)
			}
			wantRecords(t, w.kafka.read(w.target), sent)
		})
	}
}
