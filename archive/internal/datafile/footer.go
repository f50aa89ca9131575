package datafile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/archive/internal/parquetmeta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/record"
)

// groupsKey names the footer's list of groups.
const groupsKey = "reprise.groups"

// ReadFooter returns the groups of the file whose last info.FooterSize bytes are given.
func ReadFooter(footer []byte, info Info) ([]Group, error) {
	if len(footer) < trailerSize || store.Digest(footer) != info.FooterDigest {
		return nil, errors.New("its footer does not match the checksum in the log")
	}
	var meta format.FileMetaData
	if _, err := parquetmeta.Decode(footer[:len(footer)-trailerSize], &meta); err != nil {
		return nil, fmt.Errorf("its footer: %w", err)
	}
	var groups []Group
	if i := slices.IndexFunc(meta.KeyValueMetadata, func(kv format.KeyValue) bool { return kv.Key == groupsKey }); i >= 0 {
		if err := json.Unmarshal([]byte(meta.KeyValueMetadata[i].Value), &groups); err != nil {
			return nil, fmt.Errorf("its %s: %w", groupsKey, err)
		}
	}
	var rows int64
	for i := range meta.RowGroups {
		rows += meta.RowGroups[i].NumRows
	}
	if len(groups) != len(meta.RowGroups) || meta.NumRows != info.Records || rows != info.Records {
		return nil, fmt.Errorf("its footer disagrees with its %s or with the log", groupsKey)
	}
	for i := range groups {
		if err := groups[i].locate(&meta.RowGroups[i]); err != nil {
			return nil, fmt.Errorf("row group %d: %w", i, err)
		}
	}
	return groups, nil
}

// locate finds the columns by name, so that a file may have others too.
func (g *Group) locate(meta *format.RowGroup) error {
	g.rows = int(meta.NumRows)
	for column, path := range schema.Columns() {
		i := slices.IndexFunc(meta.Columns, func(c format.ColumnChunk) bool { return slices.Equal(c.MetaData.PathInSchema, path) })
		if i < 0 {
			return fmt.Errorf("it has no column %v", path)
		}
		chunk := &meta.Columns[i].MetaData
		from := chunk.DataPageOffset
		if chunk.DictionaryPageOffset != 0 {
			from = chunk.DictionaryPageOffset
		}
		span := record.Range{From: from, Until: from + chunk.TotalCompressedSize}
		if span.Empty() || g.Bytes.From < 0 || span.Intersect(g.Bytes) != span {
			return fmt.Errorf("column %v lies outside it", path)
		}
		g.chunks[column] = record.Range{From: span.From - g.Bytes.From, Until: span.Until - g.Bytes.From}
	}
	return nil
}
