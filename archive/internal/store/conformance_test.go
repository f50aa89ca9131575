package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// conformance is what every store must do, starting empty.
var conformance = map[string]func(*testing.T, Store){
	"missing objects": func(t *testing.T, s Store) {
		_, err := s.Get(t.Context(), "a/b")
		wantErr(t, err, fs.ErrNotExist)
		_, err = s.GetRange(t.Context(), "a/b", 0, 1)
		wantErr(t, err, fs.ErrNotExist)
		_, err = s.Stat(t.Context(), "a/b")
		wantErr(t, err, fs.ErrNotExist)
		wantErr(t, s.Delete(t.Context(), "a/b"), nil)
		wantNames(t, s, "", "")
		wantNames(t, s, "a", "")
		wantWalk(t, s, "a")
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
	"walks": func(t *testing.T, s Store) {
		keys := []string{"d/1", "d/2", "d/3", "d/sub/deep/x", "d/sub/y", "d2/x", "top"}
		for _, key := range keys {
			wantErr(t, s.Create(t.Context(), key, []byte("x")), nil)
		}
		wantWalk(t, s, "", keys...)
		wantWalk(t, s, "d", keys[:5]...)
		wantWalk(t, Sub(s, "d"), "sub", "sub/deep/x", "sub/y")
	},
	"descriptions": func(t *testing.T, s Store) {
		for key, body := range map[string]string{"d/empty": "", "d/full": "body"} {
			wantErr(t, s.Create(t.Context(), key, []byte(body)), nil)
			wantObject(t, s, key, body)
			got, err := s.Stat(t.Context(), key)
			if err != nil || got != (Object{Key: key, Size: int64(len(body)), Modified: got.Modified}) || time.Since(got.Modified).Abs() > time.Hour {
				t.Errorf("%s is described as %+v, %v", key, got, err)
			}
		}
		_, err := s.Stat(t.Context(), "d")
		wantErr(t, err, fs.ErrNotExist)
	},
	"a deleted key is free": func(t *testing.T, s Store) {
		wantErr(t, s.Create(t.Context(), "d/k", []byte("first")), nil)
		wantErr(t, s.Delete(t.Context(), "d/k"), nil)
		_, err := s.Get(t.Context(), "d/k")
		wantErr(t, err, fs.ErrNotExist)
		wantWalk(t, s, "")
		wantErr(t, s.Create(t.Context(), "d/k", []byte("second")), nil)
		wantObject(t, s, "d/k", "second")
	},
	"keys stay inside": func(t *testing.T, s Store) {
		for _, key := range []string{"../x", "/x", "a/../../x", `..\x`, "a//b", "", "c:x", "%2e%2e/x"} {
			for _, s := range []Store{s, Sub(s, "d")} {
				wantErr(t, s.Create(t.Context(), key, nil), fs.ErrInvalid)
				wantErr(t, s.Put(t.Context(), key, nil), fs.ErrInvalid)
				wantErr(t, s.Delete(t.Context(), key), fs.ErrInvalid)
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

// conform runs the suite, each test of it on a new store.
func conform(t *testing.T, name string, empty func(*testing.T) Store) {
	for what, test := range conformance {
		t.Run(name+"/"+what, func(t *testing.T) { test(t, empty(t)) })
	}
}

func TestConformance(t *testing.T) {
	conform(t, "disk", func(t *testing.T) Store { return open(t, filepath.Join(t.TempDir(), "not", "there")) })
	for name, location := range map[string]string{"bucket": "s3://lake", "prefix": "s3://lake/a prefix/kafka/"} {
		conform(t, name, func(t *testing.T) Store {
			serveS3(t, smallPages)
			return open(t, location)
		})
	}
	conform(t, "quirks", func(t *testing.T) Store {
		serveTLS(t, quirky())
		return open(t, "s3://lake/kafka")
	})
}
