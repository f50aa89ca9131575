// Package datafile writes and reads the Parquet files of an archived table.
//
// A reader needs only a file's footer or its index, and the row groups or the slices
// of them that it wants. The log vouches for the former and they for the latter, so
// damaged bytes are never decoded.
package datafile

import (
	"github.com/parquet-go/parquet-go"
)

// row declares the columns. Values are written and read by column, never as rows.
type row struct {
	Partition     int32       `parquet:"partition,delta"`
	Offset        int64       `parquet:"offset,delta"`
	Timestamp     int64       `parquet:"timestamp,optional,timestamp(microsecond),delta"`
	TimestampMS   int64       `parquet:"timestamp_ms,delta"`
	TimestampType int32       `parquet:"timestamp_type,delta"`
	LeaderEpoch   int32       `parquet:"leader_epoch,delta"`
	Key           []byte      `parquet:"key,optional,plain"`
	Value         []byte      `parquet:"value,optional,plain"`
	Headers       []headerRow `parquet:"headers,list"`
	KeySchemaID   string      `parquet:"key_schema_id,optional,dict"`
	ValueSchemaID string      `parquet:"value_schema_id,optional,dict"`
	SchemaVersion int32       `parquet:"schema_version,optional,dict"`
}

type headerRow struct {
	Key      string `parquet:"key,plain"`
	Value    []byte `parquet:"value,optional,plain"`
	KeyBytes []byte `parquet:"key_bytes,optional,plain"`
}

// The leaf columns of row, in order.
const (
	colPartition = iota
	colOffset
	colTimestamp
	colTimestampMS
	colTimestampType
	colLeaderEpoch
	colKey
	colValue
	colHeaderKey
	colHeaderValue
	colHeaderKeyBytes
	colKeySchemaID
	colValueSchemaID
	colSchemaVersion
	columnCount
)

// The definition levels of the columns under headers.
const (
	noHeaders     = 0
	headerPresent = 1 // and its optional field is null
	headerField   = 2
)

var schema = parquet.SchemaOf(row{})

var leaves = func() (leaves [columnCount]parquet.LeafColumn) {
	for column, path := range schema.Columns() {
		leaves[column], _ = schema.Lookup(path...)
		leaves[column].Path = path // Lookup gives neighbours in a list the same one
	}
	return leaves
}()

// derived reports whether a column is only for queries, and no part of a record.
func derived(column int) bool { return column == colTimestamp || column >= colKeySchemaID }

// DeltaSchema describes the same columns to Delta readers.
const DeltaSchema = `{"type":"struct","fields":[` +
	`{"name":"partition","type":"integer","nullable":false,"metadata":{}},` +
	`{"name":"offset","type":"long","nullable":false,"metadata":{}},` +
	`{"name":"timestamp","type":"timestamp","nullable":true,"metadata":{}},` +
	`{"name":"timestamp_ms","type":"long","nullable":false,"metadata":{}},` +
	`{"name":"timestamp_type","type":"integer","nullable":false,"metadata":{}},` +
	`{"name":"leader_epoch","type":"integer","nullable":false,"metadata":{}},` +
	`{"name":"key","type":"binary","nullable":true,"metadata":{}},` +
	`{"name":"value","type":"binary","nullable":true,"metadata":{}},` +
	`{"name":"headers","type":{"type":"array","elementType":{"type":"struct","fields":[` +
	`{"name":"key","type":"string","nullable":false,"metadata":{}},` +
	`{"name":"value","type":"binary","nullable":true,"metadata":{}},` +
	`{"name":"key_bytes","type":"binary","nullable":true,"metadata":{}}` +
	`]},"containsNull":false},"nullable":false,"metadata":{}},` +
	`{"name":"key_schema_id","type":"string","nullable":true,"metadata":{}},` +
	`{"name":"value_schema_id","type":"string","nullable":true,"metadata":{}},` +
	`{"name":"schema_version","type":"integer","nullable":true,"metadata":{}}]}`
