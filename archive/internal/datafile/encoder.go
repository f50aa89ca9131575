package datafile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// An encoder turns sheets into the bytes of a file.
type encoder struct {
	body   bytes.Buffer
	digest hash.Hash // of body
	groups []Group
	slices [][]Group // of each group, if it has several
	metas  []format.RowGroup
}

func newEncoder() *encoder {
	e := &encoder{digest: sha256.New(), groups: []Group{}}
	e.append([]byte(magic))
	return e
}

// append adds bytes that are no row group, and returns where they lie.
func (e *encoder) append(b []byte) record.Range {
	e.body.Write(b)
	e.digest.Write(b)
	return record.Range{From: int64(e.body.Len() - len(b)), Until: int64(e.body.Len())}
}

// add writes a row group.
func (e *encoder) add(s *sheet) error {
	from, c := int64(e.body.Len()), chunk{scratch: scratches.Get().(*scratch), file: &e.body}
	g := Group{Offsets: record.Range{From: s.slices[0].Offsets.From}}
	meta := format.RowGroup{FileOffset: from, Ordinal: int16(len(e.groups)), Columns: make([]format.ColumnChunk, columnCount)}
	for i := range s.columns {
		c.leaf, c.column = &leaves[i], &s.columns[i]
		if err := c.write(i, s.slices); err != nil {
			return err
		}
		g.chunks[i] = record.Range{From: meta.TotalCompressedSize, Until: meta.TotalCompressedSize + c.meta.TotalCompressedSize}
		meta.Columns[i].MetaData = c.meta
		meta.TotalByteSize += c.meta.TotalUncompressedSize
		meta.TotalCompressedSize += c.meta.TotalCompressedSize
	}
	if s.weight <= groupWeight {
		scratches.Put(c.scratch)
	}
	body := e.body.Bytes()
	e.digest.Write(body[from:])
	g.Bytes, g.Digest = record.Range{From: from, Until: int64(len(body))}, store.Digest(body[from:])
	var parts []Group
	for i := range s.slices {
		part := s.slices[i].Group
		g.extend(&part)
		if len(s.slices) > 1 {
			part.Digest = part.digestOfPages(body, 0)
			parts = append(parts, part)
		}
	}
	meta.NumRows = int64(g.rows)
	e.groups, e.slices, e.metas = append(e.groups, g), append(e.slices, parts), append(e.metas, meta)
	return nil
}

// blankFooter is the footer that the library gives a file with no rows.
var blankFooter = sync.OnceValues(func() (format.FileMetaData, error) {
	w := parquet.NewGenericWriter[row](io.Discard, schema)
	err := w.Close()
	return *w.File().Metadata(), err
})

// finish writes what follows the row groups, and describes it in info.
func (e *encoder) finish(info *Info) error {
	if err := e.writeIndex(info); err != nil {
		return err
	}
	meta, metaErr := blankFooter()
	groups, groupsErr := json.Marshal(e.groups)
	meta.NumRows, meta.RowGroups = info.Records, e.metas
	meta.KeyValueMetadata = []format.KeyValue{{Key: groupsKey, Value: string(groups)}}
	var encoded bytes.Buffer
	if err := cmp.Or(metaErr, groupsErr, writeThrift(&encoded, &meta)); err != nil {
		return err
	}
	footer := append(binary.LittleEndian.AppendUint32(encoded.Bytes(), uint32(encoded.Len())), magic...)
	e.append(footer)
	info.FooterSize, info.FooterDigest = int64(len(footer)), store.Digest(footer)
	info.Digest = hex.EncodeToString(e.digest.Sum(nil))
	return nil
}
