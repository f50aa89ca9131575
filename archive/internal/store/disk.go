package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/reprise-stream/reprise/internal/fault"
)

// tempPrefix marks a file that is being written. It is no part of a topic name.
const tempPrefix = ".tmp~"

// disk is the store in a directory, which the first write creates.
type disk struct{ root string }

func openDisk(dir string, o Options) (Store, error) {
	if o.set() {
		return nil, fault.WithHint(fault.Refusedf("encryption and storage classes are settings of S3, and %s is a directory", dir),
			"leave out --sse, --sse-kms-key, --sse-bucket-key and --storage-class, and their REPRISE_ variables")
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, badURL("%s is a file, not a directory", root)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Refusedf("archive: %w", err)
	}
	return disk{root: root}, nil
}

func (d disk) URL(key string) string { return filepath.Join(d.root, filepath.FromSlash(key)) }

// begin checks that an operation on key may start, and returns its file's name.
func (d disk) begin(ctx context.Context, key string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return d.URL(key), CheckKey(key)
}

func (d disk) Get(ctx context.Context, key string) ([]byte, error) {
	name, err := d.begin(ctx, key)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(name); err == nil && info.Size() > MaxWhole {
		return nil, tooLarge(name)
	}
	return os.ReadFile(name)
}

func (d disk) GetRange(ctx context.Context, key string, offset, size int64) ([]byte, error) {
	name, err := d.begin(ctx, key)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	body := make([]byte, max(0, min(size, info.Size()-offset)))
	_, err = f.ReadAt(body, offset)
	return body, err
}

func (d disk) Stat(ctx context.Context, key string) (Object, error) {
	name, err := d.begin(ctx, key)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return Object{}, err
	}
	if info.IsDir() {
		return Object{}, fmt.Errorf("%s is a directory: %w", name, fs.ErrNotExist)
	}
	return Object{Key: key, Size: info.Size(), Modified: info.ModTime()}, nil
}

// Delete leaves the directory, even if empty: a writer may be about to use it.
func (d disk) Delete(ctx context.Context, key string) error {
	_, err := d.Stat(ctx, key)
	if err == nil {
		err = os.Remove(d.URL(key))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Create links where Put renames: a link is as atomic, and never replaces.
func (d disk) Create(ctx context.Context, key string, body []byte) error {
	return d.write(ctx, key, body, func(from, to string) error {
		err := os.Link(from, to)
		if errors.Is(err, fs.ErrPermission) { // how Linux says that a file system has no links
			return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
		}
		return err
	})
}

func (d disk) Put(ctx context.Context, key string, body []byte) error {
	return d.write(ctx, key, body, os.Rename)
}

func (d disk) write(ctx context.Context, key string, body []byte, publish func(from, to string) error) error {
	name, err := d.begin(ctx, key)
	if err != nil {
		return err
	}
	dir := filepath.Dir(name)
	if err := makeDir(dir); err != nil {
		return err
	}
	temp := filepath.Join(dir, tempPrefix+rand.Text())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp) }()
	_, err = f.Write(body)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := publish(temp, name); err != nil {
		return err
	}
	return syncDir(dir)
}

// makeDir is an os.MkdirAll whose directories survive a power cut.
func makeDir(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot, and journals directories anyway
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func (d disk) List(ctx context.Context, dir, after string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		names, err := d.names(ctx, dir)
		if err != nil {
			yield("", err)
		}
		for _, name := range names {
			if name > after && !strings.HasPrefix(name, tempPrefix) && !yield(name, nil) {
				return
			}
		}
	}
}

func (d disk) Walk(ctx context.Context, dir string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) { d.walk(ctx, dir, yield) }
}

// walk reports whether to go on.
func (d disk) walk(ctx context.Context, dir string, yield func(Object, error) bool) bool {
	names, err := d.names(ctx, dir)
	if err != nil {
		yield(Object{}, err)
		return false
	}
	for _, name := range names {
		key := path.Join(dir, name)
		if CheckKey(key) != nil {
			continue
		}
		if strings.HasSuffix(name, "/") {
			if !d.walk(ctx, key, yield) {
				return false
			}
			continue
		}
		object, err := d.Stat(ctx, key)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it went since it was listed
		}
		if !yield(object, err) || err != nil {
			return false
		}
	}
	return true
}

func (d disk) names(ctx context.Context, dir string) ([]string, error) {
	if err := errors.Join(ctx.Err(), checkDir(dir)); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(d.URL(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir(), entry.Type() == fs.ModeSymlink && isDir(filepath.Join(d.URL(dir), name)):
			names = append(names, name+"/")
		default:
			names = append(names, name)
		}
	}
	return names, nil
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
