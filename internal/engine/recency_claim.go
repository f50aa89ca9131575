package engine

import (
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/header"
	"github.com/reprise-stream/reprise/internal/record"
)

// A vintage is what puts one value of a key before or after another.
type vintage struct {
	origin    header.Place // zero if it is not known
	timestamp int64
}

// follows goes by offsets where the two have been in one partition, since clocks tie and differ.
func (v vintage) follows(o vintage) bool {
	if samePartition(v.origin, o.origin) {
		return v.origin.Offset > o.origin.Offset
	}
	return v.timestamp > o.timestamp
}

func samePartition(a, b header.Place) bool {
	return a.Topic != "" && a.Topic == b.Topic && a.Partition == b.Partition
}

// A claim is a letter's to hold its key's newest value.
type claim struct {
	vintage
	at     header.Place // on the dead-letter topic
	values [2]uint64    // hashes of the value, as it was and as it will be

	home    bool // its origin has the name of its destination
	undated bool // it was in its destination, and only its value can tell where
	reject  bool // of reprise's own

	wasThere bool  // its key has had a value in its destination
	exposed  int64 // the time since which a tombstone for its key may have been written
}

var valueSeed = maphash.MakeSeed()

func claimOf(o *outcome) claim {
	l := o.letter
	c := claim{
		vintage: vintage{timestamp: l.view.Timestamp}, at: l.at,
		values:  [2]uint64{maphash.Bytes(valueSeed, l.view.Value), maphash.Bytes(valueSeed, o.message.Value)},
		undated: l.Undated && l.Topic == o.message.Topic, reject: l.Dialect == dlq.Reprise,
	}
	if origin, known := l.Origin(); known {
		c.origin, c.home = origin, origin.Topic == o.message.Topic
	}
	if c.wasThere, c.exposed = c.home || c.undated, c.timestamp; l.Writer == dlq.Reprise {
		c.wasThere, c.exposed = false, l.written // its replay published what followed it after that
	}
	return c
}

// A standing is that of a record of the destination to a claim to its key.
type standing int

const (
	notNewer standing = iota
	newer
	newerUnlessFollowed // by theOriginal
	theOriginal         // the record that failed
)

func newerIf(later bool) standing {
	if later {
		return newer
	}
	return notNewer
}

// judge takes the destination's records in the order of their offsets.
func (c *claim) judge(r *record.Record) standing {
	seen := vintageOf(r)
	_, drained := r.Header(header.Attempts) // and so older than its offset
	switch {
	case c.undated && c.hasValue(r):
		return theOriginal
	case c.undated:
		return newerUnlessFollowed
	case drained && seen.timestamp == c.timestamp && samePartition(seen.origin, c.at):
		return newerIf(seen.origin.Offset > c.at.Offset) // they failed in order
	case drained || !c.home || r.Partition != c.origin.Partition || (c.reject && samePartition(seen.origin, c.origin)):
		return newerIf(seen.follows(c.vintage))
	case r.Offset > c.origin.Offset:
		return newer
	// The offsets may be those of another topic of the name: on another cluster, or
	// before it was recreated or restored. Only the original shows that they are not.
	case r.Offset == c.origin.Offset && (c.hasValue(r) || r.Timestamp == c.timestamp):
		return theOriginal
	case seen.timestamp > c.timestamp:
		return newerUnlessFollowed
	}
	return notNewer
}

func (c *claim) hasValue(r *record.Record) bool {
	return slices.Contains(c.values[:], maphash.Bytes(valueSeed, r.Value))
}

// vintageOf prefers a record's provenance, if it has one.
func vintageOf(r *record.Record) vintage {
	v := vintage{timestamp: r.Timestamp}
	text, _ := r.Header(header.Source)
	v.origin, _ = header.ParsePlace(text)
	text, _ = r.Header(header.Timestamp)
	if original, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		v.timestamp = original
	}
	return v
}
