package framing

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/record"
)

// FuzzFrame holds Confluent's framing to franz-go's. Whatever looks framed must come back
// to the same bytes, and keep its event in every other style.
func FuzzFrame(f *testing.F) {
	kinds := []Kind{Confluent, GlobalID, ContentID, Glue}
	names := append([]string{"user", Value.Header(), apicurioValue.encoding}, apicurioValue.naming...)
	f.Add(uint8(0), []byte("\x00\x00\x00\x00\x07\x04\x00\x02body"), uint8(0), []byte("x"))
	f.Add(uint8(0), []byte("body"), uint8(1), []byte("\x01"+version+"\x02\x04"))
	f.Add(uint8(1), []byte("\x00\x00\x00\x00\x00\x80\x00\x00\x07body"), uint8(2), []byte("JSON"))
	f.Add(uint8(2), []byte("body"), uint8(3), []byte("\x00\x00\x00\x00\x00\x00\x00\x07"))
	f.Add(uint8(3), []byte("\x03\x00"+version+"body"), uint8(0), []byte{})
	f.Add(uint8(3), Frame{Layout: Layout{Zlib: true}}.Seal([]byte("\x03\x05"+version+"body body body"), 18), uint8(0), []byte{})
	f.Fuzz(func(t *testing.T, kind uint8, payload []byte, name uint8, header []byte) {
		k := kinds[int(kind)%len(kinds)]
		r := &record.Record{Value: payload, Headers: []record.Header{{Key: names[int(name)%len(names)], Value: header}}}
		from, ok := k.Parse(r, Value)
		if k == Confluent && !from.InHeader {
			wantAsFranzGo(t, r, from, ok)
		}
		if !ok {
			return
		}
		if id, ok := ParseID(from.ID.String()); !ok || id != from.ID {
			t.Fatalf("id %v is read back as %v", from.ID, id)
		}
		if same, err := (Style{Kind: k}).Frame(from, from.ID).AppendFrom(nil, from); err != nil || !bytes.Equal(same, payload) {
			t.Fatalf("%x is written back as %x: %v", payload, same, err)
		}
		if event, err := from.Event(); err == nil {
			wantEventInEveryStyle(t, r, from, event)
		}
	})
}

func wantAsFranzGo(t *testing.T, r *record.Record, f Frame, ok bool) {
	t.Helper()
	var theirs sr.ConfluentHeader
	id, body, err := theirs.DecodeID(r.Value)
	if ok != (err == nil && id >= 0 && id <= math.MaxInt32) || ok && (f.ID != Number(int32(id)) || !bytes.Equal(f.Body, body)) {
		t.Fatalf("%x: we read %+v (%t), and they id %d (%v)", r.Value, f, ok, id, err)
	}
	if !ok {
		return
	}
	index, message := f.Message(r, Value)
	path, body, err := theirs.DecodeIndex(body, 32)
	sound := err == nil && !slices.ContainsFunc(path, func(i int) bool { return i < 0 || i > math.MaxInt32 })
	if sound != (index != NoIndex) || sound && (index != IndexOf(path) || !bytes.Equal(message, body)) {
		t.Fatalf("%x: we read index %s, and they %v (%v)", r.Value, index, path, err)
	}
	if back, _ := cutIndex(index.Append(nil)); sound && back != index {
		t.Fatalf("index %s is read back as %s", index, back)
	}
}

func wantEventInEveryStyle(t *testing.T, r *record.Record, from Frame, event []byte) {
	t.Helper()
	glue := Glue.UUID(uuid.UUID([]byte(version)))
	for _, to := range []Frame{
		{ID: Number(9)},
		{ID: GlobalID.Number(9)},
		{ID: GlobalID.Number(9), Layout: Layout{Wide: true}},
		{ID: ContentID.Number(9), Layout: Layout{InHeader: true}},
		{ID: glue},
		{ID: glue, Layout: Layout{Zlib: true}},
	} {
		value, err := to.AppendFrom([]byte{}, from)
		moved := &record.Record{Value: value, Headers: to.Headers(r.Headers, Value, from, "")}
		got, ok := to.ID.Kind().Parse(moved, Value)
		got.AvroJSON = false // a header that meant nothing at the source is the user's, and stays
		if body, _ := got.Event(); err != nil || !ok || got.ID != to.ID || got.Layout != to.Layout || !bytes.Equal(body, event) {
			t.Fatalf("%+v as %+v is %+v, which reads as %+v (%v)", r, to, moved, got, err)
		}
	}
}
