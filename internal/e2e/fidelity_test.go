package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

// copyJob replays the source as it is, under the world's job name.
const copyJob = "replay --topic $SOURCE --to $TARGET --name $JOB --json"

// A route is a way for records to reach a replay. It calls the two halves of a
// test's input in turn, and returns the flags that the replay needs.
type route func(w *world, first, second func()) (flags string)

var routes = map[string]route{
	"live": func(_ *world, first, second func()) string {
		first()
		second()
		return ""
	},
	"archive": func(w *world, first, second func()) string {
		first()
		w.archiveSource()
		second()
		w.archiveSource()
		w.forgetSource()
		return " --archive $ARCHIVE"
	},
	"both": func(w *world, first, second func()) string {
		first()
		w.archiveSource()
		second()
		return " --archive $ARCHIVE"
	},
}

func onEveryRoute(t *testing.T, test func(t *testing.T, w *world, via route)) {
	t.Parallel()
	for name, via := range routes {
		t.Run(name, func(t *testing.T) { test(t, newWorld(t), via) })
	}
}

// feed sends records by a route. It returns them with their offsets, and the flags.
func (w *world) feed(via route, records []record) (sent []record, flags string) {
	half := len(records) / 2
	flags = via(w,
		func() { sent = w.kafka.produce(w.source, records[:half]...) },
		func() { sent = append(sent, w.kafka.produce(w.source, records[half:]...)...) })
	return sent, flags
}

// awkward returns every mix of null, empty and filled keys, values and headers,
// with timestamps that jump about.
func awkward() []record {
	contents := [][]byte{nil, {}, []byte("x"), {0}, {0xff, 0xfe, 0x00}}
	headers := [][]header{
		nil,
		{{Key: "a", Value: nil}, {Key: "b", Value: []byte{}}},
		{textHeader("t", "1"), textHeader("u", "2"), textHeader("t", "3"), textHeader("t", "3")},
		{textHeader("", "no name"), {Key: "größe", Value: []byte{0xff, 0}}},
	}
	times := []int64{epoch, 1, epoch - 1, 0, epoch + 999, 86_399_999, epoch}
	var records []record
	for range 2 { // once for each half of a route
		for _, key := range contents {
			for _, value := range contents {
				for _, h := range headers {
					i := len(records)
					records = append(records, record{Partition: int32(i % 3), Time: times[i%len(times)], Key: key, Value: value, Headers: h})
				}
			}
		}
	}
	return records
}

func TestAwkwardRecordsSurviveExactly(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, w *world, via route) {
		w.createTopics(3)
		sent, flags := w.feed(via, awkward())
		w.run(copyJob + flags + " --no-provenance").wantDone(summary{Published: len(sent)})
		wantRecords(t, w.kafka.read(w.target), sent)
	})
}

func TestRecordWithoutTimestampKeepsNone(t *testing.T) {
	onEveryRoute(t, func(_ *testing.T, w *world, via route) {
		w.createTopics(1)
		records := numbered(0, 4, 1)
		records[1].Time, records[3].Time = -1, -1
		sent, flags := w.feed(via, records)
		w.run(copyJob + flags).wantDone(summary{Published: 4})
		w.wantTarget(sent)
	})
}

func TestEveryCompressionIsRead(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	var sent []record
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		sent = append(sent, w.kafka.send(w.kafka.client(kgo.ProducerBatchCompression(codec)), w.source, numbered(i*100, i*100+100, 1))...)
	}
	w.run(copyJob).wantDone(summary{Published: 400})
	w.wantTarget(sent)
}

func TestManyPagesOfDistinctValuesUnderLittleMemory(t *testing.T) {
	w := newWorld(t)
	w.createTopics(3)
	records, random := numbered(0, 50_000, 3), rand.NewChaCha8([32]byte{})
	for i := range records {
		records[i].Value = make([]byte, 1000)
		_, _ = random.Read(records[i].Value) // never fails
		records[i].Value[0] = 'v'
	}
	sent := w.kafka.produce(w.source, records...)
	w.run("archive run --archive $ARCHIVE --topic $SOURCE --memory 32MiB").wantExit(0)
	w.forgetSource()
	// At this rate the reader is always ahead, so records wait while later pages are decoded.
	w.run(copyJob + " --archive $ARCHIVE --memory 32MiB --rate 25000/s").wantDone(summary{Published: len(sent)})
	w.wantTarget(sent)
}

func TestProvenanceDoesNotPileUp(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	records := numbered(0, 3, 1)
	records[1].Headers = []header{textHeader("trace", "abc")}
	w.kafka.produce(w.source, records...)
	w.run(copyJob).wantExit(0)

	for i, r := range w.kafka.read(w.target) {
		records[i].Offset = r.Offset
	}
	w.source, w.target, w.job = w.target, w.prefix+".second", w.job+"-again"
	w.archiveSource()
	w.run(copyJob + " --archive $ARCHIVE --create").wantExit(0)
	w.wantTarget(records)
}

func TestTimestampsNowKeepsTheOriginalInAHeader(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	sent := w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.run(copyJob + " --timestamps now").wantDone(summary{Published: 5})
	w.wantRestamped(sent)
}

func (w *world) wantRestamped(want []record) {
	w.t.Helper()
	compare(w.t, w.kafka.read(w.target), want, func(got, want record) bool {
		fresh := time.Since(time.UnixMilli(got.Time)).Abs() < time.Hour
		got.Time = want.Time
		return fresh && got.header("reprise.timestamp") == fmt.Sprint(want.Time) && got.withoutProvenance().same(want)
	})
}

func TestBrokerTimestampsOfTheSourceAreKept(t *testing.T) {
	w := newWorld(t)
	w.kafka.create(w.source, 1, "message.timestamp.type=LogAppendTime")
	w.kafka.create(w.target, 1)
	w.kafka.produce(w.source, numbered(0, 5, 1)...)
	w.archiveSource()
	w.forgetSource()
	w.run(copyJob + " --archive $ARCHIVE").wantDone(summary{Published: 5})
	w.wantTarget(w.kafka.read(w.source))
}

func TestLeadingZeroIsNotFraming(t *testing.T) {
	t.Parallel()
	for _, registered := range []bool{false, true} {
		t.Run(fmt.Sprintf("id registered %v", registered), func(t *testing.T) {
			w := newWorld(t)
			w.createTopics(1)
			if registered {
				w.registry.SeedSchema("unrelated-value", 1, 7, sr.Schema{Schema: paymentV1})
			}
			raw := frame(7, 0, 0, 0x2a)
			sent := w.kafka.produce(w.source, record{Time: epoch, Key: raw, Value: raw})
			w.archiveSource()
			w.run(copyJob + " --archive $ARCHIVE").wantDone(summary{Published: 1})
			w.wantTarget(sent)
		})
	}
}

func TestTombstonePassesUpcastAndRules(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	p := w.payments()
	records := p.records(2, 1)
	records = slices.Insert(records, 1, record{Time: epoch, Key: records[0].Key})
	sent := w.kafka.produce(w.source, records...)
	w.run("replay plan.yaml --json").wantDone(summary{Published: 3})
	w.wantTarget(p.upcast(sent))
}
