package datafile

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/reprise-stream/reprise/internal/record"
)

type failer interface{ Fatal(...any) }

func write(t failer, records []record.Record) ([]byte, Info) {
	return writeLabelled(t, records, make([]Label, len(records)))
}

func writeLabelled(t failer, records []record.Record, labels []Label) ([]byte, Info) {
	w := NewWriter()
	if err := w.Append(records, labels); err != nil {
		t.Fatal(err)
	}
	body, info, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return body, info
}

// read returns the records of each group.
func read(t failer, body []byte, info Info) (batches [][]record.Record) {
	groups, err := ReadFooter(body[int64(len(body))-info.FooterSize:], info)
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range groups {
		fetched := bytes.Clone(body[g.Bytes.From:g.Bytes.Until])
		records, err := g.Decode(fetched)
		if err != nil {
			t.Fatal(err)
		}
		clear(fetched) // the records must not point into it
		batches = append(batches, records)
	}
	return batches
}

func roundTrip(t failer, want []record.Record) (batches [][]record.Record) {
	body, info := write(t, want)
	batches = read(t, body, info)
	n := 0
	for _, batch := range batches {
		for _, got := range batch {
			if !reflect.DeepEqual(got, want[n]) {
				t.Fatal(fmt.Sprintf("record %d:\n got %.200v\nwant %.200v", n, got, want[n]))
			}
			n++
		}
	}
	if n != len(want) {
		t.Fatal("got", n, "records, want", len(want))
	}
	return batches
}

var (
	anyBytes = rapid.OneOf(rapid.Just([]byte(nil)), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 20))
	anyTime  = rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, -1, 0, lastDate, lastDate + 1, math.MaxInt64}))
)

func TestMain(m *testing.M) {
	// The same cases every time, unless -rapid.seed says otherwise.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAnyRecordsSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := make([]record.Record, rapid.IntRange(0, 300).Draw(t, "records"))
		offset := rapid.Int64Range(0, 1<<62).Draw(t, "first")
		for i := range records {
			offset += rapid.Int64Range(1, 1000).Draw(t, "step")
			r := &records[i]
			r.Partition, r.Offset, r.Timestamp = 7, offset, anyTime.Draw(t, "time")
			r.LeaderEpoch, r.TimestampType = rapid.Int32Min(-1).Draw(t, "epoch"), record.TimestampType(rapid.IntRange(-1, 1).Draw(t, "type"))
			r.Key, r.Value = anyBytes.Draw(t, "key"), anyBytes.Draw(t, "value")
			for range rapid.IntRange(0, 3).Draw(t, "headers") {
				r.Headers = append(r.Headers, record.Header{Key: string(anyBytes.Draw(t, "name")), Value: anyBytes.Draw(t, "header")})
			}
		}
		roundTrip(t, records)
	})
}

func TestTimesNeverRuleOutARecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var times Times
		stamps := rapid.SliceOfN(anyTime, 1, 4).Draw(t, "stamps")
		for _, ms := range stamps {
			times.add(ms)
		}
		r := record.Range{From: anyTime.Draw(t, "from"), Until: anyTime.Draw(t, "until")}
		for _, ms := range stamps {
			if all := times.All.Range(); all.Empty() || !all.Contains(ms) || (r.Contains(ms) && !times.MayHold(r)) {
				t.Fatalf("%d is ruled out", ms)
			}
		}
	})
}

func TestGroupsAreBoundedWhateverTheRecords(t *testing.T) {
	for name, c := range map[string]struct {
		like        record.Record
		count, most int
	}{
		"empty":        {record.Record{}, 20_000, 8192},
		"many headers": {record.Record{Headers: make([]record.Header, 1000)}, 50, 21},
		"compressible": {record.Record{Value: make([]byte, 100<<10)}, 25, 10},
		"oversized":    {record.Record{Key: make([]byte, 2<<20), Value: make([]byte, 3<<20)}, 2, 1},
	} {
		records := make([]record.Record, c.count)
		for i := range records {
			records[i] = c.like
			records[i].Offset = int64(i)
		}
		if got := len(roundTrip(t, records)[0]); got != c.most {
			t.Errorf("%s: a group has %d records, want %d", name, got, c.most)
		}
	}
}

func TestAppendingToARecordLeavesItsNeighbourAlone(t *testing.T) {
	like := record.Record{Value: []byte("value"), Headers: []record.Header{{Key: "h"}}}
	got := roundTrip(t, []record.Record{like, like})[0]
	got[0].Value = append(got[0].Value, "0123456789"...)
	got[0].Headers = append(got[0].Headers, record.Header{Key: "added"})
	if !reflect.DeepEqual(got[1], like) {
		t.Errorf("got %+v", got[1])
	}
}

// The library's own reader shares no code with Decode.
func TestDerivedColumnsAndHeadersAsOthersReadThem(t *testing.T) {
	body, _ := writeLabelled(t, []record.Record{
		{Offset: 1, Timestamp: 1500, Headers: []record.Header{{Key: "a\xff", Value: []byte("v")}}},
		{Offset: 2, Timestamp: 1_790_000_000_000_000},
	}, []Label{{KeyID: []byte("4"), ValueID: []byte("7"), Version: 3}, {}})
	got, err := parquet.Read[row](bytes.NewReader(body), int64(len(body)))
	want := []row{
		{
			Offset: 1, Timestamp: 1_500_000, TimestampMS: 1500, KeySchemaID: "4", ValueSchemaID: "7", SchemaVersion: 3,
			Headers: []headerRow{{Key: "a\uFFFD", Value: []byte("v"), KeyBytes: []byte("a\xff")}},
		},
		{Offset: 2, TimestampMS: 1_790_000_000_000_000, Headers: []headerRow{}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// events returns records of some 250 bytes that compress about two to one.
func events() (records []record.Record, size int64) {
	for i := range int64(50_000) {
		r := record.Record{Offset: i, Timestamp: 1_790_000_000_000 + 7*i, Key: fmt.Append(nil, "order-", i), Headers: []record.Header{{Key: "trace", Value: []byte("abc")}}}
		for len(r.Value) < 220 {
			r.Value = fmt.Append(r.Value, "field=", rand.Uint32())
		}
		records, size = append(records, r), size+int64(r.Size())
	}
	return records, size
}

func BenchmarkWrite(b *testing.B) {
	records, size := events()
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		write(b, records)
	}
}

func BenchmarkRead(b *testing.B) {
	records, size := events()
	body, info := write(b, records)
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		read(b, body, info)
	}
}
