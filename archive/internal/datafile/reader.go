package datafile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// Decode returns the group's records, given the file's bytes in g.Bytes. They
// share no memory with body or with the records of any other call.
func (g *Group) Decode(body []byte) ([]record.Record, error) {
	if int64(len(body)) != g.Bytes.Until-g.Bytes.From || store.Digest(body) != g.Digest {
		return nil, fmt.Errorf("the row group of offsets %d to %d does not match its checksum", g.Offsets.From, g.Offsets.Until-1)
	}
	d := decoder{group: g, body: body}
	err := d.numbers()
	if err == nil {
		err = cmp.Or(d.payloads(), d.headers())
	}
	if err != nil {
		return nil, fmt.Errorf("the row group of offsets %d to %d: %w", g.Offsets.From, g.Offsets.Until-1, err)
	}
	return d.records, nil
}

type decoder struct {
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
	partitions, err1 := readInts(d.chunk(colPartition), rows, encoding.Encoding.DecodeInt32)
	offsets, err2 := readInts(d.chunk(colOffset), rows, encoding.Encoding.DecodeInt64)
	times, err3 := readInts(d.chunk(colTimestampMS), rows, encoding.Encoding.DecodeInt64)
	types, err4 := readInts(d.chunk(colTimestampType), rows, encoding.Encoding.DecodeInt32)
	epochs, err5 := readInts(d.chunk(colLeaderEpoch), rows, encoding.Encoding.DecodeInt32)
	if err := cmp.Or(err1, err2, err3, err4, err5); err != nil {
		return err
	}
	d.records = make([]record.Record, rows)
	for i := range d.records {
		r := &d.records[i]
		r.Partition, r.Offset, r.LeaderEpoch = partitions[i], offsets[i], epochs[i]
		r.Timestamp, r.TimestampType = times[i], record.TimestampType(types[i])
	}
	return nil
}

func (d *decoder) payloads() error {
	optional := byteColumn{defined: 1}
	return cmp.Or(
		optional.read(d.chunk(colKey), len(d.records), func(row int, _ uint8, key []byte) { d.records[row].Key = key }),
		optional.read(d.chunk(colValue), len(d.records), func(row int, _ uint8, value []byte) { d.records[row].Value = value }),
	)
}

// headers gives each record its part of one list.
func (d *decoder) headers() error {
	var all []record.Header
	counts := make([]int, len(d.records))
	names := map[string]string{} // the same few recur in every record
	err := byteColumn{repeated: true, defined: headerPresent}.read(d.chunk(colHeaderKey), len(d.records), func(row int, level uint8, key []byte) {
		if level == noHeaders {
			return
		}
		name, seen := names[string(key)]
		if !seen {
			name = string(key)
			names[name] = name
		}
		if all == nil {
			all = make([]record.Header, 0, len(d.records))
		}
		all = append(all, record.Header{Key: name})
		counts[row]++
	})
	if err != nil || len(all) == 0 {
		return err
	}
	err = cmp.Or(
		d.headerField(colHeaderValue, all, func(h *record.Header, value []byte) { h.Value = value }),
		d.headerField(colHeaderKeyBytes, all, func(h *record.Header, exact []byte) { h.Key = string(exact) }),
	)
	for row, n := range counts {
		if n > 0 {
			d.records[row].Headers, all = all[:n:n], all[n:]
		}
	}
	return err
}

// headerField calls set for each header whose optional field is not null.
func (d *decoder) headerField(column int, all []record.Header, set func(*record.Header, []byte)) error {
	n := 0
	err := byteColumn{repeated: true, defined: headerField}.read(d.chunk(column), len(d.records), func(_ int, level uint8, value []byte) {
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
