package dlq

import (
	"encoding/binary"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
)

// FuzzLetter reads any values under the names of any dialects. Each header is a byte
// that picks its name, then its value, then a bar.
func FuzzLetter(f *testing.F) {
	r := NewReader(&Dialect{Topic: "x-topic", Partition: "x-part", Offset: "x-at", Message: []string{"x-why"}, Numbers: Binary})
	var all nameSet
	for i := range r.dialects {
		all.add(&r.dialects[i])
	}
	names := append(slices.Sorted(maps.Keys(all.exact)), header.Attempts, "user", "")
	for _, d := range r.dialects {
		var seed []byte
		for _, h := range failedAt(&d, header.Place{Topic: "orders", Partition: 2, Offset: 40}) {
			seed = append(append(append(seed, byte(slices.Index(names, h.Key))^0x80), h.Value...), '|')
		}
		f.Add(seed, int32(2), int64(40))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, partition int32, offset int64) {
		rec := &record.Record{Key: []byte("k"), Timestamp: stamped}
		for h := range strings.FieldsFuncSeq(string(encoded), func(c rune) bool { return c == '|' }) {
			rec.Headers = append(rec.Headers, record.Header{Key: names[int(h[0]^0x80)%len(names)], Value: []byte(h[1:])})
		}
		l := r.Read(rec)
		wantWellFormed(t, rec, &l)
		kept := r.Clean(nil, &l, rec.Headers)
		if slices.ContainsFunc(kept, func(h record.Header) bool { return r.telling.has(h.Key) }) || !reflect.DeepEqual(users(kept), users(rec.Headers)) {
			t.Fatalf("%q is cleaned to %q", rec.Headers, kept)
		}

		// A later failure, in any dialect, is read exactly from among the user's headers.
		place := header.Place{Topic: "orders", Partition: partition & math.MaxInt32, Offset: offset & math.MaxInt64}
		for _, d := range r.dialects {
			again := r.Read(&record.Record{Headers: slices.Concat(users(rec.Headers), failedAt(&d, place))})
			if got, ok := again.Origin(); (d.Offset != "" || d.Name == Reprise) && (!ok || got != place || again.Flaw != nil || again.Dialect != d.Name) {
				t.Fatalf("%v in %s is read as %+v", place, d.Name, again)
			}
		}
	})
}

func users(headers []record.Header) (own []record.Header) {
	for _, h := range headers {
		if h.Key == "user" || h.Key == "" {
			own = append(own, h)
		}
	}
	return own
}

// failedAt returns the headers that a dialect writes.
func failedAt(d *Dialect, p header.Place) (headers []record.Header) {
	add := func(value []byte, names ...string) {
		if len(names) > 0 && names[0] != "" {
			headers = append(headers, record.Header{Key: names[0], Value: value})
		}
	}
	add([]byte(p.Topic), d.Topic)
	if d.Numbers == Binary {
		add(binary.BigEndian.AppendUint32(nil, uint32(p.Partition)), d.Partition)
		add(binary.BigEndian.AppendUint64(nil, uint64(p.Offset)), d.Offset)
	} else {
		add(strconv.AppendInt(nil, int64(p.Partition), 10), d.Partition)
		add(strconv.AppendInt(nil, p.Offset, 10), d.Offset)
	}
	if d.Name == Reprise {
		add(p.Append(nil), header.Source)
	}
	add([]byte("a.Wrapper"), d.Exception...)
	add([]byte("Listener failed; order 17 of 10.0.0.1"), d.Message...)
	add([]byte("a.Wrapper\nCaused by: a.Cause: why\n\tat x"), d.Stacktrace...)
	return headers
}

func wantWellFormed(t *testing.T, rec *record.Record, l *Letter) {
	t.Helper()
	for _, topic := range []string{l.Topic, l.Home} {
		if topic != "" && kafka.CheckTopicName(topic) != nil {
			t.Fatalf("%q gives the topic %q", rec.Headers, topic)
		}
	}
	if l.Partition < -1 || l.Offset < -1 || l.Timestamp < -1 || l.Attempts < 0 || l.Flaw != nil && !strings.HasPrefix(l.Flaw.Error(), "header ") {
		t.Fatalf("%q gives %+v", rec.Headers, l)
	}
	if place, ok := l.Origin(); ok {
		if back, _ := header.ParsePlace(place.Append(nil)); back != place {
			t.Fatalf("%v is read back as %v", place, back)
		}
	}
	if p := Pattern(l.Message); len(p) > 300 || !utf8.ValidString(p) || strings.Contains(p, "\n") || strings.ContainsFunc(p, unicode.IsDigit) {
		t.Fatalf("%q has the pattern %q", l.Message, p)
	}
}
