// Package header names the headers that reprise writes. Each is text, and replaces
// any of its name from an earlier trip.
package header

import (
	"strconv"
	"strings"
)

// On a published record, and on a reject.
const (
	Job       = "reprise.job"
	Source    = "reprise.source"    // a Place
	Timestamp = "reprise.timestamp" // the original, in epoch milliseconds
	Repairs   = "reprise.repairs"   // names, with commas between
	Attempts  = "reprise.attempts"  // how often the record has been drained
)

// On a reject only.
const (
	Target      = "reprise.target"
	Partitioner = "reprise.partitioner" // left out if the record keeps its source's partition
	Reason      = "reprise.error.reason"
	Message     = "reprise.error.message"
	Origin      = "reprise.error.source" // its Source, once a restore has written another
)

// A Place is where a record was read. A number that is not known is -1.
type Place struct {
	Topic     string
	Partition int32
	Offset    int64
}

// Append appends topic/partition/offset.
func (p Place) Append(dst []byte) []byte {
	dst = append(append(dst, p.Topic...), '/')
	dst = append(strconv.AppendInt(dst, int64(p.Partition), 10), '/')
	return strconv.AppendInt(dst, p.Offset, 10)
}

func (p Place) String() string { return string(p.Append(nil)) }

// ParsePlace is the inverse of Append.
func ParsePlace(text []byte) (Place, bool) {
	parts := strings.SplitN(string(text), "/", 3)
	if len(parts) != 3 {
		return Place{}, false
	}
	partition, errP := strconv.ParseInt(parts[1], 10, 32)
	offset, errO := strconv.ParseInt(parts[2], 10, 64)
	if errP != nil || errO != nil || partition < -1 || offset < -1 {
		return Place{}, false
	}
	return Place{Topic: parts[0], Partition: int32(partition), Offset: offset}, true
}
