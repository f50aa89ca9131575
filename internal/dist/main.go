// Command dist builds a release, from the module's root: an archive for each platform that it
// is given as OS/ARCH, and their checksums. One commit and one version of Go give the same bytes.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const folder = "dist"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, platforms []string) error {
	if len(platforms) == 0 {
		return errors.New("name a platform, such as linux/amd64")
	}
	manual, err := readManual()
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o777)); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		name, packed, err := release(ctx, platform, manual)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(folder, name), packed, 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(packed), name)
		fmt.Println(filepath.Join(folder, name))
	}
	return os.WriteFile(filepath.Join(folder, "SHA256SUMS"), sums, 0o666)
}

// readManual returns the README, and the pages and examples that it links to.
func readManual() (files []file, err error) {
	root := os.DirFS(".")
	for _, top := range []string{"README.md", "docs", "plans"} {
		err = errors.Join(err, fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || path.Ext(name) == ".go" {
				return err
			}
			body, err := fs.ReadFile(root, name)
			files = append(files, file{name: name, mode: 0o644, body: body})
			return err
		}))
	}
	return files, err
}

// release returns one platform's archive, and its name.
func release(ctx context.Context, platform string, manual []file) (name string, packed []byte, err error) {
	goos, goarch, ok := strings.Cut(platform, "/")
	if !ok {
		return "", nil, errors.New("write a platform as OS/ARCH, such as linux/amd64")
	}
	program, suffix, pack := "reprise", ".tar.gz", bundle.tarGz
	if goos == "windows" {
		program, suffix, pack = "reprise.exe", ".zip", bundle.zip
	}
	binary, err := compile(ctx, goos, goarch)
	if err != nil {
		return "", nil, err
	}
	version, committed, err := provenance(binary)
	if err != nil {
		return "", nil, err
	}
	b := bundle{
		folder:   strings.Join([]string{"reprise", version, goos, goarch}, "_"),
		modified: committed,
		files:    append([]file{{name: program, mode: 0o755, body: binary}}, manual...),
	}
	packed, err = pack(b)
	return b.folder + suffix, packed, err
}

func compile(ctx context.Context, goos, goarch string) ([]byte, error) {
	out := filepath.Join(folder, "binary")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=auto", "-trimpath", "-ldflags=-s -w", "-o", out, "./cmd/reprise")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(out)
	return binary, errors.Join(err, os.Remove(out))
}

// provenance returns what Go recorded of the commit, which is also what "reprise version" prints.
// Outside a clone it records nothing.
func provenance(binary []byte) (version string, committed time.Time, err error) {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return "", committed, err
	}
	committed = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC) // the earliest that a zip file can say
	for _, s := range info.Settings {
		if s.Key == "vcs.time" {
			committed, err = time.Parse(time.RFC3339, s.Value)
		}
	}
	return strings.Trim(info.Main.Version, "()"), committed, err
}
