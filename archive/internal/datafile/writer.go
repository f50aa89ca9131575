package datafile

import (
	"sync"

	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/reprise-stream/reprise/internal/record"
)

const (
	// groupWeight bounds the memory that a row group takes once it is read.
	groupWeight = 1 << 20
	// What a record and a header take in memory, beside their bytes.
	recordWeight, headerWeight = 128, 48
	// maxGroups keeps the footer small, however well the records compress.
	maxGroups = 128

	magic       = "PAR1"
	trailerSize = 4 + len(magic) // the footer's length comes first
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

	Index Listing `json:"index,omitzero"` // of its row groups; zero if it has none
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

// A Writer builds one file in memory. It fills a row group while another goroutine
// encodes the one before. It may be abandoned at any point.
type Writer struct {
	info   Info
	open   *sheet // nil until it has a row
	groups int    // that have ended
	// What is known without waiting for the encoder: the size of the file and the
	// weight in it, and the weight that it is working on.
	size, encoded, pending int

	encoding sync.WaitGroup // guards the rest
	encoder  *encoder
	err      error
}

// NewWriter starts a file.
func NewWriter() *Writer { return &Writer{encoder: newEncoder()} }

// Grow makes room for a file of that size, which spares the copies of growing to it.
// It comes before Append.
func (w *Writer) Grow(size int) { w.encoder.body.Grow(size) }

// Full reports whether the file has reached size bytes, or should end anyway.
func (w *Writer) Full(size int) bool {
	// It waits only if the pending group, compressed as the others were, would fill the file.
	if w.encoded == 0 || float64(w.size)*float64(w.encoded+w.pending) >= float64(size)*float64(w.encoded) {
		w.wait()
	}
	return w.size >= size || w.groups >= maxGroups
}

func (w *Writer) wait() {
	if w.pending > 0 {
		w.encoding.Wait()
		w.size, w.encoded, w.pending = w.encoder.body.Len(), w.encoded+w.pending, 0
	}
}

// Append adds records, which go on in offset order, each with its label. It
// keeps no reference to either.
func (w *Writer) Append(records []record.Record, labels []Label) error {
	for i := range records {
		r := &records[i]
		weight := r.Size() + recordWeight + len(r.Headers)*headerWeight
		if w.open != nil && w.open.weight+weight > groupWeight {
			if err := w.endGroup(); err != nil {
				return err
			}
		}
		if w.open == nil {
			w.open = sheets.Get().(*sheet)
		}
		w.info.Count(r)
		w.open.weight += weight
		w.open.add(r, &labels[i])
	}
	return nil
}

func (w *Writer) endGroup() error {
	if w.wait(); w.err != nil || w.open == nil {
		return w.err
	}
	full := w.open
	w.open, w.pending = nil, full.weight
	w.groups++
	w.encoding.Go(func() {
		w.err = w.encoder.add(full)
		full.release()
	})
	return nil
}

// Finish ends the file, which may have no rows, and returns its bytes.
func (w *Writer) Finish() ([]byte, Info, error) {
	if err := w.endGroup(); err != nil {
		return nil, Info{}, err
	}
	if w.wait(); w.err != nil {
		return nil, Info{}, w.err
	}
	if err := w.encoder.finish(&w.info); err != nil {
		return nil, Info{}, err
	}
	return w.encoder.body.Bytes(), w.info, nil
}
