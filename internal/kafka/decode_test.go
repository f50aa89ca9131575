package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/internal/record"
)

// A madeLog is a partition with transactions, compaction, every codec and old formats.
type madeLog struct {
	*rand.Rand
	compressors []kgo.Compressor
	batches     [][]byte
	ends        []int64         // of each batch
	open        map[int64]int64 // by producer: where its transaction began
	aborted     []abortedSpan
	end         int64
}

type abortedSpan struct{ producer, first, marker int64 }

func (l *madeLog) bytes() []byte {
	if l.IntN(4) == 0 {
		return nil
	}
	return bytes.Repeat([]byte{byte('a' + l.IntN(3))}, l.IntN(4)*l.IntN(60))
}

func (l *madeLog) add(batch []byte, end int64) {
	l.batches, l.ends, l.end = append(l.batches, batch), append(l.ends, end), end
}

// addBatch gives encoded records a producer and attributes, and lets compaction have taken some after them.
func (l *madeLog) addBatch(encoded []byte, producer int64, attributes int16, taken int32) {
	var b kmsg.RecordBatch
	if err := b.ReadFrom(encoded); err != nil {
		panic(err)
	}
	b.ProducerID, b.PartitionLeaderEpoch = producer, l.Int32N(3)
	b.Attributes |= attributes
	if b.LastOffsetDelta += taken; taken > 0 && l.IntN(4) == 0 {
		b.Records, b.NumRecords, b.Attributes = nil, 0, attributes
	}
	l.add(sealed(b.AppendTo(nil)), b.FirstOffset+int64(b.LastOffsetDelta)+1)
}

func (l *madeLog) addRecords() {
	var records []record.Record
	for offset := l.end; len(records) == 0 || l.IntN(5) > 0; offset += 1 + l.Int64N(2) {
		r := record.Record{Offset: offset, Timestamp: l.Int64N(5000) - 1, Key: l.bytes(), Value: l.bytes()}
		for range l.IntN(4) {
			r.Headers = append(r.Headers, record.Header{Key: string(l.bytes()), Value: l.bytes()})
		}
		records = append(records, r)
	}
	producer, attributes := l.Int64N(4), int16(l.IntN(2)*batchAppendTimed)
	if _, begun := l.open[producer]; begun || l.IntN(2) == 0 {
		if attributes |= batchTransactional; !begun {
			l.open[producer] = l.end
		}
	}
	l.addBatch(encodeBatch(l.compressors[l.IntN(len(l.compressors))], records...), producer, attributes, l.Int32N(2))
}

func (l *madeLog) endTransaction(producer int64) {
	first, begun := l.open[producer]
	if !begun {
		return
	}
	delete(l.open, producer)
	commit := byte(l.IntN(2))
	if commit == 0 {
		l.aborted = append(l.aborted, abortedSpan{producer, first, l.end})
	}
	l.addBatch(encodeBatch(nil, record.Record{Offset: l.end, Key: []byte{0, 0, 0, commit}}), producer, batchTransactional|batchControl, 0)
}

func (l *madeLog) addLegacy() {
	m := (&kmsg.MessageV0{Offset: l.end, Key: l.bytes(), Value: l.bytes()}).AppendTo(nil)
	if l.IntN(2) == 0 {
		m = (&kmsg.MessageV1{Offset: l.end, Magic: 1, Timestamp: l.Int64N(5000), Key: l.bytes(), Value: l.bytes()}).AppendTo(nil)
	}
	binary.BigEndian.PutUint32(m[batchLengthAt:], uint32(len(m)-batchLengthEnd))
	binary.BigEndian.PutUint32(m[batchLengthEnd:], crc32.ChecksumIEEE(m[batchMagicAt:]))
	l.add(m, l.end+1)
}

// fetch answers as a broker would, which may cut the last batch short.
func (l *madeLog) fetch(from int64) *kmsg.FetchResponseTopicPartition {
	part := &kmsg.FetchResponseTopicPartition{Partition: 3}
	for i, batch := range l.batches {
		if l.ends[i] > from {
			part.RecordBatches = append(part.RecordBatches, batch...)
		}
	}
	part.RecordBatches = part.RecordBatches[:len(part.RecordBatches)-l.IntN(2)*l.IntN(len(part.RecordBatches))]
	for _, i := range l.Perm(len(l.aborted)) {
		if a := l.aborted[i]; a.marker >= from {
			part.AbortedTransactions = append(part.AbortedTransactions, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: a.producer, FirstOffset: a.first})
		}
	}
	return part
}

func decodedByTheLibrary(part *kmsg.FetchResponseTopicPartition, offsets record.Range) (records []record.Record, next int64, err error) {
	options := kgo.ProcessFetchPartitionOpts{Offset: offsets.From, Partition: part.Partition, IsolationLevel: kgo.ReadCommitted()}
	fetched, next := kgo.ProcessFetchPartition(options, part, kgo.DefaultDecompressor(), nil)
	for _, theirs := range fetched.Records {
		r := fromLibrary(theirs)
		for _, h := range theirs.Headers {
			r.Headers = append(r.Headers, record.Header(h))
		}
		if r.Offset < offsets.Until {
			records = append(records, r)
		}
	}
	return records, min(next, offsets.Until), fetched.Err
}

func TestDecodingAgreesWithTheClientLibrary(t *testing.T) {
	in, buffer := inflaterWithin(t, leastMaxBatch), new(record.Buffer)
	var compressors []kgo.Compressor
	for _, codec := range codecs {
		compressors = append(compressors, must(kgo.DefaultCompressor(codec)))
	}
	kept, aborted := 0, 0
	for seed := range uint64(300) {
		l := &madeLog{Rand: rand.New(rand.NewPCG(seed, 0)), compressors: compressors, open: map[int64]int64{}}
		for range l.IntN(3) {
			l.addLegacy()
		}
		for range 1 + l.IntN(15) {
			l.addRecords()
			l.endTransaction(l.Int64N(4))
		}
		for producer := range int64(4) {
			l.endTransaction(producer)
		}
		offsets := record.Range{From: l.Int64N(2) * l.Int64N(l.end)}
		offsets.Until = offsets.From + 1 + l.Int64N(2*l.end)
		part := l.fetch(offsets.From)

		buffer.Reset() // so that what earlier seeds left in it could show
		d := decoder{inflater: in, into: buffer, maxBatch: leastMaxBatch, limit: math.MaxInt}
		want, wantNext, wantErr := decodedByTheLibrary(part, offsets)
		if seed%2 == 0 { // a transaction that is listed twice must not pass for two
			part.AbortedTransactions = slices.Repeat(part.AbortedTransactions, 2)
		}
		got, next, err := d.decode(part, offsets)
		if err != nil || wantErr != nil || next != wantNext || !reflect.DeepEqual(append([]record.Record(nil), got...), want) {
			t.Fatalf("seed %d, %v:\n got %v up to %d (%v)\nwant %v up to %d (%v)", seed, offsets, got, next, err, want, wantNext, wantErr)
		}
		kept, aborted = kept+len(got), aborted+len(part.AbortedTransactions)
	}
	if kept < 1000 || aborted < 100 {
		t.Errorf("only %d records and %d aborted transactions were met", kept, aborted)
	}
}

func TestADamagedBatchIsNamedOnceItIsNext(t *testing.T) {
	decode := decoderWithin(t, leastMaxBatch)
	sound := encodeBatch(nil, record.Record{Offset: 6})
	two := func(second int64) []byte {
		return encodeBatch(nil, record.Record{Offset: 7}, record.Record{Offset: second})
	}
	withCount := func(n byte) []byte {
		batch := two(8)
		batch[batchHeaderSize-1] = n
		return sealed(batch)
	}
	flipped := two(8)
	flipped[len(flipped)-2] ^= 1
	for name, batch := range map[string][]byte{"checksum": flipped, "an offset twice": two(7), "too few": withCount(3), "too many": withCount(1)} {
		if records, next, err := decode(record.Range{From: 6, Until: 20}, sound, batch); len(records) != 1 || next != 7 || err != nil {
			t.Errorf("%s: before it come %d records, up to %d: %v", name, len(records), next, err)
		}
		if _, _, err := decode(record.Range{From: 7, Until: 20}, batch); fmt.Sprint(err) != "the batch at offset 7 is damaged" {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
