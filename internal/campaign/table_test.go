package campaign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/johannesboyne/gofakes3"
	"github.com/parquet-go/parquet-go"

	"github.com/reprise-stream/reprise/internal/campaign/model"
	"github.com/reprise-stream/reprise/internal/testenv"
)

// readTable returns the rows of the files that the Delta log lists, by docs/format.md alone.
func (w *world) readTable() (rows []model.Record, err error) {
	files, err := w.listedFiles()
	for path := range files {
		data, err := w.object(path)
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", model.ErrLost, path, err)
		}
		more, err := readRows(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		rows = append(rows, more...)
	}
	return rows, err
}

func (w *world) object(key string) ([]byte, error) {
	object, err := w.bucket.GetObject(testenv.Bucket, "kafka/"+model.Source+"/1/"+key, nil)
	if err != nil {
		return nil, err
	}
	defer object.Contents.Close()
	return io.ReadAll(object.Contents)
}

func (w *world) listedFiles() (map[string]bool, error) {
	files := map[string]bool{}
	for version := 0; ; version++ {
		entry, err := w.object(fmt.Sprintf("_delta_log/%020d.json", version))
		if gofakes3.HasErrorCode(err, gofakes3.ErrNoSuchKey) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(entry) {
			var action struct{ Add, Remove *struct{ Path string } }
			switch err := json.Unmarshal(line, &action); {
			case err != nil:
				return nil, fmt.Errorf("log entry %d: %w", version, err)
			case action.Add != nil:
				files[action.Add.Path] = true
			case action.Remove != nil:
				delete(files, action.Remove.Path)
			}
		}
	}
}

func readRows(data []byte) (records []model.Record, err error) {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	rows := make([]parquet.Row, file.NumRows())
	for n := 0; n < len(rows); {
		read, err := reader.ReadRows(rows[n:])
		if read == 0 {
			return nil, fmt.Errorf("row %d: %w", n, err)
		}
		for _, row := range rows[n : n+read] {
			records = append(records, recordOf(file.Schema().Columns(), row))
		}
		n += read
	}
	return records, nil
}

func recordOf(columns [][]string, row parquet.Row) model.Record {
	cells := map[string][]parquet.Value{}
	for _, v := range row {
		path := columns[v.Column()]
		name := path[0]
		if len(path) > 1 {
			name += "." + path[len(path)-1]
		}
		cells[name] = append(cells[name], v)
	}
	r := model.Record{
		Topic: model.Source, Partition: cells["partition"][0].Int32(), Offset: cells["offset"][0].Int64(),
		Key: bytesOf(cells["key"][0]), Value: bytesOf(cells["value"][0]), Time: cells["timestamp_ms"][0].Int64(),
	}
	for i, key := range cells["headers.key"] {
		if !key.IsNull() { // as that of an empty list is
			r.Headers = append(r.Headers, model.Header{Key: string(key.ByteArray()), Value: bytesOf(cells["headers.value"][i])})
		}
	}
	return r
}

func bytesOf(v parquet.Value) []byte {
	if v.IsNull() {
		return nil
	}
	return append([]byte{}, v.ByteArray()...)
}
