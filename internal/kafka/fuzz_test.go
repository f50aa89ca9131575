package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/record"
)

var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

// encodeBatch writes records as a producer and a broker would.
func encodeBatch(compressor kgo.Compressor, records ...record.Record) []byte {
	first, last := records[0], records[len(records)-1]
	batch := kmsg.RecordBatch{
		Magic: 2, FirstOffset: first.Offset, LastOffsetDelta: int32(last.Offset - first.Offset), FirstTimestamp: first.Timestamp,
		ProducerID: -1, NumRecords: int32(len(records)),
	}
	for _, r := range records {
		wire := kmsg.Record{OffsetDelta: int32(r.Offset - first.Offset), TimestampDelta64: r.Timestamp - first.Timestamp, Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			wire.Headers = append(wire.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
		}
		body := wire.AppendTo(nil)[1:]
		batch.Records, batch.MaxTimestamp = append(binary.AppendVarint(batch.Records, int64(len(body))), body...), max(batch.MaxTimestamp, r.Timestamp)
	}
	if compressor != nil {
		packed, codec := compressor.Compress(new(bytes.Buffer), batch.Records)
		batch.Records, batch.Attributes = packed, int16(codec)
	}
	return sealed(batch.AppendTo(nil))
}

// sealed gives a batch its length and its checksum.
func sealed(batch []byte) []byte {
	const checksumAt, checkedFrom = 17, 21
	if len(batch) >= checkedFrom {
		binary.BigEndian.PutUint32(batch[batchLengthAt:], uint32(len(batch)-batchLengthEnd))
		binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	}
	return batch
}

func inflaterWithin(tb testing.TB, maxBatch int) *inflater {
	in := new(inflater)
	client := must(kgo.NewClient(in.options(maxBatch)...))
	tb.Cleanup(client.Close)
	in.adopt(client)
	return in
}

// decoderWithin decodes responses as a client with that bound on batches would. It reaches no broker.
func decoderWithin(tb testing.TB, maxBatch int) func(record.Range, ...[]byte) ([]record.Record, int64, error) {
	in := inflaterWithin(tb, maxBatch)
	return func(offsets record.Range, batches ...[]byte) ([]record.Record, int64, error) {
		d := decoder{inflater: in, into: new(record.Buffer), maxBatch: maxBatch, limit: math.MaxInt}
		return d.decode(&kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(batches...)}, offsets)
	}
}

// FuzzBatch reads back records with any content and timestamps, from a response that ends in part of a batch.
// It then takes any bytes for a batch, which must be refused or yield only what was asked for, as the client library does.
func FuzzBatch(f *testing.F) {
	decode := decoderWithin(f, 4<<20)
	var compressors []kgo.Compressor
	for i, codec := range codecs {
		compressors = append(compressors, must(kgo.DefaultCompressor(codec)))
		seed := encodeBatch(compressors[i], record.Record{Offset: 10, Key: []byte("k")}, record.Record{Offset: 12, Timestamp: 1 << 60, Headers: []record.Header{{Key: "h"}}})
		f.Add(seed, uint8(i), int64(1796133900000)<<(5*i), uint16(70))
	}
	f.Fuzz(func(t *testing.T, data []byte, codec uint8, ms int64, cut uint16) {
		data = append([]byte{}, data...)
		want := []record.Record{
			{Offset: 9, Timestamp: 1},
			{Offset: 10, Timestamp: ms & math.MaxInt64, Key: data, Headers: []record.Header{{Key: string(data)}, {Value: data}}},
			{Offset: 14, Timestamp: -1, Value: data},
		}
		sound := encodeBatch(compressors[int(codec)%len(compressors)], want...)
		later := encodeBatch(nil, record.Record{Offset: 15, Timestamp: ms})
		got, next, err := decode(record.Range{From: 10, Until: 20}, sound, later[:int(cut)%len(later)])
		if err != nil || next != 15 || !reflect.DeepEqual(got, want[1:]) {
			t.Fatalf("got %v up to %d (%v), want %v", got, next, err, want[1:])
		}

		asked := record.Range{From: 10, Until: 20}
		got, next, err = decode(asked, sealed(data))
		for _, r := range got {
			if err != nil || !asked.Contains(r.Offset) || r.Offset >= next || next > asked.Until {
				t.Fatalf("%x gives %v up to %d: %v", data, got, next, err)
			}
			asked.From = r.Offset + 1
		}
		if len(got) > 0 {
			theirs, _, err := decodedByTheLibrary(&kmsg.FetchResponseTopicPartition{RecordBatches: data}, record.Range{From: 10, Until: 20})
			if err != nil || !slices.EqualFunc(got, theirs, sameButForTime) {
				t.Fatalf("%x gives %v, and the library %v: %v", data, got, theirs, err)
			}
		}
	})
}

// sameButForTime allows for the library, which overflows past 2262 and takes an unused attribute for the lack of a timestamp.
func sameButForTime(ours, theirs record.Record) bool {
	theirs.Timestamp, theirs.TimestampType = ours.Timestamp, ours.TimestampType
	return reflect.DeepEqual(ours, theirs)
}

// play has each byte of a script be a step of one of four producers. It returns the offsets of the records that were not aborted.
func (l *madeLog) play(script []byte) (committed []int64) {
	const producerBits, endsTransaction, outside = 0x03, 0x04, 0x08
	writers := map[int64]int64{} // by offset
	for _, step := range script {
		producer := int64(step & producerBits)
		if step&endsTransaction != 0 {
			l.endTransaction(producer)
			continue
		}
		var attributes int16
		if _, begun := l.open[producer]; begun || step&outside == 0 {
			if attributes = batchTransactional; !begun {
				l.open[producer] = l.end
			}
		}
		writers[l.end], writers[l.end+1] = producer, producer
		l.addBatch(encodeBatch(nil, record.Record{Offset: l.end}, record.Record{Offset: l.end + 1}), producer, attributes, 0)
	}
	for producer := range int64(producerBits + 1) {
		l.endTransaction(producer)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(writers)), func(at int64) bool {
		return slices.ContainsFunc(l.aborted, func(a abortedSpan) bool { return a.producer == writers[at] && a.first <= at && at < a.marker })
	})
}

// FuzzTransactions reads a log of interleaved transactions from any offset, in responses that are cut anywhere,
// and must get just the records that were not aborted.
func FuzzTransactions(f *testing.F) {
	in := inflaterWithin(f, 4<<20)
	f.Add([]byte{0, 1, 0, 4, 2, 0, 5, 4, 8, 1, 6, 0}, uint64(1), uint16(0), uint16(0))
	f.Add([]byte{3, 7, 3, 7, 3, 7, 3, 7, 3}, uint64(2), uint16(9), uint16(100))
	f.Fuzz(func(t *testing.T, script []byte, seed uint64, from, limit uint16) {
		l := &madeLog{Rand: rand.New(rand.NewPCG(seed, 0)), open: map[int64]int64{}}
		committed := l.play(script[:min(len(script), 200)])
		offsets := record.Range{From: int64(from) % (l.end + 1), Until: l.end}
		want := slices.DeleteFunc(committed, func(at int64) bool { return at < offsets.From })
		var got []int64
		for !offsets.Empty() {
			d := decoder{inflater: in, into: new(record.Buffer), maxBatch: 4 << 20, limit: int(limit)}
			records, next, err := d.decode(l.fetch(offsets.From), offsets)
			if err != nil || next < offsets.From {
				t.Fatalf("%v leads to %d: %v", offsets, next, err)
			}
			for _, r := range records {
				got = append(got, r.Offset)
			}
			offsets.From = next
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got offsets %v, want %v; aborted: %v", got, want, l.aborted)
		}
	})
}
