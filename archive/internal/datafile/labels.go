package datafile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/internal/record"
)

// DecodeLabelled is like Decode, and also returns each record's derived columns
// as they were written, which a later registry might give otherwise.
func (g *Group) DecodeLabelled(body []byte) ([]record.Record, []Label, error) {
	records, err := g.Decode(body)
	if err != nil {
		return nil, nil, err
	}
	d, labels := decoder{group: g, body: body}, make([]Label, len(records))
	err = cmp.Or(
		d.dictionary(colKeySchemaID, (*page).next, func(row int, id []byte) { labels[row].KeyID = id }),
		d.dictionary(colValueSchemaID, (*page).next, func(row int, id []byte) { labels[row].ValueID = id }),
		d.dictionary(colSchemaVersion, (*page).nextInt32, func(row int, n []byte) { labels[row].Version = int32(binary.LittleEndian.Uint32(n)) }),
	)
	if err != nil {
		return nil, nil, fmt.Errorf("the row group of offsets %d to %d: %w", g.Offsets.From, g.Offsets.Until-1, err)
	}
	return records, labels, nil
}

func (p *page) nextInt32() (b []byte, ok bool) {
	b, p.data, ok = split(p.data, 4)
	return b, ok
}

var errBadDictionary = errors.New("a column does not fit its dictionary or its rows")

// dictionary calls set for each row of a dictionary-encoded column that is not null.
func (d *decoder) dictionary(column int, next func(*page) ([]byte, bool), set func(row int, value []byte)) error {
	pages, err := readPages(d.chunk(column))
	if err != nil {
		return err
	}
	var words [][]byte
	if len(pages) > 0 && pages[0].dictionary {
		for range pages[0].size {
			word, ok := next(&pages[0])
			if !ok {
				return errShortPage
			}
			words = append(words, word)
		}
		pages = pages[1:]
	}
	row := 0
	for _, p := range pages {
		levels, indexes, err := p.indexes()
		if err != nil {
			return err
		}
		for _, level := range levels {
			if level == 1 {
				if row >= d.group.rows || len(indexes) == 0 || uint32(indexes[0]) >= uint32(len(words)) {
					return errBadDictionary
				}
				set(row, words[indexes[0]])
				indexes = indexes[1:]
			}
			row++
		}
	}
	if row != d.group.rows {
		return errBadDictionary
	}
	return nil
}

// indexes decodes a page that refers to a dictionary.
func (p *page) indexes() (levels []uint8, indexes []int32, err error) {
	if p.encoding != format.RLEDictionary {
		return nil, nil, fmt.Errorf("a page of a derived column is encoded as %v", p.encoding)
	}
	if levels, err = p.levels(1, &levels); err != nil {
		return nil, nil, err
	}
	indexes, err = parquet.RLEDictionary.DecodeInt32(nil, p.data)
	return levels, indexes, err
}
