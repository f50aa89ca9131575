package datafile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

const (
	// groupWeight bounds the memory that a row group takes once it is read.
	groupWeight = 1 << 20
	// What a record and a header take in memory, beside their bytes.
	recordWeight, headerWeight = 128, 48
	// maxGroups keeps the footer small, however well the records compress.
	maxGroups = 128
	// stride is the number of rows that are turned into columns at a time.
	stride = 256

	magicSize   = 4
	trailerSize = 4 + magicSize // the footer's length comes first
)

var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// A Label holds a record's derived columns. Zero values are stored as null.
type Label struct {
	KeyID, ValueID []byte
	Version        int32
}

// Info describes a finished file.
type Info struct {
	Records      int64  `json:"records"`
	Bytes        int64  `json:"bytes"`
	NullKeys     int64  `json:"nullKeys"`
	Tombstones   int64  `json:"tombstones"`
	Times        Times  `json:"times"`
	Digest       string `json:"sha256"`
	FooterSize   int64  `json:"footerSize"`
	FooterDigest string `json:"footerSha256"`
}

// Count adds a record to those that i describes.
func (i *Info) Count(r *record.Record) {
	i.Times.add(r.Timestamp)
	i.Records++
	i.Bytes += int64(r.Size())
	if r.Key == nil {
		i.NullKeys++
	}
	if r.Value == nil {
		i.Tombstones++
	}
}

// SameRecords reports whether i and o agree on all that Count counts.
func (i *Info) SameRecords(o Info) bool {
	return i.Records == o.Records && i.Bytes == o.Bytes && i.NullKeys == o.NullKeys && i.Tombstones == o.Tombstones &&
		i.Times.All.equal(o.Times.All) && i.Times.Dated.equal(o.Times.Dated)
}

// Weight is about the memory that the file's records take once they are read.
func (i *Info) Weight() int64 { return i.Bytes + i.Records*recordWeight }

// MaxWeight is the Weight at which a file is full, however small it is.
const MaxWeight = maxGroups * groupWeight

// A Writer builds one file in memory.
type Writer struct {
	body    bytes.Buffer
	parquet *parquet.GenericWriter[row]
	columns [columnCount][]parquet.Value // rows that the library has not seen yet
	names   []byte                       // their header keys
	info    Info
	groups  []Group
	group   Group // the open one
	weight  int   // of the open group
}

// NewWriter starts a file.
func NewWriter() *Writer {
	w := &Writer{groups: []Group{}, names: []byte{}}
	options := []parquet.WriterOption{
		schema, parquet.Compression(codec), parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
		parquet.PageBufferSize(groupWeight),
		parquet.WriteBufferSize(0), // so that body ends where a row group does
	}
	// Statistics would copy whole payloads into the footer.
	for _, path := range schema.Columns()[colKey : colHeaderKeyBytes+1] {
		options = append(options, parquet.SkipPageBounds(path...), parquet.SkipPageStatistics(path...))
	}
	w.parquet = parquet.NewGenericWriter[row](&w.body, options...)
	return w
}

// Grow makes room for a file of that size, which spares the copies of growing to it.
func (w *Writer) Grow(size int) { w.body.Grow(size) }

// Full reports whether the file has reached size bytes, or should end anyway.
func (w *Writer) Full(size int) bool { return w.body.Len() >= size || len(w.groups) >= maxGroups }

// Append adds records, which go on in offset order, each with its label. It
// keeps no reference to either.
func (w *Writer) Append(records []record.Record, labels []Label) error {
	for i := range records {
		r := &records[i]
		weight := r.Size() + recordWeight + len(r.Headers)*headerWeight
		var err error
		if w.weight+weight > groupWeight {
			err = w.endGroup()
		} else if len(w.columns[colOffset]) == stride {
			err = w.drain()
		}
		if err != nil {
			return err
		}
		w.count(r)
		w.weight += weight
		w.addRow(r, labels[i])
	}
	return w.drain()
}

func (w *Writer) count(r *record.Record) {
	if w.weight == 0 {
		w.group.Offsets.From = r.Offset
	}
	w.group.Offsets.Until = r.Offset + 1
	w.group.Times.add(r.Timestamp)
	w.info.Count(r)
}

func (w *Writer) addRow(r *record.Record, label Label) {
	w.put(colPartition, 0, 0, parquet.Int32Value(r.Partition))
	w.put(colOffset, 0, 0, parquet.Int64Value(r.Offset))
	w.putOptional(colTimestamp, Dated(r.Timestamp), parquet.Int64Value(r.Timestamp*1000))
	w.put(colTimestampMS, 0, 0, parquet.Int64Value(r.Timestamp))
	w.put(colTimestampType, 0, 0, parquet.Int32Value(int32(r.TimestampType)))
	w.put(colLeaderEpoch, 0, 0, parquet.Int32Value(r.LeaderEpoch))
	w.putBytes(colKey, 0, 0, r.Key)
	w.putBytes(colValue, 0, 0, r.Value)
	w.addHeaders(r.Headers)
	w.putBytes(colKeySchemaID, 0, 0, label.KeyID)
	w.putBytes(colValueSchemaID, 0, 0, label.ValueID)
	w.putOptional(colSchemaVersion, label.Version != 0, parquet.Int32Value(label.Version))
}

func (w *Writer) addHeaders(headers []record.Header) {
	if len(headers) == 0 {
		for column := colHeaderKey; column <= colHeaderKeyBytes; column++ {
			w.put(column, 0, noHeaders, parquet.NullValue())
		}
	}
	for i, h := range headers {
		// One invalid string would make the whole file unreadable to other engines.
		var exact []byte
		if !utf8.ValidString(h.Key) {
			exact, h.Key = []byte(h.Key), strings.ToValidUTF8(h.Key, "\uFFFD")
		}
		repeat := min(i, 1)
		w.names = append(w.names, h.Key...)
		w.put(colHeaderKey, repeat, headerPresent, parquet.ByteArrayValue(w.names[len(w.names)-len(h.Key):]))
		w.putBytes(colHeaderValue, repeat, headerPresent, h.Value)
		w.putBytes(colHeaderKeyBytes, repeat, headerPresent, exact)
	}
}

func (w *Writer) put(column, repeat, defined int, v parquet.Value) {
	w.columns[column] = append(w.columns[column], v.Level(repeat, defined, column))
}

func (w *Writer) putOptional(column int, present bool, v parquet.Value) {
	if present {
		w.put(column, 0, 1, v)
	} else {
		w.put(column, 0, 0, parquet.NullValue())
	}
}

// putBytes takes the definition level at which the column is null.
func (w *Writer) putBytes(column, repeat, null int, b []byte) {
	if b == nil {
		w.put(column, repeat, null, parquet.NullValue())
	} else {
		w.put(column, repeat, null+1, parquet.ByteArrayValue(b))
	}
}

// drain has the library copy the waiting rows.
func (w *Writer) drain() error {
	if len(w.columns[colOffset]) == 0 {
		return nil // the library makes a bad pointer of a nil slice
	}
	for i, column := range w.parquet.ColumnWriters() {
		if _, err := column.WriteRowValues(w.columns[i]); err != nil {
			return err
		}
		clear(w.columns[i])
		w.columns[i] = w.columns[i][:0]
	}
	w.names = w.names[:0]
	return nil
}

func (w *Writer) endGroup() error {
	if w.weight == 0 {
		return nil
	}
	from := max(w.body.Len(), magicSize)
	if err := w.drain(); err != nil {
		return err
	}
	if err := w.parquet.Flush(); err != nil {
		return err
	}
	w.group.Bytes = record.Range{From: int64(from), Until: int64(w.body.Len())}
	w.group.Digest = store.Digest(w.body.Bytes()[from:])
	w.groups = append(w.groups, w.group)
	w.group, w.weight = Group{}, 0
	return nil
}

// Finish ends the file, which may have no rows, and returns its bytes.
func (w *Writer) Finish() ([]byte, Info, error) {
	if err := w.endGroup(); err != nil {
		return nil, Info{}, err
	}
	groups, err := json.Marshal(w.groups)
	if err != nil {
		return nil, Info{}, err
	}
	w.parquet.SetKeyValueMetadata(groupsKey, string(groups))
	if err := w.parquet.Close(); err != nil {
		return nil, Info{}, err
	}
	body := w.body.Bytes()
	footer := int(binary.LittleEndian.Uint32(body[len(body)-trailerSize:])) + trailerSize
	w.info.Digest = store.Digest(body)
	w.info.FooterSize, w.info.FooterDigest = int64(footer), store.Digest(body[len(body)-footer:])
	return body, w.info, nil
}
