// Package outfile writes files that a reader sees whole or not at all.
package outfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Check returns why Write would fail, and leaves nothing behind.
func Check(path string) error {
	path = resolve(path)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() { // a rename would replace even a device
			return fmt.Errorf("%s is not a regular file", path)
		}
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_ = f.Close() // nothing was written
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := createBeside(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Write replaces the file at path, or the one that it links to, and keeps its mode.
func Write(path string, data []byte) error {
	path = resolve(path)
	f, err := createBeside(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		_ = f.Chmod(info.Mode().Perm()) // some file systems have none
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // the first error is the one to tell
	}
	return err
}

func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// createBeside is not os.CreateTemp, whose files only their owner may read.
func createBeside(path string) (*os.File, error) {
	dir := filepath.Dir(path)
	f, err := os.OpenFile(filepath.Join(dir, ".reprise-"+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot write in the directory %s: %w", dir, errors.Unwrap(err))
	}
	return f, nil
}
