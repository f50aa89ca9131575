package framing

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/reprise-stream/reprise/internal/record"
)

func TestParse(t *testing.T) {
	guid := []byte("\x01\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\x00")
	header := func(values ...[]byte) (hs []record.Header) {
		for _, v := range values {
			hs = append(hs, record.Header{Key: "__value_schema_id", Value: v})
		}
		return hs
	}
	for name, c := range map[string]struct {
		record   record.Record
		id, body string // no id: not framed
	}{
		"prefix":               {record.Record{Value: []byte("\x00\x00\x00\x01\x02ab")}, "258", "ab"},
		"empty body":           {record.Record{Value: []byte("\x00\x00\x00\x00\x07")}, "7", ""},
		"short":                {record: record.Record{Value: []byte("\x00\x00\x00\x07")}},
		"empty":                {record: record.Record{Value: []byte{}}},
		"text":                 {record: record.Record{Value: []byte(`{"a":1}`)}},
		"negative id":          {record: record.Record{Value: []byte("\x00\xff\x00\x00\x07ab")}},
		"tombstone":            {record: record.Record{Headers: header(guid)}},
		"header wins":          {record.Record{Value: []byte("\x00\x00\x00\x00\x07"), Headers: header(guid)}, "123e4567-e89b-12d3-a456-426614174000", "\x00\x00\x00\x00\x07"},
		"last header wins":     {record.Record{Value: []byte("ab"), Headers: header(guid, []byte("\x00\x00\x00\x00\x09"))}, "9", "ab"},
		"null header is unset": {record.Record{Value: []byte("\x00\x00\x00\x00\x07ab"), Headers: header(guid, nil)}, "7", "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			frame, ok := Confluent.Parse(&c.record, Value)
			if ok != (c.id != "") || (ok && (frame.ID.String() != c.id || string(frame.Body) != c.body)) {
				t.Fatalf("got %v %q framed=%v; want %q %q", frame.ID, frame.Body, ok, c.id, c.body)
			}
			if back, _ := ParseID(c.id); ok && back != frame.ID {
				t.Errorf("ParseID(%q) = %v", c.id, back)
			}
		})
	}
}

const version = "\x12\x3e\x45\x67\xe8\x9b\x42\xd3\xa4\x56\x42\x66\x14\x17\x40\x00"

func headers(pairs ...string) (hs []record.Header) {
	for i := 0; i < len(pairs); i += 2 {
		hs = append(hs, record.Header{Key: pairs[i], Value: []byte(pairs[i+1])})
	}
	return hs
}

func TestParseOtherKinds(t *testing.T) {
	const seven = "\x00\x00\x00\x00\x00\x00\x00\x07"
	for name, c := range map[string]struct {
		kind     Kind
		value    string
		headers  []record.Header
		id, body string
	}{
		"4 bytes":                {ContentID, "\x00\x00\x00\x00\x07ab", nil, "contentId:7", "ab"},
		"8 bytes":                {GlobalID, "\x00" + seven + "ab", nil, "globalId:7", "ab"},
		"a small 64-bit number":  {kind: GlobalID, value: seven},
		"a header has own kind":  {ContentID, "\x00\x00\x00\x00\x09", headers("apicurio.value.globalId", seven), "globalId:7", "\x00\x00\x00\x00\x09"},
		"the key's header":       {kind: GlobalID, value: "ab", headers: headers("apicurio.key.globalId", seven)},
		"named without an id":    {kind: GlobalID, value: "\x00\x00\x00\x00\x07", headers: headers("apicurio.value.artifactId", "a")},
		"glue":                   {Glue, "\x03\x00" + version + "ab", nil, "glue:123e4567-e89b-42d3-a456-426614174000", "ab"},
		"glue, unknown codec":    {kind: Glue, value: "\x03\x01" + version},
		"glue, short":            {kind: Glue, value: "\x03\x00" + version[1:]},
		"Confluent's, read glue": {kind: Glue, value: "\x00\x00\x00\x00\x07" + version},
	} {
		frame, ok := c.kind.Parse(&record.Record{Value: []byte(c.value), Headers: c.headers}, Value)
		if back, _ := ParseID(c.id); ok != (c.id != "") || (ok && (frame.ID.String() != c.id || back != frame.ID || string(frame.Body) != c.body)) {
			t.Errorf("%s: got %v %q framed=%v; want %q %q", name, frame.ID, frame.Body, ok, c.id, c.body)
		}
	}
}

func TestHeadersNameOnlyTheNewSchema(t *testing.T) {
	inHeader := Layout{InHeader: true}
	for name, c := range map[string]struct {
		from, to     Frame
		index        Index
		before, want []record.Header
	}{
		"the index is kept": {
			Frame{},
			Frame{ID: Number(300), Layout: inHeader},
			"",
			headers("__value_schema_id", "\x00\x00\x00\x00\x07\x02\x02"), headers("__value_schema_id", "\x00\x00\x00\x01\x2c\x02\x02"),
		},
		"or replaced": {
			Frame{},
			Frame{ID: Number(300), Layout: inHeader},
			"0",
			headers("__value_schema_id", "\x00\x00\x00\x00\x07\x02\x02"), headers("__value_schema_id", "\x00\x00\x00\x01\x2c\x00"),
		},
		"to a prefix": {
			Frame{ID: GlobalID.Number(7), Layout: inHeader},
			Frame{ID: Number(1)},
			"",
			headers("a", "", "apicurio.value.globalId", "x", "apicurio.key.globalId", "k", "__value_schema_id", "stale"), headers("a", "", "apicurio.key.globalId", "k"),
		},
		"to another id, in its place": {
			Frame{ID: GlobalID.Number(7), Layout: inHeader},
			Frame{ID: ContentID.Number(2), Layout: inHeader},
			"",
			headers("apicurio.value.globalId", "x", "apicurio.value.version", "4", "z", ""), headers("apicurio.value.contentId", "\x00\x00\x00\x00\x00\x00\x00\x02", "z", ""),
		},
	} {
		before := fmt.Sprint(c.before)
		if got := c.to.Headers(c.before, Value, c.from, c.index); !reflect.DeepEqual(got, c.want) || fmt.Sprint(c.before) != before {
			t.Errorf("%s: got %q, and left %q", name, got, c.before)
		}
	}
}

func TestInflationIsBounded(t *testing.T) {
	frame := Frame{ID: Glue.Number(0), Layout: Layout{Zlib: true}}
	for size, fits := range map[int]bool{0: true, MaxEvent: true, MaxEvent + 1: false} {
		frame.Body = frame.Seal(make([]byte, size), 0)
		if event, err := frame.Event(); (err == nil) != fits || (fits && len(event) != size) {
			t.Errorf("%d bytes came back as %d, %v", size, len(event), err)
		}
		frame.Body = frame.Body[:len(frame.Body)-1]
		if _, err := frame.Event(); err == nil {
			t.Errorf("%d bytes were read from a body that is cut short", size)
		}
	}
}
