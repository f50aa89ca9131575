package match

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/reprise-stream/reprise/internal/record"
)

// A Print stands for a record's contents, within one process.
type Print struct {
	Key, Value, Headers uint64
	Timestamp           int64
}

var seed = maphash.MakeSeed()

// PrintOf tells null from empty, and heeds the order of headers. It leaves out those
// whose name is ignored, unless that is "".
func PrintOf(key, value []byte, headers []record.Header, timestamp int64, ignored string) Print {
	p := Print{Key: Hash(key), Value: Hash(value), Timestamp: timestamp}
	for _, h := range headers {
		if ignored == "" || h.Key != ignored {
			p.Headers = maphash.Comparable(seed, [3]uint64{p.Headers, maphash.String(seed, h.Key), Hash(h.Value)})
		}
	}
	return p
}

// Hash is 0 for null.
func Hash(b []byte) uint64 {
	if b == nil {
		return 0
	}
	return maphash.Bytes(seed, b)
}

// Differing names the parts in which two records differ.
func (p Print) Differing(o Print) (parts []string) {
	for i, differs := range []bool{p.Key != o.Key, p.Value != o.Value, p.Headers != o.Headers, p.Timestamp != o.Timestamp} {
		if differs {
			parts = append(parts, []string{"key", "value", "headers", "timestamp"}[i])
		}
	}
	return parts
}

// An Origin is a record's place in the source.
type Origin struct {
	Partition int32
	Offset    int64
}

// Nowhere is the origin of a record that does not name one.
var Nowhere = Origin{-1, -1}

// An Entry is a record that is expected in a partition, or that is found there.
type Entry struct {
	Print
	From Origin
	// Offset is where it was found, or the first at which it could have been.
	Offset int64
	// Drained marks one that says it has come through a drain.
	Drained bool
	// Superseded marks a missing one that compaction may take, by what else is expected.
	Superseded bool

	turn int64 // among the expected, from 1
}

// EntryBytes is about what it costs to hold an entry.
const EntryBytes = 256

// A pool holds entries by their contents. Equal ones stay in the order that they came in.
type pool struct {
	byPrint map[Print][]Entry
	size    int
}

func (p *pool) add(e Entry) {
	if p.byPrint == nil {
		p.byPrint = map[Print][]Entry{}
	}
	p.byPrint[e.Print] = append(p.byPrint[e.Print], e)
	p.size++
}

// take removes the first with those contents that is at or after an offset.
func (p *pool) take(contents Print, offset int64) (Entry, bool) {
	equal := p.byPrint[contents]
	i := slices.IndexFunc(equal, func(e Entry) bool { return e.Offset >= offset })
	if i < 0 {
		return Entry{}, false
	}
	taken := equal[i]
	copy(equal[1:], equal[:i])
	p.set(contents, equal[1:])
	p.size--
	return taken, true
}

func (p *pool) set(contents Print, equal []Entry) {
	if len(equal) == 0 {
		delete(p.byPrint, contents)
	} else {
		p.byPrint[contents] = equal
	}
}

// remove takes out those that are chosen, and returns them in order.
func (p *pool) remove(chosen func(Entry) bool) (removed []Entry) {
	for contents, equal := range p.byPrint {
		p.set(contents, slices.DeleteFunc(equal, func(e Entry) bool {
			if !chosen(e) {
				return false
			}
			removed = append(removed, e)
			return true
		}))
	}
	p.size -= len(removed)
	slices.SortFunc(removed, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(a.Offset, b.Offset)) })
	return removed
}

func all(Entry) bool { return true }

// furthest returns the highest source offset.
func (p *pool) furthest() (offset int64) {
	for _, equal := range p.byPrint {
		for _, e := range equal {
			offset = max(offset, e.From.Offset)
		}
	}
	return offset
}
