package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/internal/record"
)

// Pages are put together here, with the library's codecs, because its own writers take
// each value in a box, copy it several times, and do not say where a page lies.

// A chunk writes one column of one row group.
type chunk struct {
	*scratch
	leaf   *parquet.LeafColumn
	column *column
	file   *bytes.Buffer
	meta   format.ColumnMetaData
}

// scratch is the memory in which pages are made.
type scratch struct {
	page, encoded, compressed []byte
	narrow                    []int32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// write adds a page for each of the slices, or one for all if the column is derived.
func (c *chunk) write(index int, parts []slice) error {
	c.meta = format.ColumnMetaData{
		Type:         format.Type(c.leaf.Node.Type().Kind()),
		Encoding:     c.encodings(),
		PathInSchema: c.leaf.Path,
		Codec:        codec.CompressionCodec(),
		Statistics:   c.statistics(),
	}
	if c.encoding() == format.RLEDictionary {
		c.meta.DictionaryPageOffset = int64(c.file.Len())
		if err := c.writeDictionary(); err != nil {
			return err
		}
	}
	c.meta.DataPageOffset = int64(c.file.Len())
	if derived(index) {
		return c.writeData(position{}, c.column.end())
	}
	for i := range parts {
		from, until := int64(c.file.Len()), c.column.end()
		if i+1 < len(parts) {
			until = parts[i+1].start[index]
		}
		if err := c.writeData(parts[i].start[index], until); err != nil {
			return err
		}
		parts[i].chunks[index] = record.Range{From: from, Until: int64(c.file.Len())}
	}
	return nil
}

func (c *chunk) encoding() format.Encoding { return c.leaf.Node.Encoding().Encoding() }

func (c *chunk) encodings() []format.Encoding {
	all := []format.Encoding{c.encoding()}
	if c.encoding() == format.RLEDictionary {
		all = append(all, format.Plain)
	}
	if c.leaf.MaxDefinitionLevel > 0 {
		all = append(all, format.RLE)
	}
	slices.Sort(all)
	return all
}

// statistics let other engines skip row groups. Bounds of bytes would copy whole
// payloads into the footer, so those have none.
func (c *chunk) statistics() (s format.Statistics) {
	levels, numbers, kind := c.column.levels, c.column.numbers, c.leaf.Node.Type()
	s.NullCount = int64(len(levels) - bytes.Count(levels, []byte{byte(c.leaf.MaxDefinitionLevel)}))
	switch {
	case len(numbers) == 0:
	case c.encoding() == format.RLEDictionary:
		compare := func(a, b string) int { return kind.Compare(kind.Kind().Value([]byte(a)), kind.Kind().Value([]byte(b))) }
		s.MinValue, s.MaxValue = []byte(slices.MinFunc(c.column.words, compare)), []byte(slices.MaxFunc(c.column.words, compare))
	default:
		plain := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n))[:kind.Length()/8] }
		s.MinValue, s.MaxValue = plain(slices.Min(numbers)), plain(slices.Max(numbers))
	}
	return s
}

func (c *chunk) writeDictionary() error {
	c.page = c.page[:0]
	for _, word := range c.column.words {
		if c.meta.Type == format.ByteArray {
			c.page = appendPlain(c.page, word)
		} else {
			c.page = append(c.page, word...)
		}
	}
	return c.writePage(&format.PageHeader{
		Type:                 format.DictionaryPage,
		DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(len(c.column.words)), Encoding: format.Plain}),
	})
}

func (c *chunk) writeData(from, until position) error {
	c.page = c.page[:0]
	count := until.value - from.value
	if c.leaf.MaxRepetitionLevel > 0 {
		if err := c.putLevels(c.column.repeats[from.level:until.level], c.leaf.MaxRepetitionLevel); err != nil {
			return err
		}
	}
	if c.leaf.MaxDefinitionLevel > 0 {
		count = until.level - from.level
		if err := c.putLevels(c.column.levels[from.level:until.level], c.leaf.MaxDefinitionLevel); err != nil {
			return err
		}
	}
	if err := c.putValues(from.value, until.value); err != nil {
		return err
	}
	c.meta.NumValues += int64(count)
	return c.writePage(&format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(count), Encoding: c.encoding(), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})})
}

// putLevels takes levels that go up to highest, 1 or 2.
func (c *chunk) putLevels(levels []uint8, highest int) (err error) {
	c.encoded, err = (&rle.Encoding{BitWidth: highest}).EncodeLevels(c.encoded, levels)
	c.page = appendPlain(c.page, c.encoded)
	return err
}

func (c *chunk) putValues(from, until int) (err error) {
	switch {
	case c.encoding() == format.Plain:
		c.page = append(c.page, c.column.plain[from:until]...)
		return nil
	case c.meta.Type == format.Int64:
		c.encoded, err = c.leaf.Node.Encoding().EncodeInt64(c.encoded, c.column.numbers[from:until])
	default:
		c.narrow = slices.Grow(c.narrow[:0], until-from)[:until-from]
		for i, n := range c.column.numbers[from:until] {
			c.narrow[i] = int32(n)
		}
		c.encoded, err = c.leaf.Node.Encoding().EncodeInt32(c.encoded, c.narrow)
	}
	c.page = append(c.page, c.encoded...)
	return err
}

// writePage compresses c.page, and adds it to the file.
func (c *chunk) writePage(header *format.PageHeader) (err error) {
	if c.compressed, err = codec.Encode(c.compressed, c.page); err != nil {
		return err
	}
	if max(len(c.page), len(c.compressed)) > math.MaxInt32 {
		return errors.New("a record is too large for a Parquet page")
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(c.page)), int32(len(c.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(c.compressed))
	before := c.file.Len()
	if err := writeThrift(c.file, header); err != nil {
		return err
	}
	c.meta.TotalUncompressedSize += int64(c.file.Len() - before + len(c.page))
	c.file.Write(c.compressed)
	c.meta.TotalCompressedSize += int64(c.file.Len() - before)
	return nil
}

func writeThrift[T any](file *bytes.Buffer, value *T) error {
	return thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(file)).Encode(value)
}
