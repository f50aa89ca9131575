package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
	"time"
)

// The end-to-end suite unpacks the host's archive, which is no zip file.
func TestZipHasTheFilesInOneFolder(t *testing.T) {
	b := bundle{folder: "top", modified: time.Unix(1e9, 0).UTC(), files: []file{{"reprise.exe", 0o755, []byte("MZ")}, {"docs/a.md", 0o644, []byte("# A")}}}
	packed, err := b.zip()
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil || len(unpacked.File) != len(b.files) {
		t.Fatal(unpacked, err)
	}
	for i, want := range b.files {
		body, err := fs.ReadFile(unpacked, "top/"+want.name)
		if got := unpacked.File[i]; err != nil || !bytes.Equal(body, want.body) || got.Mode() != want.mode || !got.Modified.Equal(b.modified) {
			t.Errorf("%s holds %q, with mode %v, of %v: %v", want.name, body, got.Mode(), got.Modified, err)
		}
	}
}
