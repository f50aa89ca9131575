package datafile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// sparse returns records of every shape, enough for three groups of many slices.
func sparse() (records []record.Record, labels []Label) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int) []byte {
		if random.IntN(8) == 0 {
			return nil
		}
		b := make([]byte, random.IntN(most))
		for i := range b {
			b[i] = byte('a' + random.IntN(26))
		}
		return b
	}
	for i := range int64(5000) {
		r := record.Record{Partition: 3, Offset: 2 * i, Timestamp: 1_790_000_000_000 + 5000*i, LeaderEpoch: int32(i / 700), Key: some(20), Value: some(600)}
		if i%333 == 0 {
			r.Timestamp, r.TimestampType = -1, record.NoTimestamp
		}
		for range random.IntN(3) {
			r.Headers = append(r.Headers, record.Header{Key: string(some(5)), Value: some(9)})
		}
		label := Label{}
		if version := random.Int32N(300); version > 0 {
			label = Label{ValueID: fmt.Append(nil, version+7), Version: version}
		}
		records, labels = append(records, r), append(labels, label)
	}
	return records, labels
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func span(body []byte, r record.Range) []byte { return body[r.From:r.Until] }

func TestIndexAgreesWithTheFooter(t *testing.T) {
	records, labels := sparse()
	body, info := writeLabelled(t, records, labels)
	want := must(ReadFooter(body[int64(len(body))-info.FooterSize:], info))
	got := must(ReadIndex(span(body, info.Index.Bytes), info))
	for i := range got {
		got[i].Slices = Listing{}
	}
	if len(want) != 3 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if _, small := write(t, records[:10]); small.Index != (Listing{}) {
		t.Error("a file of one slice has an index")
	}
}

func TestExcerptsNeedOnlyTheirSpansAndCheckAllTheirPages(t *testing.T) {
	records, labels := sparse()
	body, info := writeLabelled(t, records, labels)
	g := must(ReadIndex(span(body, info.Index.Bytes), info))[1]
	parts := must(g.ReadSlices(span(body, g.Slices.Bytes)))
	if len(parts) < 10 {
		t.Fatalf("the group has %d slices", len(parts))
	}
	for from := range parts {
		for until := from + 1; until <= len(parts); until += 4 {
			excerpt, fetched := Excerpt(parts[from:until]), make([]byte, len(body))
			for _, needed := range excerpt.Spans() {
				copy(span(fetched, needed), span(body, needed))
			}
			fetched = span(fetched, excerpt.Bytes)
			want := records[excerpt.Offsets.From/2 : excerpt.Offsets.Until/2+1]
			if got := must(excerpt.Decode(fetched)); !reflect.DeepEqual(got, want) {
				t.Fatalf("slices %d..%d give other records", from, until)
			}
			for column, chunk := range excerpt.chunks {
				if derived(column) {
					continue
				}
				for _, at := range []int64{chunk.From, chunk.Until - 1} {
					if fetched[at] ^= 1; excerpt.Check(fetched) == nil {
						t.Fatalf("slices %d..%d pass with column %d damaged", from, until, column)
					}
					fetched[at] ^= 1
				}
			}
		}
	}
}

func TestDenseRecordsAreNotSliced(t *testing.T) {
	records, _ := sparse()
	for i := range records {
		records[i].Timestamp = int64(i)
	}
	body, info := write(t, records)
	if slices.ContainsFunc(must(ReadIndex(span(body, info.Index.Bytes), info)), func(g Group) bool { return g.Slices != Listing{} }) {
		t.Error("five seconds of records have slices")
	}
}

func TestListingsThatLieAreRefused(t *testing.T) {
	records, labels := sparse()
	body, info := writeLabelled(t, records, labels)
	g := must(ReadIndex(span(body, info.Index.Bytes), info))[0]
	// forge changes the first entry, and vouches for the result.
	forge := func(l *Listing, rows int64, change func(*entry)) []byte {
		entries := must(l.read(span(body, l.Bytes), rows))
		change(&entries[0])
		forged := must(codec.Encode(nil, must(json.Marshal(entries))))
		l.Digest = store.Digest(forged)
		return forged
	}
	for name, change := range map[string]func(*entry){
		"a row too many":  func(e *entry) { e.Rows++ },
		"a negative size": func(e *entry) { e.Sizes[colKey] = -1 },
		"an empty column": func(e *entry) { e.Sizes[colKey] = 0 },
		"a huge size":     func(e *entry) { e.Sizes[colValue] = math.MaxInt64 },
		"a huge text":     func(e *entry) { e.Digest = string(bytes.Repeat([]byte("x"), maxListing)) },
	} {
		info, g := info, g
		index, parts := forge(&info.Index, info.Records, change), forge(&g.Slices, int64(g.rows), change)
		if _, err := ReadIndex(index, info); err == nil {
			t.Errorf("an index with %s was read", name)
		}
		if _, err := g.ReadSlices(parts); err == nil {
			t.Errorf("slices with %s were read", name)
		}
	}
}

// The library shares no code with the encoder above the codecs.
func TestSlicedFileIsWhatTheLibraryWouldWrite(t *testing.T) {
	records, labels := sparse()
	body, _ := writeLabelled(t, records, labels)
	rows := must(parquet.Read[row](bytes.NewReader(body), int64(len(body))))
	if len(rows) != len(records) {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, got := range rows {
		r := &records[i]
		if got.Offset != r.Offset || got.Timestamp != max(r.Timestamp, 0)*1000 || !bytes.Equal(got.Value, r.Value) || len(got.Headers) != len(r.Headers) ||
			got.ValueSchemaID != string(labels[i].ValueID) || got.SchemaVersion != labels[i].Version {
			t.Fatalf("row %d is %+v", i, got)
		}
	}
	ours := must(parquet.OpenFile(bytes.NewReader(body), int64(len(body)))).Metadata().RowGroups[0]
	var again bytes.Buffer
	if err := parquet.Write(&again, rows[:ours.NumRows]); err != nil {
		t.Fatal(err)
	}
	theirs := must(parquet.OpenFile(bytes.NewReader(again.Bytes()), int64(again.Len()))).Metadata().RowGroups[0]
	for column := range columnCount {
		got, want := ours.Columns[column].MetaData, theirs.Columns[column].MetaData
		if colKey <= column && column <= colHeaderKeyBytes {
			want.Statistics.MinValue, want.Statistics.MaxValue = nil, nil
		}
		want.Statistics.Min, want.Statistics.Max = nil, nil
		if got.Type != want.Type || got.NumValues != want.NumValues || !slices.Equal(got.Encoding, want.Encoding) || !reflect.DeepEqual(got.Statistics, want.Statistics) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
