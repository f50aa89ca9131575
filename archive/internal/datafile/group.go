package datafile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Group is a row group or an excerpt of one, with all that it takes to fetch, check
// and decode it. It is far smaller than Parquet's own description, so readers can keep many.
type Group struct {
	Bytes   record.Range `json:"bytes"`
	Digest  string       `json:"sha256"`
	Offsets record.Range `json:"offsets"`
	Times   Times        `json:"times"`
	Slices  Listing      `json:"-"` // zero if it has only one, or came from a footer

	rows   int
	chunks [columnCount]record.Range // counted from Bytes.From
	parts  []Group                   // of an excerpt: slices, whose Bytes are zero
}

// MayHold reports whether any of its records could lie within both ranges.
func (g *Group) MayHold(offsets, times record.Range) bool {
	return !g.Offsets.Intersect(offsets).Empty() && g.Times.MayHold(times)
}

// extend adds the rows of the slice that comes next.
func (g *Group) extend(next *Group) {
	g.Offsets.Until, g.rows = next.Offsets.Until, g.rows+next.rows
	g.Times = Times{All: g.Times.All.Widen(next.Times.All), Dated: g.Times.Dated.Widen(next.Times.Dated)}
}

// Excerpt makes a group of adjacent slices. It needs only the [Group.Spans] of its
// Bytes, and has no labels.
func Excerpt(parts []Group) *Group {
	first, last := &parts[0], &parts[len(parts)-1]
	from := first.chunks[colPartition].From
	g := &Group{Bytes: record.Range{From: from, Until: last.chunks[colHeaderKeyBytes].Until}, Offsets: first.Offsets, parts: parts}
	for i := range parts {
		g.extend(&parts[i])
	}
	for column := range columnCount {
		if !derived(column) {
			g.chunks[column] = record.Range{From: first.chunks[column].From - from, Until: last.chunks[column].Until - from}
		}
	}
	return g
}

// IsExcerpt reports whether g is less than a row group.
func (g *Group) IsExcerpt() bool { return g.parts != nil }

// Spans returns the ranges of the file that an excerpt needs, in order.
func (g *Group) Spans() (spans []record.Range) {
	const requestSize = 1 << 10 // a smaller gap costs less to fetch than to skip
	for column, chunk := range g.chunks {
		span := record.Range{From: g.Bytes.From + chunk.From, Until: g.Bytes.From + chunk.Until}
		switch n := len(spans); {
		case derived(column):
		case n > 0 && span.From-spans[n-1].Until < requestSize:
			spans[n-1].Until = span.Until
		default:
			spans = append(spans, span)
		}
	}
	return spans
}

// Check fails unless body is the file's bytes in g.Bytes, as far as g needs them.
func (g *Group) Check(body []byte) error {
	if int64(len(body)) != g.Bytes.Until-g.Bytes.From || !g.matches(body) {
		return fmt.Errorf("the row group of offsets %d to %d does not match its checksum", g.Offsets.From, g.Offsets.Until-1)
	}
	return nil
}

func (g *Group) matches(body []byte) bool {
	if !g.IsExcerpt() {
		return store.Digest(body) == g.Digest
	}
	return !slices.ContainsFunc(g.parts, func(part Group) bool { return part.digestOfPages(body, g.Bytes.From) != part.Digest })
}

// digestOfPages hashes a slice, given the file's bytes from some point on.
func (g *Group) digestOfPages(body []byte, from int64) string {
	digest := sha256.New()
	for column, span := range g.chunks {
		if !derived(column) {
			digest.Write(body[span.From-from : span.Until-from])
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}
