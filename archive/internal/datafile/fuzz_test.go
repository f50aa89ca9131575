package datafile

import (
	"reflect"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/alloctest"
	"github.com/reprise-stream/reprise/internal/record"
)

// FuzzFooter round-trips records of any bytes. It then writes those bytes over part of their file's footer, and mends
// its checksum: the file must be refused or give as many records as the log says, in bounded memory.
func FuzzFooter(f *testing.F) {
	for at := 0; at < 3000; at += 61 {
		f.Add([]byte("\xfc\xff\xff\xff\xff\x07"), uint16(at))
	}
	f.Fuzz(func(t *testing.T, data []byte, at uint16) {
		data = append([]byte{}, data...)
		records := []record.Record{
			{Offset: 1, Timestamp: int64(at), Key: data, Headers: []record.Header{{Key: string(data)}, {Key: "h", Value: data}}},
			{Offset: 5, Timestamp: -1, Value: data},
		}
		roundTrip(t, records)

		body, info := write(t, records)
		footer := body[int64(len(body))-info.FooterSize:]
		copy(footer[int(at)%len(footer):], data)
		info.FooterDigest = store.Digest(footer)
		alloctest.Within(t, 64<<20, func() {
			groups, err := ReadFooter(footer, info)
			got := 0
			for i := 0; i < len(groups) && err == nil; i++ {
				g := groups[i]
				fetched := body[min(g.Bytes.From, int64(len(body))):min(g.Bytes.Until, int64(len(body)))]
				var decoded []record.Record
				decoded, err = g.Decode(fetched)
				got += len(decoded)
			}
			if err == nil && got != len(records) {
				t.Fatalf("%d records of %d were read", got, len(records))
			}
		})
	})
}

// FuzzIndex takes any text for a file's index and for a group's list of slices, with checksums to match.
// Whatever can then be read is the file's own records.
func FuzzIndex(f *testing.F) {
	records, _ := sparse()
	records = records[:250]
	body, info := write(f, records)
	group := must(ReadIndex(span(body, info.Index.Bytes), info))[0]
	f.Add(must(codec.Decode(nil, span(body, info.Index.Bytes))), must(codec.Decode(nil, span(body, group.Slices.Bytes))))
	f.Fuzz(func(t *testing.T, indexText, slicesText []byte) {
		index, listing := must(codec.Encode(nil, indexText)), must(codec.Encode(nil, slicesText))
		info.Index.Digest = store.Digest(index)
		groups, _ := ReadIndex(index, info)
		for _, g := range groups {
			g.Slices.Digest = store.Digest(listing)
			parts, _ := g.ReadSlices(listing)
			readable := []*Group{&g}
			for i := range parts {
				readable = append(readable, Excerpt(parts[i:min(i+2, len(parts))]))
			}
			for _, g := range readable {
				got, err := g.Decode(span(body, g.Bytes))
				if err == nil && !reflect.DeepEqual(got, records[got[0].Offset/2:][:len(got)]) {
					t.Fatalf("%d records from offset %d are not the file's", len(got), got[0].Offset)
				}
			}
		}
	})
}
