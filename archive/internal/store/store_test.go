package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
)

func open(t *testing.T, location string) Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func wantObject(t *testing.T, s Store, key, want string) {
	t.Helper()
	if got, err := s.Get(t.Context(), key); err != nil || string(got) != want {
		t.Fatalf("%s holds %q, %v; want %q", key, got, err, want)
	}
}

func wantNames(t *testing.T, s Store, dir, after string, want ...string) {
	t.Helper()
	var got []string
	for name, err := range s.List(t.Context(), dir, after) {
		wantErr(t, err, nil)
		got = append(got, name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("%q after %q lists %q, want %q", dir, after, got, want)
	}
}

// conformance is what every store must do, starting empty.
var conformance = map[string]func(*testing.T, Store){
	"missing objects": func(t *testing.T, s Store) {
		_, err := s.Get(t.Context(), "a/b")
		wantErr(t, err, fs.ErrNotExist)
		_, err = s.GetRange(t.Context(), "a/b", 0, 1)
		wantErr(t, err, fs.ErrNotExist)
		wantNames(t, s, "", "")
		wantNames(t, s, "a", "")
	},
	"only Put replaces": func(t *testing.T, s Store) {
		wantErr(t, s.Create(t.Context(), "a/b/c", []byte("first")), nil)
		wantErr(t, s.Create(t.Context(), "a/b/c", []byte("second")), fs.ErrExist)
		wantObject(t, s, "a/b/c", "first")
		wantErr(t, s.Put(t.Context(), "a/b/c", []byte("third")), nil)
		wantObject(t, s, "a/b/c", "third")
		wantNames(t, s, "a/b", "", "c")
	},
	"one of racing creates wins": func(t *testing.T, s Store) {
		var winners atomic.Int32
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				body := fmt.Append(nil, "writer ", i)
				if err := s.Create(t.Context(), "new/key", body); err == nil {
					winners.Add(1)
					wantObject(t, s, "new/key", string(body))
				} else if !errors.Is(err, fs.ErrExist) {
					t.Error(err)
				}
			})
		}
		if wg.Wait(); winners.Load() != 1 {
			t.Errorf("%d writers won", winners.Load())
		}
	},
	"ranges": func(t *testing.T, s Store) {
		wantErr(t, s.Create(t.Context(), "k", []byte("0123456789")), nil)
		for offset, want := range map[int64]string{0: "012", 7: "789", 8: "89", 10: "", 50: ""} {
			if got, err := s.GetRange(t.Context(), "k", offset, 3); err != nil || string(got) != want {
				t.Errorf("from %d: got %q, %v; want %q", offset, got, err, want)
			}
		}
	},
	"listings": func(t *testing.T, s Store) {
		for _, key := range []string{"d/1", "d/2", "d/3", "d/4", "d/5", "d/sub/x", "d/sub/y", "d2/x", "top"} {
			wantErr(t, s.Create(t.Context(), key, []byte("x")), nil)
		}
		wantNames(t, s, "", "", "d/", "d2/", "top")
		wantNames(t, s, "d", "", "1", "2", "3", "4", "5", "sub/")
		wantNames(t, s, "d", "2", "3", "4", "5", "sub/")
		wantNames(t, Sub(s, "d"), "", "5", "sub/")
		wantNames(t, Sub(s, "d"), "sub", "", "x", "y")
	},
	"keys stay inside": func(t *testing.T, s Store) {
		for _, key := range []string{"../x", "/x", "a/../../x", `..\x`, "a//b", "", "c:x", "%2e%2e/x"} {
			for _, s := range []Store{s, Sub(s, "d")} {
				wantErr(t, s.Create(t.Context(), key, nil), fs.ErrInvalid)
				wantErr(t, s.Put(t.Context(), key, nil), fs.ErrInvalid)
				_, err := s.Get(t.Context(), key)
				wantErr(t, err, fs.ErrInvalid)
			}
		}
	},
	"cancellation": func(t *testing.T, s Store) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		wantErr(t, s.Create(ctx, "k", []byte("x")), context.Canceled)
		_, err := s.Get(ctx, "k")
		wantErr(t, err, context.Canceled)
		wantNames(t, s, "", "")
	},
	"probe": func(t *testing.T, s Store) {
		wantErr(t, Probe(t.Context(), s), nil)
		wantErr(t, Probe(t.Context(), s), nil)
	},
}

func TestConformance(t *testing.T) {
	for name, test := range conformance {
		t.Run("disk/"+name, func(t *testing.T) { test(t, open(t, filepath.Join(t.TempDir(), "not", "there"))) })
		for _, location := range []string{"s3://lake", "s3://lake/a prefix/kafka/"} {
			t.Run(location+"/"+name, func(t *testing.T) {
				serveS3(t, smallPages)
				test(t, open(t, location))
			})
		}
	}
}

func TestLocations(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, location := range []string{"a b", "./a b/", filepath.Join(dir, "a b"), "file://" + dir + "/a%20b", "FILE://localhost" + dir + "/a b"} {
		if got, want := open(t, location).URL("k"), filepath.Join(dir, "a b", "k"); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
	}
	wantErr(t, os.WriteFile("file", nil, 0o600), nil)
	for _, location := range []string{"", "file", "gs://lake/x", "s3a://lake", "s3:/lake", "s3://", "s3://key:secret@lake", "s3://lake/a/../b", "file://dir/x", "file:///a?b"} {
		if _, err := Open(t.Context(), location); !errors.Is(err, fault.ErrRefused) || fault.Hint(err) == "" {
			t.Errorf("%q: got %v", location, err)
		}
	}
}
