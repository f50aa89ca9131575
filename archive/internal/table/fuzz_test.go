package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/archive/internal/store"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// memory is as much of a store as a log needs.
type memory struct {
	store.Store
	objects map[string][]byte
}

func (m memory) URL(key string) string { return "memory/" + key }

func (m memory) Get(_ context.Context, key string) ([]byte, error) {
	if body, ok := m.objects[key]; ok {
		return body, nil
	}
	return nil, fs.ErrNotExist
}

func (m memory) Put(_ context.Context, key string, body []byte) error {
	m.objects[key] = body
	return nil
}

func (m memory) Create(ctx context.Context, key string, body []byte) error {
	return m.Put(ctx, key, body)
}

func (m memory) List(_ context.Context, dir, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for key := range m.objects {
			if name, ok := strings.CutPrefix(key, dir+"/"); ok && name > after && !yield(name, nil) {
				return
			}
		}
	}
}

// logOf returns a store with entries of those actions, and the checksums that let them be read.
func logOf(entries ...[]byte) memory {
	m := memory{objects: map[string][]byte{}}
	for i, actions := range entries {
		m.objects[fmt.Sprintf("_delta_log/%020d.json", i)] = fmt.Appendf(nil, "{\"commitInfo\":{\"repriseSha256\":%q}}\n%s", store.Digest(actions), actions)
	}
	return m
}

// frozenEntries returns the actions of each entry of a frozen table.
func frozenEntries(tb testing.TB, archive string) (entries [][]byte) {
	tb.Helper()
	paths, _ := filepath.Glob("../../../testdata/archives/" + archive + "/orders/1/_delta_log/*.json")
	for _, path := range paths {
		entry, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		_, actions, _ := bytes.Cut(entry, []byte("\n"))
		entries = append(entries, actions)
	}
	return entries
}

func snapshotOf(ctx context.Context, s store.Store) (*Table, Snapshot, error) {
	table, err := Open(ctx, s)
	if err != nil {
		return nil, Snapshot{}, err
	}
	snapshot, err := table.Snapshot()
	return table, snapshot, err
}

// FuzzLog changes one entry of a real log. The table is refused by name, or else it accounts for each
// offset once, in files of its own, and a checkpoint says the same as the entries.
func FuzzLog(f *testing.F) {
	entries := frozenEntries(f, "format-1-maintained")
	for i, actions := range entries {
		f.Add(uint8(i), actions)
	}
	last := uint8(len(entries))
	f.Add(last, []byte(`{"domainMetadata":{"domain":"reprise.partition.2","configuration":"{\"offsets\":{\"from\":5,\"until\":3},\"gaps\":[{\"from\":5,\"until\":3}]}"}}`))
	f.Add(last, []byte(`{"domainMetadata":{"domain":"reprise.partition.-1","configuration":"{}"}}`))
	f.Add(last, []byte(`{"domainMetadata":{"domain":"reprise.topic","configuration":"{\"partitions\":2147483647}"}}`))
	f.Add(last, []byte(`{"domainMetadata":{"domain":"reprise.groups","configuration":"null"}}`))
	f.Fuzz(func(t *testing.T, at uint8, actions []byte) {
		changed := append(slices.Clone(entries), nil)
		changed[int(at)%len(changed)] = actions
		s := logOf(changed...)
		table, snapshot, err := snapshotOf(t.Context(), s)
		if err != nil {
			if !errors.Is(err, fault.ErrHistory) && !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), s.URL("")) {
				t.Fatalf("%v is neither damage nor a refusal of a named table", err)
			}
			return
		}
		wantEachOffsetOnce(t, snapshot)
		if err := table.Checkpoint(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		if _, again, err := snapshotOf(t.Context(), s); err != nil || !reflect.DeepEqual(again, snapshot) {
			t.Fatalf("the checkpoint gives %+v (%v), and the entries %+v", again, err, snapshot)
		}
		if _, damage, err := Audit(t.Context(), s); err != nil || damage != nil {
			t.Fatalf("the audit finds %v: %v", damage, err)
		}
	})
}

func wantEachOffsetOnce(t *testing.T, s Snapshot) {
	t.Helper()
	if n := s.Topic.Partitions; n < 0 || n > maxPartitions {
		t.Fatalf("the topic has %d partitions", n)
	}
	for p, partition := range s.Partitions {
		var covered int64
		cover := func(r record.Range) {
			if covered += r.Until - r.From; r.From > r.Until || r.Intersect(partition.Offsets) != r {
				t.Fatalf("partition %d has %v, and %v in it", p, partition.Offsets, r)
			}
		}
		for _, f := range s.Files[p] {
			if cover(f.Offsets); !filepath.IsLocal(f.Path) || !strings.HasPrefix(f.Path, "data/") {
				t.Fatalf("the table has the file %q", f.Path)
			}
		}
		for _, gap := range partition.Gaps {
			cover(gap.Range)
		}
		if p < 0 || p > maxPartitions || partition.Offsets.From < 0 || covered != partition.Offsets.Until-partition.Offsets.From {
			t.Fatalf("partition %d has %v, of which %d offsets are covered", p, partition.Offsets, covered)
		}
	}
}

// FuzzCheckpoint reads any bytes as a checkpoint that has the right checksum. They are refused by name, or read as a log.
func FuzzCheckpoint(f *testing.F) {
	entries := frozenEntries(f, "format-1")[:2]
	const key = "_delta_log/00000000000000000001.checkpoint.parquet"
	s := logOf(entries...)
	table, _, err := snapshotOf(f.Context(), s)
	if err != nil || table.Checkpoint(f.Context(), 1) != nil {
		f.Fatal("no checkpoint was written", err)
	}
	f.Add(s.objects[key])
	f.Fuzz(func(t *testing.T, body []byte) {
		s := logOf(entries...)
		s.objects[key] = body
		s.objects["_delta_log/_last_checkpoint"] = fmt.Appendf(nil, `{"version":1,"tags":{"reprise.sha256":%q}}`, store.Digest(body))
		if _, snapshot, err := snapshotOf(t.Context(), s); err == nil {
			wantEachOffsetOnce(t, snapshot)
		} else if !errors.Is(err, fault.ErrHistory) && !errors.Is(err, fault.ErrRefused) || !strings.Contains(err.Error(), s.URL("")) {
			t.Fatalf("%v is neither damage nor a refusal of a named table", err)
		}
	})
}
