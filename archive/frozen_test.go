package archive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/record"
)

// The archive under testdata is never written again: every release must read it as it is.
const formatOne = "../testdata/archives/format-1"

func TestFormatOneStaysReadable(t *testing.T) {
	t.Parallel()
	for name, without := range map[string][]string{
		"from the checkpoint": {"00000000000000000000.json", "00000000000000000001.json", "00000000000000000002.json"},
		"from the entries":    {"_last_checkpoint"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(os.CopyFS(dir, os.DirFS(formatOne)))
			for _, name := range without {
				check(os.Remove(filepath.Join(dir, "orders", "1", "_delta_log", name)))
			}
			table := must(must(Open(t.Context(), dir)).Table(t.Context(), "orders"))
			checkFormatOneLog(t, table, filepath.Join(dir, "orders", "1"))
			checkFormatOneRecords(t, table)
		})
	}
}

// Other engines go by the protocol and the columns. Spark, for one, refuses columns
// that cannot be null unless the protocol lists invariants.
func TestNewTablesDeclareWhatFormatOneDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.run()
	declared := func(archive string) (protocol *delta.Protocol, columns string) {
		for line := range bytes.Lines(must(os.ReadFile(filepath.Join(archive, topic, "1", "_delta_log", "00000000000000000000.json")))) {
			var action delta.Action
			check(json.Unmarshal(line, &action))
			if protocol = cmp.Or(protocol, action.Protocol); action.Metadata != nil {
				columns = action.Metadata.Schema
			}
		}
		return protocol, columns
	}
	protocol, columns := declared(w.dir)
	frozenProtocol, frozenColumns := declared(formatOne)
	same(t, "features", protocol.WriterFeatures, []string{"domainMetadata", "invariants", "repriseArchive"})
	same(t, "protocol", protocol, frozenProtocol)
	same(t, "columns", columns, frozenColumns)
}

func checkFormatOneLog(t *testing.T, table *Table, location string) {
	same(t, "summary", table.Summary(), Summary{
		Topic: "orders", TopicID: "nNz82oSTu0yYz3SNsCI97w", Location: location, Partitions: 3, Records: 18, Bytes: 13287, Files: 5,
		Oldest: new(time.UnixMilli(0).UTC()), Newest: new(time.UnixMilli(epoch + 3000).UTC()),
		Versions: map[string]int64{"1": 1, "2": 1, "unknown": 1},
		Gaps:     []Gap{{Partition: 0, From: 2, Until: 4}},
	})
	same(t, "offsets", []Range{table.Offsets(0), table.Offsets(1), table.Offsets(2)}, []Range{{Until: 8}, {Until: 14}, {}})
	same(t, "cleanup.policy", table.Settings()["cleanup.policy"], "delete")
	same(t, "subjects", texts(t, table), map[string][]string{
		"customer":     {avro("Customer", "name:string")},
		"orders-value": {avro("Order", "id:string"), avro("Order", "id:string", "customer:Customer")},
	})
	batch := must(table.Read(t.Context(), 0, table.Offsets(0), record.All()))
	same(t, "reference", must(table.Schema(t.Context(), batch.Schemas["3"])).References[0].Schema.Text, avro("Customer", "name:string"))
}

func checkFormatOneRecords(t *testing.T, table *Table) {
	sameRecords(t, must(readAll(t.Context(), table, 0, table.Offsets(0), record.All())), []Record{
		{Offset: 0, Key: []byte("a"), Value: framed(2, "\x02a"), Timestamp: epoch},
		{Offset: 1, Key: []byte("b"), Value: framed(3, "\x02b\x02c"), Timestamp: epoch + 1000},
		{Offset: 4, Key: []byte("a"), Timestamp: epoch + 2000},
		{Offset: 7, Key: []byte("d"), Value: framed(99, "?"), Timestamp: epoch + 3000},
	})
	want := awkward()[:14]
	for i := range want {
		want[i].Partition, want[i].Offset = 1, int64(i)
	}
	sameRecords(t, must(readAll(t.Context(), table, 1, table.Offsets(1), record.All())), want)
}
