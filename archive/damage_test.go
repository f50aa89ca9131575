package archive

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// path returns the first of the table's files that matches.
func (w *world) path(pattern string) string {
	return must(filepath.Glob(filepath.Join(w.dir, topic, "1", pattern)))[0]
}

func (w *world) remove(path string) { check(os.RemoveAll(path)) }

func (w *world) edit(path string, change func([]byte) []byte) {
	check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
}

func replace(old, with string) func([]byte) []byte {
	return func(b []byte) []byte { return bytes.Replace(b, []byte(old), []byte(with), 1) }
}

// archived returns a world with three files of five records, in entries 1 to 3.
func archived(t *testing.T) *world {
	w := newWorld(t, 1)
	for range 3 {
		w.fill(0, 5)
		w.run()
	}
	return w
}

func TestDamagedFileNeverYieldsWrongRecords(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.produce(0, awkward()...)
	w.run()
	path := w.path("data/0/*")
	sound, caught := must(os.ReadFile(path)), 0
	read := func() ([]Record, error) {
		return readAll(t.Context(), w.table(), 0, Range{Until: int64(len(w.want[0]))}, record.All())
	}
	for at := 0; at < len(sound); at += 13 {
		for _, damaged := range [][]byte{sound[:at], append(append(bytes.Clone(sound[:at]), sound[at]^1), sound[at+1:]...)} {
			check(os.WriteFile(path, damaged, 0o600))
			if got, err := read(); err == nil {
				sameRecords(t, got, w.want[0]) // the byte is one that no reader needs
			} else {
				wantError(t, err, fault.ErrHistory, path)
				caught++
			}
		}
	}
	if caught < len(sound)/13*3/2 {
		t.Errorf("only %d kinds of damage were noticed", caught)
	}
	w.remove(path)
	_, err := read()
	wantError(t, err, fault.ErrHistory, filepath.Base(path))
	wantError(t, err, fs.ErrNotExist)
}

func TestUnsoundLogIsRefusedByReadersAndWriters(t *testing.T) {
	t.Parallel()
	const second = "_delta_log/*02.json"
	firstFile := func(w *world) *delta.Add {
		return w.deltaLog().Files["data/0/"+filepath.Base(w.path("data/0/*"))]
	}
	for name, c := range map[string]struct {
		spoil func(*world)
		kind  error
		says  string
	}{
		"changed digit": {func(w *world) { w.edit(w.path(second), replace(`\"records\":5`, `\"records\":4`)) }, fault.ErrHistory, "02.json is damaged"},
		"cut short":     {func(w *world) { w.edit(w.path(second), func(b []byte) []byte { return b[:len(b)-9] }) }, fault.ErrHistory, "02.json is damaged"},
		"lost lines": {func(w *world) {
			w.edit(w.path(second), func(b []byte) []byte { return b[:bytes.IndexByte(b, '\n')+1] })
		}, fault.ErrHistory, "checksum"},
		"emptied":       {func(w *world) { w.edit(w.path(second), func([]byte) []byte { return nil }) }, fault.ErrHistory, "02.json is damaged"},
		"missing entry": {func(w *world) { w.remove(w.path(second)) }, fault.ErrHistory, "02.json is missing"},
		"missing first": {func(w *world) { w.remove(w.path("_delta_log/*00.json")) }, fault.ErrHistory, "00.json is missing"},
		"missing log":   {func(w *world) { w.remove(w.path("_delta_log")) }, fault.ErrHistory, "no log"},
		"newer format": {func(w *world) {
			w.edit(w.path("_delta_log/*00.json"), replace(`"reprise.format":"1"`, `"reprise.format":"3"`))
			w.edit(w.path(second), replace("{", "what format 3 writes"))
		}, fault.ErrRefused, "format 3"},
		"file removed for no reason": {func(w *world) {
			w.commit(delta.Action{Remove: &delta.Remove{Path: firstFile(w).Path}})
		}, fault.ErrHistory, "offset 0 of partition 0"},
		"range added twice": {func(w *world) {
			add := firstFile(w)
			add.Path = "data/0/again.parquet"
			w.commit(delta.Action{Add: add})
		}, fault.ErrHistory, "exactly once"},
		"path outside": {func(w *world) {
			add := firstFile(w)
			inside := add.Path
			add.Path = "../../../elsewhere.parquet"
			w.commit(delta.Action{Remove: &delta.Remove{Path: inside}}, delta.Action{Add: add})
		}, fault.ErrHistory, "not a path inside the archive"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := archived(t)
			c.spoil(w)
			_, err := w.open().Table(t.Context(), topic)
			wantError(t, err, c.kind, c.says)
			_, err = w.open().List(t.Context())
			wantError(t, err, c.kind, c.says)
			_, err = w.tryRun()
			wantError(t, err, c.kind, c.says)
		})
	}
}

func TestRemovedFileWithARecordedRangeIsAGap(t *testing.T) {
	t.Parallel()
	w := archived(t)
	path := w.path("data/0/*")
	w.commit(
		delta.Action{Remove: &delta.Remove{Path: "data/0/" + filepath.Base(path)}},
		delta.Action{Domain: &delta.Domain{
			Name:  "reprise.partition.0",
			Value: `{"offsets":{"from":0,"until":15},"gaps":[{"from":0,"until":5,"reason":"of a later release"}]}`,
		}})
	w.remove(path)
	w.fill(0, 1)
	w.limits.Checkpoint = 1
	w.run()
	w.want[0] = w.want[0][5:]
	w.verify()
	same(t, "gaps", w.table().Summary().Gaps, []Gap{{Until: 5}})
}

func TestUnknownWriterFeatureStopsOnlyWriters(t *testing.T) {
	t.Parallel()
	w := archived(t)
	w.commit(delta.Action{Protocol: &delta.Protocol{MinReaderVersion: 1, MinWriterVersion: 7, WriterFeatures: []string{"repriseLater"}}})
	w.verify()
	_, err := w.tryRun()
	wantError(t, err, fault.ErrRefused, "repriseLater", "upgrade")
}

func TestDamagedSchemaIsNeverReturned(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.register("orders-value", avro("Order", "id:string"))
	w.run()
	hash, path := w.table().Subjects()["orders-value"][0].Hash, w.path("_schemas/*")
	w.edit(path, replace("string", "double"))
	_, err := w.table().Schema(t.Context(), hash)
	wantError(t, err, fault.ErrHistory, path)
	w.remove(path)
	_, err = w.table().Schema(t.Context(), hash)
	wantError(t, err, fault.ErrHistory, hash)
	if _, err = w.table().Schema(t.Context(), "../../x"); !errors.Is(err, fault.ErrHistory) {
		t.Errorf("a path for a hash: %v", err)
	}
}
