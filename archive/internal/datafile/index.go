package datafile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Listing is the place of a list of a file's row groups, or of a group's slices.
// It tells a reader what the footer does, in a tenth of the bytes.
type Listing struct {
	Bytes  record.Range `json:"bytes"`
	Digest string       `json:"sha256"`
}

// Within reports whether l is zero, or of a likely length and in the first size bytes of a file.
func (l Listing) Within(size int64) bool {
	return 0 <= l.Bytes.From && l.Bytes.From <= l.Bytes.Until && l.Bytes.Until <= size && l.Bytes.Until-l.Bytes.From <= maxListing
}

// An entry is a row group or a slice in a listing.
type entry struct {
	Digest  string             `json:"sha256"`
	Offsets record.Range       `json:"offsets"`
	Times   Times              `json:"times"`
	Rows    int32              `json:"rows"`
	Sizes   [columnCount]int64 `json:"sizes"`
	Slices  Listing            `json:"slices,omitzero"`
}

// writeIndex lists the slices and then the groups, unless there is nothing to choose among.
func (e *encoder) writeIndex(info *Info) (err error) {
	for i, parts := range e.slices {
		if len(parts) > 0 {
			if e.groups[i].Slices, err = e.writeListing(parts); err != nil {
				return err
			}
		}
	}
	if len(e.groups) > 1 || len(e.groups) == 1 && len(e.slices[0]) > 0 {
		info.Index, err = e.writeListing(e.groups)
	}
	return err
}

func (e *encoder) writeListing(groups []Group) (Listing, error) {
	entries := make([]entry, len(groups))
	for i := range groups {
		g := &groups[i]
		entries[i] = entry{Digest: g.Digest, Offsets: g.Offsets, Times: g.Times, Rows: int32(g.rows), Slices: g.Slices}
		for column, span := range g.chunks {
			entries[i].Sizes[column] = span.Until - span.From
		}
	}
	text, textErr := json.Marshal(entries)
	body, err := codec.Encode(nil, text)
	return Listing{Bytes: e.append(body), Digest: store.Digest(body)}, cmp.Or(textErr, err)
}

// maxListing is many times the text of the longest listing that is written.
const maxListing = 4 << 20

var listingDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxListing))
})

var errBadIndex = errors.New("its index does not fit its rows or its bytes")

// read returns the entries in body, which must have that many rows in all.
func (l Listing) read(body []byte, rows int64) (entries []entry, err error) {
	if store.Digest(body) != l.Digest {
		return nil, errors.New("its index does not match its checksum")
	}
	decoder, err := listingDecoder()
	if err != nil {
		return nil, err
	}
	text, err := decoder.DecodeAll(body, nil)
	if err := cmp.Or(err, json.Unmarshal(text, &entries)); err != nil {
		return nil, fmt.Errorf("its index: %w", err)
	}
	for _, e := range entries {
		if rows -= int64(e.Rows); e.Rows <= 0 {
			return nil, errBadIndex
		}
	}
	if rows != 0 {
		return nil, errBadIndex
	}
	return entries, nil
}

func (e *entry) group() Group {
	return Group{Digest: e.Digest, Offsets: e.Offsets, Times: e.Times, Slices: e.Slices, rows: int(e.Rows)}
}

// cut takes size bytes from the start of rest.
func cut(rest *record.Range, size int64) (head record.Range, ok bool) {
	if size < 0 || size > rest.Until-rest.From {
		return head, false
	}
	rest.From += size
	return record.Range{From: rest.From - size, Until: rest.From}, true
}

// ReadIndex is like ReadFooter, but is given the bytes of info.Index. Its groups know their Slices.
func ReadIndex(body []byte, info Info) ([]Group, error) {
	entries, err := info.Index.read(body, info.Records)
	if err != nil {
		return nil, err
	}
	groups, rest := make([]Group, len(entries)), record.Range{From: int64(len(magic)), Until: info.Index.Bytes.From}
	for i := range entries {
		g, from := entries[i].group(), rest.From
		if !g.Slices.Within(info.Index.Bytes.From) {
			return nil, errBadIndex
		}
		for column, size := range entries[i].Sizes {
			span, ok := cut(&rest, size)
			if !ok || span.Empty() {
				return nil, errBadIndex
			}
			g.chunks[column] = record.Range{From: span.From - from, Until: span.Until - from}
		}
		g.Bytes = record.Range{From: from, Until: rest.From}
		groups[i] = g
	}
	return groups, nil
}

// ReadSlices is given the bytes of g.Slices. What it returns is only good for [Excerpt].
func (g *Group) ReadSlices(body []byte) ([]Group, error) {
	entries, err := g.Slices.read(body, int64(g.rows))
	if err != nil {
		return nil, err
	}
	parts, rest := make([]Group, len(entries)), g.chunks
	for i := range entries {
		parts[i] = entries[i].group()
		for column, size := range entries[i].Sizes {
			span, ok := cut(&rest[column], size)
			if !ok || span.Empty() != derived(column) {
				return nil, errBadIndex
			}
			parts[i].chunks[column] = record.Range{From: g.Bytes.From + span.From, Until: g.Bytes.From + span.Until}
		}
	}
	return parts, nil
}
