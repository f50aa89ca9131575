package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-stream/reprise/internal/testenv"
)

const moduleRoot = "../.."

var (
	servers    = new(testenv.Env)
	executable string
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them run at once than there are cores.
	// The command line is parsed later, and still wins.
	if err := errors.Join(flag.Set("test.parallel", "12"), runSuite(m)); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "reprise-e2e-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	executable = filepath.Join(dir, "reprise")
	build := exec.CommandContext(ctx, "go", "build", "-o", executable, "./cmd/reprise")
	build.Dir = moduleRoot
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building reprise: %w\n%s", err, out)
	}
	if realServers {
		if servers, err = testenv.Real(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, servers.Close()) }()
	}
	m.Run() // its result becomes the exit code when TestMain returns
	return nil
}

// dependOnSource makes go test's cache notice a change to the binary, which this
// package does not import: the cache watches the files that a running test looks at.
var dependOnSource = sync.OnceValue(func() error {
	return filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != moduleRoot && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err // listing a directory records its entries' sizes and times
	})
})
