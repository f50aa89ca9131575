//go:build integration

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const releaseTag = "v0.99.1"

// shell runs a script in dir with the test's own variables, which Go and git need.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "MAKEFLAGS=")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func TestAReleaseAndAnInstallRunOutsideTheCheckout(t *testing.T) {
	w := newFakeWorld(t)
	dir, platform := t.TempDir(), runtime.GOOS+"/"+runtime.GOARCH
	// The files as they stand, committed or not, become a repository's one tagged commit.
	commit := shell(t, moduleRoot, `
		git init --quiet --bare "$1/origin"
		export GIT_DIR=$1/origin GIT_WORK_TREE=.
		git add --all
		git -c user.name=test -c user.email=test@example.com commit --quiet --message release
		git tag "$2"
		git rev-parse HEAD`, dir, releaseTag)
	name := "reprise_" + releaseTag + "_" + runtime.GOOS + "_" + runtime.GOARCH
	shell(t, dir, `
		git clone --quiet origin first
		make -C first dist PLATFORMS="$1"
		(umask 077 && git clone --quiet origin second && TZ=Asia/Tokyo make -C second dist PLATFORMS="$1")
		cmp first/dist/SHA256SUMS second/dist/SHA256SUMS
		(cd first/dist && sha256sum --check SHA256SUMS)
		tar -xzf "first/dist/$2.tar.gz"
		(cd second && GOBIN=$PWD/../installed go install -buildvcs=auto ./cmd/reprise)
		rm -rf origin first second`, platform, name)

	unpacked := filepath.Join(dir, name)
	for _, w.executable = range []string{filepath.Join(unpacked, "reprise"), filepath.Join(dir, "installed", "reprise")} {
		w.env = map[string]string{"TMPDIR": w.dir}
		w.run("version --json").wantExit(0).wantMention(`"version": "`+releaseTag+`"`, `"commit": "`+commit+`"`, `"modified": false`, platform)
		w.run("demo").wantExit(0).wantMention("has each of the 10,000 orders, once")
	}
	for _, file := range []string{"README.md", "docs/tutorial.md", "plans/orders/rebuild.yaml"} {
		_, err := os.Stat(filepath.Join(unpacked, file))
		must(t, err)
	}
	binary, err := elf.Open(filepath.Join(unpacked, "reprise"))
	must(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the released binary is not static")
	}
}
