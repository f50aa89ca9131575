package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"time"
)

// A bundle is all that decides an archive's bytes: no owner, umask or clock comes into it.
type bundle struct {
	folder   string
	modified time.Time
	files    []file
}

type file struct {
	name string
	mode fs.FileMode
	body []byte
}

func (b bundle) tarGz() ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	w := tar.NewWriter(compressor)
	for _, f := range b.files {
		header := &tar.Header{Name: path.Join(b.folder, f.name), Mode: int64(f.mode), Size: int64(len(f.body)), ModTime: b.modified}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.body); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return out.Bytes(), err
}

func (b bundle) zip() ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range b.files {
		header := &zip.FileHeader{Name: path.Join(b.folder, f.name), Method: zip.Deflate, Modified: b.modified}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.body); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
