package archive

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/internal/record"
)

func TestMergedFilesAreReadAndContinued(t *testing.T) {
	t.Parallel()
	w := archived(t)
	before, small := w.table(), w.deltaLog().Files

	// Another archive of the topic has the same records in one file.
	home := w.dir
	w.dir = t.TempDir()
	w.run()
	merged := slices.Collect(maps.Values(w.deltaLog().Files))[0]
	body := must(os.ReadFile(w.path(merged.Path)))
	w.dir = home
	check(os.WriteFile(filepath.Join(home, topic, "1", merged.Path), body, 0o600))

	merged.DataChange, merged.Tags["reprise.later"] = false, "kept"
	actions := []delta.Action{{Add: merged}}
	for path := range small {
		actions = append(actions, delta.Action{Remove: &delta.Remove{Path: path}})
		w.remove(w.path(path))
	}
	w.commit(actions...)

	_, err := before.Read(t.Context(), 0, before.Offsets(0), record.All())
	wantError(t, err, fs.ErrNotExist)
	w.fill(0, 1)
	w.limits.Checkpoint = 1
	w.run()
	w.verify()
	same(t, "files", w.table().Summary().Files, 2)
	same(t, "an unknown tag", w.deltaLog().Files[merged.Path].Tags["reprise.later"], "kept")
}
