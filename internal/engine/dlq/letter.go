// Package dlq reads dead letters: where each came from and why it failed, in the
// headers of whichever framework wrote it.
//
// Anyone who can write to a dead-letter topic can write those headers. What a
// Letter says is well-formed, and no more than a claim.
package dlq

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/kafka"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/upcast"
)

// A Letter is what a record's headers say of it.
type Letter struct {
	upcast.DeadLetter
	// Home is the topic that the record belongs in, or "". For a reject of reprise's
	// own it is the one that the record was meant for, and Topic the one it was read from.
	Home string
	// Partitioner is the hash that placed such a reject, if one did.
	Partitioner string
	// Writer is the dialect of the framework that wrote the letter: Dialect, unless a drain
	// has since set it aside as a reject.
	Writer string
	// Timestamp is the original's, if the headers have it, and else the letter's own.
	Timestamp int64
	// Stamped means that the headers have the original's timestamp.
	Stamped bool
	// Backdated means that the letter's own timestamp is the original's, so nothing says when it failed.
	Backdated bool
	// Undated means that the record was read from Topic, and nothing says where or when it was written there.
	Undated bool
	// Hollow means that the value is null because it was left out.
	Hollow bool
	// Bare means that the key and value are the original's, but its headers and timestamp were left out.
	Bare bool
	// Flaw says which header is malformed, if one is.
	Flaw error

	own, writers *nameSet // the headers of Dialect, and of Writer
}

// Origin returns where the record was when it failed, if the headers say all of it.
func (l *Letter) Origin() (header.Place, bool) {
	return header.Place{Topic: l.Topic, Partition: l.Partition, Offset: l.Offset}, l.Topic != "" && l.Partition >= 0 && l.Offset >= 0
}

// A Reader reads letters. It is safe for concurrent use.
type Reader struct {
	dialects []Dialect
	names    []nameSet // of each dialect
	telling  nameSet   // those that are never a user's own
	marks    map[string][]mark
}

// A mark is a header that shows a dialect, and how firmly.
type mark struct{ dialect, weight int }

const (
	byFailure = iota + 1
	byCommonName
	byOrigin
)

// placesIn reports whether a record has d's headers for both partition and offset.
func (d *Dialect) placesIn(rec *record.Record) bool {
	return last(rec.Headers, d.Partition) != nil && last(rec.Headers, d.Offset) != nil
}

// NewReader takes the in-house dialect that a plan describes, or nil.
func NewReader(inHouse *Dialect) *Reader {
	r := &Reader{dialects: slices.Clone(builtIn), marks: map[string][]mark{}}
	if inHouse != nil {
		r.dialects = append(r.dialects, *inHouse)
		r.dialects[len(builtIn)].Name = InHouse
	}
	r.names = make([]nameSet, len(r.dialects))
	for i := range r.dialects {
		d := &r.dialects[i]
		r.names[i].add(d)
		if !d.ambiguous {
			r.telling.add(d)
		}
		for _, name := range slices.Concat(d.Exception, d.Message) {
			r.marks[name] = append(r.marks[name], mark{i, byFailure})
		}
		if d.ambiguous && d.Name != Reprise {
			r.marks[d.Topic] = append(r.marks[d.Topic], mark{i, byCommonName})
		} else if d.Topic != "" {
			r.marks[d.Topic] = append(r.marks[d.Topic], mark{i, byOrigin})
		}
	}
	return r
}

// Read never fails: a record with no dialect's headers is a letter that says nothing.
// Of several dialects, the one that wrote last is that of the latest failure.
func (r *Reader) Read(rec *record.Record) Letter {
	l := r.read(rec, "")
	if l.Dialect != Reprise {
		return l
	}
	// A drain's reject has its letter's origin. Under a replay's, such headers are the record's own.
	if was := r.read(rec, Reprise); was.Topic == l.Topic && was.Partition == l.Partition && was.Offset == l.Offset && was.own != nil {
		l.Writer, l.writers, l.Undated = was.Dialect, was.own, was.Undated
	}
	return l
}

// read takes no notice of one dialect.
func (r *Reader) read(rec *record.Record, except string) Letter {
	l := Letter{DeadLetter: upcast.DeadLetter{Partition: -1, Offset: -1}, Timestamp: rec.Timestamp}
	var best mark
	for _, h := range rec.Headers {
		for _, m := range r.marks[h.Key] {
			if d := &r.dialects[m.dialect]; m.weight >= best.weight && d.Name != except && (m.weight != byCommonName || d.placesIn(rec)) {
				best = m
			}
		}
	}
	p := parser{Letter: &l}
	l.Attempts = int(max(p.number(rec.Headers, header.Attempts, 4), 0))
	if best.weight > 0 {
		p.dialect, l.own = r.dialects[best.dialect], &r.names[best.dialect]
		p.read(rec)
	}
	return l
}

// Clean appends to dst the headers that the record had before it failed.
func (r *Reader) Clean(dst []record.Header, l *Letter, headers []record.Header) []record.Header {
	for _, h := range headers {
		if !r.telling.has(h.Key) && !l.own.has(h.Key) && !l.writers.has(h.Key) {
			dst = append(dst, h)
		}
	}
	return dst
}

type parser struct {
	*Letter
	dialect Dialect
}

func (p *parser) read(rec *record.Record) {
	d, l := &p.dialect, p.Letter
	l.Dialect, l.Writer, l.Backdated = d.Name, d.Name, d.backdated
	newest, origin := rec.Headers, rec.Headers // each with the header that counts last
	if d.Newest == First {
		newest = slices.Clone(rec.Headers)
		if slices.Reverse(newest); !d.retried {
			origin = newest
		}
	}
	l.Topic = p.topic(origin, d.Topic)
	l.Home, l.Partition, l.Offset = l.Topic, int32(p.number(origin, d.Partition, 4)), p.number(origin, d.Offset, 8)
	if ms := p.number(origin, d.Timestamp, 8); ms >= 0 {
		l.Timestamp, l.Stamped = ms, true
	} else if _, placed := l.Origin(); !placed {
		l.Undated = l.Topic != ""
	}
	l.Group = text(newest, d.Group)
	l.Exception, l.Message = rootCause(p.exception(newest), text(newest, d.Message...), text(newest, d.Stacktrace...))
	l.Hollow = rec.Value == nil && d.leftOutValue(rec)
	l.Bare = d.bare && !l.Hollow
	switch d.Name {
	case Confluent:
		l.Exception = "rule:" + l.Exception
		l.Undated = l.Undated && text(newest, "__rule.mode") != "WRITE" // which fails as the record is made
	case Reprise:
		l.Undated = false
		p.readReject(rec)
	}
}

// leftOutValue reports whether a letter's null value may stand for another. No tombstone
// lacks a key, and Streams writes neither once it has let go of the record that it read.
func (d *Dialect) leftOutValue(rec *record.Record) bool {
	return (rec.Key == nil && d.Name != Reprise) ||
		slices.ContainsFunc(rec.Headers, func(h record.Header) bool { return slices.Contains(d.lost, h.Key) })
}

// exception leaves out a cause that only an earlier failure had. Where new headers
// go in front, each failure's start with its exception.
func (p *parser) exception(headers []record.Header) string {
	names := p.dialect.Exception
	if p.dialect.Newest == First && len(names) > 1 {
		seen := false
		for i, h := range slices.Backward(headers) {
			if h.Key != names[len(names)-1] {
				continue
			}
			if seen {
				return text(headers[i+1:], names...)
			}
			seen = true
		}
	}
	return text(headers, names...)
}

// RejectedAt returns the header that says where a reject of reprise's own was read.
func RejectedAt(rec *record.Record) (name string, value []byte) {
	if value, restored := rec.Header(header.Origin); restored {
		return header.Origin, value
	}
	return header.Source, last(rec.Headers, header.Source)
}

func (p *parser) readReject(rec *record.Record) {
	name, value := RejectedAt(rec)
	source, ok := header.ParsePlace(value)
	if !ok || kafka.CheckTopicName(source.Topic) != nil {
		p.flaw(name, value, "topic/partition/offset")
		source = header.Place{Partition: -1, Offset: -1}
	}
	p.Topic, p.Partition, p.Offset = source.Topic, source.Partition, source.Offset
	p.Partitioner = text(rec.Headers, header.Partitioner)
	if stamp, _ := rec.Header(header.Timestamp); string(stamp) == "-1" { // it had none
		p.Timestamp = -1
	}
}

func (p *parser) topic(headers []record.Header, name string) string {
	value := last(headers, name)
	if value != nil && kafka.CheckTopicName(string(value)) != nil {
		p.flaw(name, value, "a topic's name")
		return ""
	}
	return string(value)
}

// number returns -1 for a header that is absent, null or -1. size is that of its type.
func (p *parser) number(headers []record.Header, name string, size int) int64 {
	value := last(headers, name)
	if value == nil {
		return -1
	}
	n, want := int64(math.MinInt64), "a number in text"
	switch either := p.dialect.Name == InHouse; {
	case p.dialect.Numbers != Binary:
		if parsed, err := strconv.ParseInt(strings.TrimSpace(string(value)), 10, 64); err == nil {
			n = parsed
		}
	case len(value) == 4 && (size == 4 || either):
		n = int64(int32(binary.BigEndian.Uint32(value)))
	case len(value) == 8 && (size == 8 || either):
		n = int64(binary.BigEndian.Uint64(value))
	}
	if p.dialect.Numbers == Binary {
		want = fmt.Sprintf("a big-endian integer of %d bytes", size)
	}
	if n < -1 || (size == 4 && n > math.MaxInt32) {
		p.flaw(name, value, want)
		return -1
	}
	return n
}

func (p *parser) flaw(name string, value []byte, want string) {
	p.Flaw = cmp.Or(p.Flaw, fmt.Errorf("header %s is %.40q, not %s", name, value, want))
}

func last(headers []record.Header, name string) []byte {
	if name == "" { // the dialect has no such header, though a record may have one of that name
		return nil
	}
	value, _ := (&record.Record{Headers: headers}).Header(name)
	return value
}

func text(headers []record.Header, names ...string) string {
	for _, name := range names {
		if value := last(headers, name); len(value) > 0 {
			return string(value)
		}
	}
	return ""
}
