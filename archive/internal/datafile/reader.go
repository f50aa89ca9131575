package datafile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding"

	"github.com/reprise-stream/reprise/internal/record"
)

// Decode returns the group's records, given the file's bytes in g.Bytes. They
// share no memory with body or with the records of any other call.
func (g *Group) Decode(body []byte) ([]record.Record, error) {
	if err := g.Check(body); err != nil {
		return nil, err
	}
	d := decoder{room: rooms.Get().(*room), group: g, body: body}
	defer rooms.Put(d.room)
	err := d.numbers()
	if err == nil {
		err = cmp.Or(d.payloads(), d.headers())
	}
	if err != nil {
		return nil, fmt.Errorf("the row group of offsets %d to %d: %w", g.Offsets.From, g.Offsets.Until-1, err)
	}
	return d.records, nil
}

// room is the memory that decoding needs beside what it returns.
type room struct {
	offsets, times                    []int64
	partitions, types, epochs, counts []int32
	repeats, levels                   []uint8
}

var rooms = sync.Pool{New: func() any { return new(room) }}

type decoder struct {
	*room
	group   *Group
	body    []byte
	records []record.Record
}

func (d *decoder) chunk(column int) []byte {
	span := d.group.chunks[column]
	return d.body[span.From:span.Until]
}

// numbers makes the records, and fills in their integers.
func (d *decoder) numbers() error {
	rows := d.group.rows
	err := cmp.Or(
		readInts(d.chunk(colPartition), rows, &d.partitions, encoding.Encoding.DecodeInt32),
		readInts(d.chunk(colOffset), rows, &d.offsets, encoding.Encoding.DecodeInt64),
		readInts(d.chunk(colTimestampMS), rows, &d.times, encoding.Encoding.DecodeInt64),
		readInts(d.chunk(colTimestampType), rows, &d.types, encoding.Encoding.DecodeInt32),
		readInts(d.chunk(colLeaderEpoch), rows, &d.epochs, encoding.Encoding.DecodeInt32),
	)
	if err != nil {
		return err
	}
	d.records = make([]record.Record, rows)
	for i := range d.records {
		r := &d.records[i]
		r.Partition, r.Offset, r.LeaderEpoch = d.partitions[i], d.offsets[i], d.epochs[i]
		r.Timestamp, r.TimestampType = d.times[i], record.TimestampType(d.types[i])
	}
	return nil
}

func (d *decoder) payloads() error {
	optional := byteColumn{defined: 1}
	return cmp.Or(
		optional.read(d.chunk(colKey), len(d.records), d.room, func(row int, _ uint8, key []byte) { d.records[row].Key = key }),
		optional.read(d.chunk(colValue), len(d.records), d.room, func(row int, _ uint8, value []byte) { d.records[row].Value = value }),
	)
}

// headers gives each record its part of one list.
func (d *decoder) headers() error {
	var all []record.Header
	d.counts = slices.Grow(d.counts[:0], len(d.records))[:len(d.records)]
	clear(d.counts)
	names := map[string]string{} // the same few recur in every record
	err := byteColumn{repeated: true, defined: headerPresent}.read(d.chunk(colHeaderKey), len(d.records), d.room, func(row int, level uint8, key []byte) {
		if level == noHeaders {
			return
		}
		if all == nil {
			all = make([]record.Header, 0, len(d.records))
		}
		if d.counts[row]++; row > 0 {
			// Most records have the headers of the one before.
			if before := int(d.counts[row-1]); before > 0 && all[len(all)-before].Key == string(key) {
				all = append(all, record.Header{Key: all[len(all)-before].Key})
				return
			}
		}
		name, seen := names[string(key)]
		if !seen {
			name = string(key)
			names[name] = name
		}
		all = append(all, record.Header{Key: name})
	})
	if err != nil || len(all) == 0 {
		return err
	}
	err = cmp.Or(
		d.headerField(colHeaderValue, all, func(h *record.Header, value []byte) { h.Value = value }),
		d.headerField(colHeaderKeyBytes, all, func(h *record.Header, exact []byte) { h.Key = string(exact) }),
	)
	for row, n := range d.counts {
		if n > 0 {
			d.records[row].Headers, all = all[:n:n], all[n:]
		}
	}
	return err
}

// headerField calls set for each header whose optional field is not null.
func (d *decoder) headerField(column int, all []record.Header, set func(*record.Header, []byte)) error {
	n := 0
	err := byteColumn{repeated: true, defined: headerField}.read(d.chunk(column), len(d.records), d.room, func(_ int, level uint8, value []byte) {
		if level == headerField && n < len(all) {
			set(&all[n], value)
		}
		if level != noHeaders {
			n++
		}
	})
	if err == nil && n != len(all) {
		return errors.New("the header columns differ in length")
	}
	return err
}
