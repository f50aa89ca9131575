package datafile

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/reprise-stream/reprise/internal/record"
)

// A slice ends once it spans sliceSpan of event time and holds sliceBytes. The first
// bounds what a time range fetches beyond its ends, and the second what that costs
// in compression.
const (
	sliceSpan  = int64(10 * time.Minute / time.Millisecond)
	sliceBytes = 32 << 10
)

// A sheet holds the rows of one row group, by column, until they are encoded.
type sheet struct {
	columns [columnCount]column
	slices  []slice // the last is open
	weight  int
}

// A slice is a run of a group's rows that has pages of its own.
type slice struct {
	Group
	start [columnCount]position
	size  int // of its records
}

var sheets = sync.Pool{New: func() any { return new(sheet) }}

// release gives up a sheet. One that a large record has stretched is not used again.
func (s *sheet) release() {
	if s.weight > groupWeight {
		return
	}
	for i := range s.columns {
		s.columns[i].reset()
	}
	s.slices, s.weight = s.slices[:0], 0
	sheets.Put(s)
}

func (s *sheet) end() (end [columnCount]position) {
	for i := range s.columns {
		end[i] = s.columns[i].end()
	}
	return end
}

// sliceFor returns the open slice, or a new one if r should start it.
func (s *sheet) sliceFor(r *record.Record) *slice {
	if n := len(s.slices); n > 0 {
		open := &s.slices[n-1]
		if dated := open.Times.Dated; open.size < sliceBytes || dated == nil || dated.Max-dated.Min < sliceSpan {
			return open
		}
	}
	s.slices = append(s.slices, slice{Group: Group{Offsets: record.Range{From: r.Offset}}, start: s.end()})
	return &s.slices[len(s.slices)-1]
}

func (s *sheet) add(r *record.Record, label *Label) {
	open := s.sliceFor(r)
	open.Offsets.Until = r.Offset + 1
	open.Times.add(r.Timestamp)
	open.rows++
	open.size += r.Size()

	c := &s.columns
	c[colPartition].addNumber(int64(r.Partition))
	c[colOffset].addNumber(r.Offset)
	if c[colTimestamp].addLevel(0, Dated(r.Timestamp)) {
		c[colTimestamp].addNumber(r.Timestamp * 1000)
	}
	c[colTimestampMS].addNumber(r.Timestamp)
	c[colTimestampType].addNumber(int64(r.TimestampType))
	c[colLeaderEpoch].addNumber(int64(r.LeaderEpoch))
	c[colKey].addOptional(0, r.Key)
	c[colValue].addOptional(0, r.Value)
	s.addHeaders(r.Headers)
	s.addLabel(label)
}

func (s *sheet) addHeaders(headers []record.Header) {
	c := &s.columns
	if len(headers) == 0 {
		for column := colHeaderKey; column <= colHeaderKeyBytes; column++ {
			c[column].repeats, c[column].levels = append(c[column].repeats, 0), append(c[column].levels, noHeaders)
		}
	}
	for i, h := range headers {
		// One invalid string would make the whole file unreadable to other engines.
		var exact []byte
		if !utf8.ValidString(h.Key) {
			exact, h.Key = []byte(h.Key), strings.ToValidUTF8(h.Key, "\uFFFD")
		}
		for column := colHeaderKey; column <= colHeaderKeyBytes; column++ {
			c[column].repeats = append(c[column].repeats, uint8(min(i, 1)))
		}
		names := &c[colHeaderKey]
		names.levels, names.plain = append(names.levels, headerPresent), appendPlain(names.plain, h.Key)
		c[colHeaderValue].addOptional(headerPresent, h.Value)
		c[colHeaderKeyBytes].addOptional(headerPresent, exact)
	}
}

func (s *sheet) addLabel(label *Label) {
	if ids := &s.columns[colKeySchemaID]; ids.addLevel(0, label.KeyID != nil) {
		ids.addWord(label.KeyID)
	}
	if ids := &s.columns[colValueSchemaID]; ids.addLevel(0, label.ValueID != nil) {
		ids.addWord(label.ValueID)
	}
	if versions := &s.columns[colSchemaVersion]; versions.addLevel(0, label.Version != 0) {
		var word [4]byte
		binary.LittleEndian.PutUint32(word[:], uint32(label.Version))
		versions.addWord(word[:])
	}
}

// A column holds values much as a page does. Each kind of column uses some of the fields.
type column struct {
	repeats, levels []uint8
	numbers         []int64 // integers, or indexes of words
	plain           []byte  // values of bytes, each after its length

	words   []string
	indexes map[string]int64 // of words
}

// A position is a place in a column: in its levels, and in its numbers or its bytes.
type position struct{ level, value int }

func (c *column) end() position {
	return position{level: len(c.levels), value: len(c.numbers) + len(c.plain)}
}

func (c *column) reset() {
	clear(c.words)
	clear(c.indexes)
	c.repeats, c.levels, c.numbers, c.plain, c.words = c.repeats[:0], c.levels[:0], c.numbers[:0], c.plain[:0], c.words[:0]
}

// addLevel takes the definition level at which the column is null, and returns present.
func (c *column) addLevel(null uint8, present bool) bool {
	if present {
		null++
	}
	c.levels = append(c.levels, null)
	return present
}

func (c *column) addNumber(n int64) { c.numbers = append(c.numbers, n) }

func (c *column) addOptional(null uint8, b []byte) {
	if c.addLevel(null, b != nil) {
		c.plain = appendPlain(c.plain, b)
	}
}

func (c *column) addWord(word []byte) {
	if n := len(c.numbers); n > 0 && c.words[c.numbers[n-1]] == string(word) {
		c.addNumber(c.numbers[n-1])
		return
	}
	index, known := c.indexes[string(word)]
	if !known {
		if c.indexes == nil {
			c.indexes = map[string]int64{}
		}
		index, c.words = int64(len(c.words)), append(c.words, string(word))
		c.indexes[c.words[index]] = index
	}
	c.addNumber(index)
}

// appendPlain appends bytes after their 32-bit length.
func appendPlain[T string | []byte](dst []byte, value T) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}
