package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/reprise-stream/reprise/archive/internal/delta"
	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
)

// retag commits a change to what the log says of the first file.
func retag(old, with string) func(*world) {
	return func(w *world) {
		add := w.deltaLog().Files["data/0/"+filepath.Base(w.path("data/0/*"))]
		add.Tags["reprise.file"] = strings.Replace(add.Tags["reprise.file"], old, with, 1)
		w.commit(delta.Action{Add: add})
	}
}

// forgeCheckpoint drops a domain from the checkpoint, and mends its checksum.
func forgeCheckpoint(w *world) {
	var forged bytes.Buffer
	w.edit(w.path("_delta_log/*16.checkpoint.parquet"), func(b []byte) []byte {
		actions := must(parquet.Read[delta.Action](bytes.NewReader(b), int64(len(b))))
		check(parquet.Write(&forged, append(actions, delta.Action{Domain: &delta.Domain{Name: "reprise.later", Removed: true}})))
		w.edit(w.path("_delta_log/_last_checkpoint"), replace(store.Digest(b), store.Digest(forged.Bytes())))
		return forged.Bytes()
	})
}

func TestVerifyNamesEachKindOfDamage(t *testing.T) {
	t.Parallel()
	w := checkpointed(t)
	r := must(w.readOnly().Verify(t.Context(), VerifyOptions{}))[0]
	same(t, "a sound table with a gap", r, VerifyReport{
		Topic: topic, Location: filepath.Join(w.dir, topic, "1"), Complete: true, Entries: w.deltaLog().Entries(), Schemas: 1, Records: 16, Files: 16, Verified: 16,
		Gaps: []Gap{{Partition: 1, Until: 1}}, Problems: Problems{Damage: []Problem{}, Cold: []Problem{}},
	})

	change := func(pattern string, how func([]byte) []byte) func(*world) {
		return func(w *world) { w.edit(w.path(pattern), how) }
	}
	drop := func(pattern string) func(*world) { return func(w *world) { w.remove(w.path(pattern)) } }
	const file, home = "data/0/*", ".parquet: "
	original := w.dir
	for name, c := range map[string]struct {
		spoil func(*world)
		says  string
		quick bool // sees it too
	}{
		"a byte that no reader needs":    {change(file, replace("PAR1", "PAR2")), home + "it does not match its checksum", false},
		"a row group":                    {change(file, func(b []byte) []byte { b[30]++; return b }), home + "the row group of offsets 0 to 0", false},
		"a footer":                       {change(file, func(b []byte) []byte { b[len(b)-20]++; return b }), home + "its footer", false},
		"a longer file":                  {change(file, func(b []byte) []byte { return append(b, 0) }), "bytes long", true},
		"a missing file":                 {drop(file), home + "it is missing", true},
		"a wrong time":                   {retag(`"min":179`, `"min":178`), home + "its records do not have the counts or the times", false},
		"a wrong id":                     {retag(`"id":"1"`, `"id":"2"`), home + "its records do not have the schema ids", false},
		"a wrong range":                  {retag(`"until":1`, `"until":2`), "exactly once", true},
		"a schema":                       {change("_schemas/*", replace("int", "long")), ".json: it does not match its hash", true},
		"a missing schema":               {drop("_schemas/*"), ".json: it is missing", true},
		"an entry before the checkpoint": {change("_delta_log/*01.json", replace("data/0", "data/1")), "01.json: it does not match its checksum", true},
		"an entry after it":              {drop("_delta_log/*17.json"), "17.json is missing", true},
		"the checkpoint":                 {change("_delta_log/*16.checkpoint.parquet", replace("PAR1", "PAR2")), "no record is affected", true},
		"a forged checkpoint":            {forgeCheckpoint, "it disagrees with the log's entries", true},
		"no log":                         {drop("_delta_log"), "no log", true},
	} {
		w.fork(original)
		c.spoil(w)
		for _, quick := range []bool{false, true} {
			reports, err := w.readOnly().Verify(t.Context(), VerifyOptions{Quick: quick})
			damage := reports[0].Damage
			if quick && !c.quick {
				same(t, name+", quickly", err, nil)
			} else if !errors.Is(err, fault.ErrHistory) || len(damage) != 1 || damage[0].Hint == "" ||
				!strings.Contains(fmt.Sprint(damage[0].Location, ": ", damage[0].Message, damage[0].Hint), c.says) {
				t.Errorf("%s: got %v and %s, want %q", name, err, must(json.Marshal(damage)), c.says)
			}
		}
	}
}

func TestColdFileIsUnverifiedAndNoDamage(t *testing.T) {
	t.Parallel()
	w := archived(t)
	r := must(w.chill(w.path("data/0/*")).Verify(t.Context(), VerifyOptions{}))[0]
	same(t, "verified", r.Verified, 2)
	same(t, "cold", r.Cold[0].Offsets, &Gap{Until: 5})
}

func TestOneFailingTableStopsNoOther(t *testing.T) {
	t.Parallel()
	w := archived(t)
	must(w.admin.CreateTopic(t.Context(), 1, 1, nil, "audit"))
	w.options.Topics = []string{"audit"}
	w.run()
	check(os.WriteFile(filepath.Join(w.dir, "audit", "1", "_delta_log", "00000000000000000000.json"), nil, 0o600))
	a, failed := w.open(), func(err error) {
		t.Helper()
		wantError(t, err, fault.ErrHistory, "audit")
		topics, _ := errors.AsType[TopicsError](err)
		same(t, "failed topics", len(topics), 1)
	}
	listed, err := a.List(t.Context())
	failed(err)
	verified, err := a.Verify(t.Context(), VerifyOptions{})
	failed(err)
	compacted, err := a.Compact(t.Context(), CompactOptions{})
	failed(err)
	pruned, err := a.Prune(t.Context(), PruneOptions{Before: second(4), Execute: true})
	failed(err)
	same(t, "what each did", []int64{listed[0].Records, verified[1].Verified, compacted[0].Merged, pruned[0].Records}, []int64{15, 3, 3, 4})

	same(t, "tables but audit", len(must(a.Verify(t.Context(), VerifyOptions{Scope: Scope{Exclude: []string{"a*"}}}))), 1)
	for _, scope := range []Scope{{Topics: []string{"order"}}, {Topics: []string{"x*"}}, {Exclude: []string{"*"}}} {
		_, err = a.Verify(t.Context(), VerifyOptions{Scope: scope})
		wantError(t, err, ErrNoTable)
		_, err = a.Compact(t.Context(), CompactOptions{Scope: scope})
		wantError(t, err, ErrNoTable)
		_, err = a.Prune(t.Context(), PruneOptions{Scope: scope, Before: second(4)})
		wantError(t, err, ErrNoTable)
	}
}
