package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A record is a Kafka record as the tests write and expect it. Nil is null.
type record struct {
	Partition int32
	Offset    int64
	Time      int64 // epoch milliseconds
	Key       []byte
	Value     []byte
	Headers   []header
}

type header = kgo.RecordHeader

func textHeader(key, value string) header { return header{Key: key, Value: []byte(value)} }

// epoch is when the tests' records begin: a day ago, and so within any default retention.
var epoch = time.Now().Add(-24 * time.Hour).Truncate(time.Second).UnixMilli()

// numbered returns the plain records from..until-1, a second apart, dealt out to partitions.
func numbered(from, until int, partitions int32) []record {
	var records []record
	for i := from; i < until; i++ {
		records = append(records, record{
			Partition: int32(i) % partitions,
			Time:      epoch + int64(i)*1000,
			Key:       fmt.Appendf(nil, "key-%d", i),
			Value:     fmt.Appendf(nil, "value-%d", i),
		})
	}
	return records
}

func keep(records []record, wanted func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !wanted(r) })
}

func (r record) toKafka(topic string) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: r.Partition, Timestamp: time.UnixMilli(r.Time), Key: r.Key, Value: r.Value, Headers: r.Headers}
}

func fromKafka(r *kgo.Record) record {
	return record{Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value, Headers: r.Headers}
}

func (r record) size() int {
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value)
	}
	return n
}

// header returns the values under key, joined by commas so that a repeat shows.
func (r record) header(key string) string {
	var values []string
	for _, h := range r.Headers {
		if h.Key == key {
			values = append(values, string(h.Value))
		}
	}
	return strings.Join(values, ",")
}

// withoutProvenance drops the headers that reprise wrote.
func (r record) withoutProvenance() record {
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h header) bool { return strings.HasPrefix(h.Key, "reprise.") })
	return r
}

// same compares everything but the offset.
func (r record) same(o record) bool {
	return r.Partition == o.Partition && r.Time == o.Time && sameBytes(r.Key, o.Key) && sameBytes(r.Value, o.Value) &&
		slices.EqualFunc(r.Headers, o.Headers, func(a, b header) bool { return a.Key == b.Key && sameBytes(a.Value, b.Value) })
}

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func (r record) String() string {
	text := fmt.Sprintf("%d@%d time=%d key=%s value=%s", r.Partition, r.Offset, r.Time, show(r.Key), show(r.Value))
	var headers strings.Builder
	for _, h := range r.Headers {
		fmt.Fprintf(&headers, " %q=%s", h.Key, show(h.Value))
	}
	return text + headers.String()
}

func show(b []byte) string {
	if b == nil {
		return "null"
	}
	return fmt.Sprintf("%.400q", b)
}

func byPartition(records []record) []record {
	order := func(a, b record) int { return cmp.Compare(a.Partition, b.Partition) }
	if slices.IsSortedFunc(records, order) {
		return records
	}
	return slices.SortedStableFunc(slices.Values(records), order)
}

// wantRecords fails unless each partition has exactly the wanted records, in order.
func wantRecords(t *testing.T, got, want []record) {
	t.Helper()
	compare(t, got, want, record.same)
}

func compare(t *testing.T, got, want []record, match func(got, want record) bool) {
	t.Helper()
	got, want = byPartition(got), byPartition(want)
	for i := range min(len(got), len(want)) {
		if !match(got[i], want[i]) {
			t.Fatalf("got %d records and want %d; number %d differs\n got %v\nwant %v", len(got), len(want), i, got[i], want[i])
		}
	}
	switch {
	case len(got) > len(want):
		t.Fatalf("got %d records, want %d; the first extra one is %v", len(got), len(want), got[len(want)])
	case len(got) < len(want):
		t.Fatalf("got %d records, want %d; the first missing one is %v", len(got), len(want), want[len(got)])
	}
}

func (w *world) origin(r record) string {
	return fmt.Sprintf("%s/%d/%d", w.source, r.Partition, r.Offset)
}

// wantTarget fails unless the target holds exactly these records, each with the
// provenance of its place in the source.
func (w *world) wantTarget(want []record) {
	w.t.Helper()
	compare(w.t, w.kafka.read(w.target), want, func(got, want record) bool {
		return got.withoutProvenance().same(want) && len(got.Headers) == len(want.Headers)+2 &&
			got.header("reprise.job") == w.job && got.header("reprise.source") == w.origin(want)
	})
}

// A rejection is a source record and the reason that it must be given.
type rejection struct {
	record
	reason string
}

// wantRejects fails unless the rejects topic holds exactly these records, with
// their original bytes, a fresh timestamp and the headers that explain them.
func (w *world) wantRejects(rejections ...rejection) {
	w.t.Helper()
	var originals []record
	reasons := map[string]string{}
	for _, r := range rejections {
		originals, reasons[w.origin(r.record)] = append(originals, r.record), r.reason
	}
	compare(w.t, w.kafka.read(w.rejects), originals, func(got, want record) bool {
		stamped := time.UnixMilli(got.Time)
		got.Time = want.Time
		return got.withoutProvenance().same(want) && time.Since(stamped).Abs() < time.Hour &&
			got.header("reprise.job") == w.job &&
			got.header("reprise.source") == w.origin(want) &&
			got.header("reprise.target") == w.target &&
			got.header("reprise.timestamp") == fmt.Sprint(want.Time) &&
			got.header("reprise.error.reason") == reasons[w.origin(want)] &&
			got.header("reprise.error.message") != ""
	})
}
