package model

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Record is a Kafka record. A nil key, value or header value is null.
type Record struct {
	Topic      string
	Partition  int32
	Offset     int64
	Key, Value []byte
	Headers    []Header
	Time       int64 // epoch milliseconds
}

// A Header is one of a record's.
type Header struct {
	Key   string
	Value []byte
}

// All made-up records are stamped in 2024, each with a time of its own. Any time from
// now on is that of a clock, and as good as any other.
var (
	cutOff = time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	now    = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
)

// CutOff is the time that a prune takes old records up to.
func CutOff() time.Time { return cutOff }

func (r Record) old() bool { return r.Time < cutOff.UnixMilli() }

// with returns a copy of r with one more header.
func (r Record) with(key, value string) Record {
	r.Headers = append(slices.Clip(r.Headers), Header{key, []byte(value)})
	return r
}

// String has all that is promised of a published record. That leaves out its offset, the
// order among reprise's own headers, and the wording of a reject's message.
func (r Record) String() string {
	var headers, added []string
	for _, h := range r.Headers {
		text := h.Key + "=" + quote(h.Value)
		switch {
		case h.Key == "reprise.error.message":
		case strings.HasPrefix(h.Key, "reprise."):
			added = append(added, text)
		default:
			headers, added = append(append(headers, added...), text), nil
		}
	}
	slices.Sort(added)
	stamp := "now"
	if r.Time < now {
		stamp = strconv.FormatInt(r.Time, 10)
	}
	return fmt.Sprintf("%s/%d time=%s key=%s headers=%v value=%s", r.Topic, r.Partition, stamp, quote(r.Key), append(headers, added...), quote(r.Value))
}

func quote(b []byte) string {
	const longest = 100
	switch {
	case b == nil:
		return "null"
	case len(b) > longest:
		return fmt.Sprintf("%q...(%d bytes, CRC %x)", b[:longest], len(b), crc32.ChecksumIEEE(b))
	default:
		return strconv.Quote(string(b))
	}
}

func byPlace(a, b Record) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}

// envelope makes up all of a record but its place, its value and its time.
func (d Dice) envelope() (r Record) {
	r.Key = d.bytes("key")
	for range Pick(d, 0, 0, 1, 2, 4) {
		r.Headers = append(r.Headers, Header{Pick(d, "trace", "tenant", "é", ""), d.bytes("value")})
	}
	return r
}

// bytes are now and then null or empty.
func (d Dice) bytes(prefix string) []byte {
	if d.Percent(20) {
		return Pick(d, nil, []byte{})
	}
	return fmt.Appendf(nil, "%s\xff%d", prefix, d.IntN(12))
}
