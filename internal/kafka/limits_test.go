package kafka

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/internal/alloctest"
	"github.com/reprise-stream/reprise/internal/record"
)

func TestAnOutsizeBatchIsNamedOnceItIsNext(t *testing.T) {
	const maxBatch = 1 << 20
	decode := decoderWithin(t, maxBatch)
	crowd := make([]record.Record, maxBatch/batchBytesPerRecord+1)
	for i := range crowd {
		crowd[i].Offset = int64(1 + i)
	}
	outsize := map[string]string{string(encodeBatch(nil, crowd...)): "the batch at offset 1 has 4,097 records, and the limit is 4,096"}
	for _, codec := range codecs[1:] {
		bomb := encodeBatch(must(kgo.DefaultCompressor(codec)), record.Record{Offset: 1, Value: make([]byte, 24*maxBatch)})
		outsize[string(bomb)] = "the batch at offset 1 decompresses to more than 1.0 MiB"
	}
	fitting := encodeBatch(must(kgo.DefaultCompressor(kgo.ZstdCompression())), record.Record{Value: make([]byte, maxBatch-100)})
	for batch, want := range outsize {
		if records, next, err := decode(record.Range{Until: 9000}, fitting, []byte(batch)); len(records) != 1 || next != 1 || err != nil {
			t.Errorf("%s: before it come %d records, up to %d: %v", want, len(records), next, err)
		}
		alloctest.Within(t, 20*maxBatch, func() {
			if _, _, err := decode(record.Range{From: 1, Until: 9000}, []byte(batch)); fmt.Sprint(err) != want {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestTheBoundOnBatchesFollowsMemory(t *testing.T) {
	cluster, _, _ := start(t)
	for memory, want := range map[int64]int{0: 256 << 20, 1 << 20: 256 << 20, 600 << 20: 600 << 20, 1 << 40: 1 << 30} {
		client := must(Connect(t.Context(), Config{Brokers: cluster.ListenAddrs(), Memory: memory}))
		if got := client.kgo.OptValue(kgo.MaxDecompressBatchBytes); got != want {
			t.Errorf("with %d bytes of memory it is %v, want %d", memory, got, want)
		}
		client.Close()
	}
}
