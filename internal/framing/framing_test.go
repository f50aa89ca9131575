package framing

import (
	"bytes"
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
			frame, ok := Parse(&c.record, Value)
			if ok != (c.id != "") || (ok && (frame.ID.String() != c.id || string(frame.Body) != c.body)) {
				t.Fatalf("got %v %q framed=%v; want %q %q", frame.ID, frame.Body, ok, c.id, c.body)
			}
			if back, _ := ParseID(c.id); ok && back != frame.ID {
				t.Errorf("ParseID(%q) = %v", c.id, back)
			}
		})
	}
}

func TestRelabelKeepsTheMessageIndex(t *testing.T) {
	got, want := Relabel([]byte{0, 0, 0, 0, 7, 2, 2}, Number(300)), []byte{0, 0, 0, 1, 44, 2, 2}
	if !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
