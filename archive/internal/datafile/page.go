package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/archive/internal/parquetmeta"
)

// Pages are taken apart here, with the library's codecs, because its own readers
// want the whole footer kept and hand out memory that they use again.

var errShortPage = errors.New("a page ends early")

// A page is a data page or a dictionary, decompressed into memory of its own.
type page struct {
	size     int // the number of values, nulls included
	encoding format.Encoding
	data     []byte // what has not been decoded yet

	dictionary bool
}

// readPages decompresses a column chunk.
func readPages(chunk []byte) ([]page, error) {
	var pages []page
	for len(chunk) > 0 {
		var header format.PageHeader
		size, err := parquetmeta.Decode(chunk, &header)
		if err != nil {
			return nil, err
		}
		body, rest, ok := split(chunk[size:], int(header.CompressedPageSize))
		if !ok || header.UncompressedPageSize < 0 {
			return nil, errShortPage
		}
		p := page{size: int(header.DataPageHeader.V.NumValues), encoding: header.DataPageHeader.V.Encoding}
		if header.Type == format.DictionaryPage {
			p = page{size: int(header.DictionaryPageHeader.V.NumValues), dictionary: true}
		} else if header.Type != format.DataPage {
			return nil, fmt.Errorf("a page is of type %v", header.Type)
		}
		// The decoder is faster when it has room to overshoot.
		data, err := codec.Decode(make([]byte, 0, int(header.UncompressedPageSize)+64), body)
		if err != nil {
			return nil, err
		}
		p.data = data
		pages, chunk = append(pages, p), rest
	}
	return pages, nil
}

// split caps head, so that appending to it cannot reach rest.
func split(b []byte, n int) (head, rest []byte, ok bool) {
	if n < 0 || n > len(b) {
		return nil, nil, false
	}
	return b[:n:n], b[n:], true
}

// next takes the bytes that follow a 32-bit length: a run of levels, or a value.
func (p *page) next() (b []byte, ok bool) {
	if len(p.data) < 4 {
		return nil, false
	}
	b, p.data, ok = split(p.data[4:], int(binary.LittleEndian.Uint32(p.data)))
	return b, ok
}

// levels takes repetition or definition levels that go up to highest, 1 or 2. They
// are good until room is used again.
func (p *page) levels(highest uint8, room *[]uint8) ([]uint8, error) {
	encoded, ok := p.next()
	if !ok {
		return nil, errShortPage
	}
	levels, err := (&rle.Encoding{BitWidth: int(highest)}).DecodeLevels(*room, encoded)
	if err != nil {
		return nil, err
	}
	*room = levels
	if levels, _, ok = split(levels, p.size); !ok {
		return nil, errShortPage
	}
	return levels, nil
}

// readInts replaces all with a required integer column that has that many rows.
func readInts[T int32 | int64](chunk []byte, rows int, all *[]T, decode func(encoding.Encoding, []T, []byte) ([]T, error)) error {
	pages, err := readPages(chunk)
	if err != nil {
		return err
	}
	*all = (*all)[:0]
	for _, p := range pages {
		values, err := decode(parquet.LookupEncoding(p.encoding), (*all)[len(*all):], p.data)
		if err != nil {
			return err
		}
		*all = append(*all, values...)
	}
	if len(*all) != rows {
		return fmt.Errorf("a column has %d values for %d rows", len(*all), rows)
	}
	return nil
}

// A byteColumn says how a column of bytes is nested.
type byteColumn struct {
	repeated bool
	defined  uint8 // the definition level of a value that is not null
}

// read calls visit with each value, nil for null, and with its row and its
// definition level. The values point into the pages.
func (c byteColumn) read(chunk []byte, rows int, room *room, visit func(row int, level uint8, value []byte)) error {
	pages, err := readPages(chunk)
	if err != nil {
		return err
	}
	row := -1
	for _, p := range pages {
		repeats, levels, err := c.levels(&p, room)
		if err != nil {
			return err
		}
		for i, level := range levels {
			if !c.repeated || repeats[i] == 0 {
				row++
			}
			value, ok := []byte(nil), true
			if level == c.defined {
				value, ok = p.next()
			}
			if !ok || row < 0 || row >= rows {
				return errors.New("a column's values do not fit its rows")
			}
			visit(row, level, value)
		}
	}
	if row+1 != rows {
		return errShortPage
	}
	return nil
}

func (c byteColumn) levels(p *page, room *room) (repeats, levels []uint8, err error) {
	if p.encoding != format.Plain {
		return nil, nil, fmt.Errorf("a page of bytes is encoded as %v", p.encoding)
	}
	if c.repeated {
		if repeats, err = p.levels(1, &room.repeats); err != nil {
			return nil, nil, err
		}
	}
	levels, err = p.levels(c.defined, &room.levels)
	return repeats, levels, err
}
