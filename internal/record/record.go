// Package record is the Kafka record as every other package sees it, whether it
// came from a broker or from the archive.
package record

import (
	"math"
)

// A Record is one committed Kafka record. A nil Key, Value or header value is
// null, and differs from an empty one.
type Record struct {
	Key     []byte
	Value   []byte
	Headers []Header

	Offset        int64
	Timestamp     int64 // milliseconds since the epoch; -1 if the producer sent none
	Partition     int32
	LeaderEpoch   int32 // -1 if the log does not say
	TimestampType TimestampType
}

// A Header is one entry of a record's ordered header list. Keys may repeat.
type Header struct {
	Key   string
	Value []byte
}

// TimestampType says who stamped a record.
type TimestampType int8

// The values are Kafka's own.
const (
	NoTimestamp   TimestampType = -1
	CreateTime    TimestampType = 0
	LogAppendTime TimestampType = 1
)

// Header returns the value of the last header called key.
func (r *Record) Header(key string) (value []byte, ok bool) {
	for i := len(r.Headers) - 1; i >= 0; i-- { //nolint:modernize // slices.Backward would copy each header, several times for each record
		if h := &r.Headers[i]; h.Key == key {
			return h.Value, true
		}
	}
	return nil, false
}

// Size is the number of bytes in the key, the value and the headers.
func (r *Record) Size() int { return len(r.Key) + len(r.Value) + HeadersSize(r.Headers) }

// HeadersSize is the number of bytes in the headers' keys and values.
func HeadersSize(headers []Header) (n int) {
	for i := range headers {
		n += len(headers[i].Key) + len(headers[i].Value)
	}
	return n
}

// Size is the sum of the records' sizes.
func Size(records []Record) (n int) {
	for i := range records {
		n += records[i].Size()
	}
	return n
}

// A Range is the half-open interval [From, Until) of offsets or of timestamps.
type Range struct {
	From  int64 `json:"from"`
	Until int64 `json:"until"`
}

// All returns the range that leaves nothing out.
func All() Range { return Range{From: math.MinInt64, Until: math.MaxInt64} }

// Empty reports whether r holds nothing.
func (r Range) Empty() bool { return r.From >= r.Until }

// Contains reports whether r holds n. An Until of math.MaxInt64 means no end.
func (r Range) Contains(n int64) bool {
	return r.From <= n && (n < r.Until || r.Until == math.MaxInt64)
}

// Intersect returns what r and o have in common, which may be empty.
func (r Range) Intersect(o Range) Range {
	return Range{From: max(r.From, o.From), Until: min(r.Until, o.Until)}
}
