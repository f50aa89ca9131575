package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reprise-stream/reprise/internal/fault"
)

func open(t *testing.T, location string) Store {
	t.Helper()
	s, err := Options{}.Open(t.Context(), location)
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

func wantWalk(t *testing.T, s Store, dir string, want ...string) {
	t.Helper()
	var got []string
	for object, err := range s.Walk(t.Context(), dir) {
		wantErr(t, err, nil)
		if got = append(got, object.Key); object.Size == 0 || object.Modified.IsZero() || object.Cold {
			t.Errorf("the walk yields %+v", object)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("under %q are %q, want %q", dir, got, want)
	}
}

// wantSaid fails unless the error or its hint has each phrase.
func wantSaid(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error()+"\n"+fault.Hint(err), phrase) {
			t.Errorf("got %v with hint %q, want %q", err, fault.Hint(err), phrase)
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
		if _, err := (Options{}).Open(t.Context(), location); !errors.Is(err, fault.ErrRefused) || fault.Hint(err) == "" {
			t.Errorf("%q: got %v", location, err)
		}
	}
}
