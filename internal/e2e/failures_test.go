package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEachKnownFailureNamesATestThatExists(t *testing.T) {
	module, declared := os.DirFS(moduleRoot), regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	integration := map[string]bool{} // has every test
	must(t, fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(path, ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, test := range declared.FindAllStringSubmatch(string(source), -1) {
			integration[test[1]] = strings.HasPrefix(string(source), "//go:build integration")
		}
		return err
	}))
	page, err := fs.ReadFile(module, "docs/failures.md")
	must(t, err)
	_, rows, found := strings.Cut(string(page), "|---|\n")
	if !found {
		t.Fatal("the page has no table")
	}
	named := regexp.MustCompile("`(Test\\w+)`(\\*?)")
	for row := range strings.Lines(rows) {
		tests := named.FindAllStringSubmatch(row, -1)
		if tests == nil && !strings.HasPrefix(row, "| **") {
			t.Errorf("this row names no test: %s", row)
		}
		for _, test := range tests {
			if tagged, exists := integration[test[1]]; !exists || tagged != (test[2] == "*") {
				t.Errorf("%s exists: %t; is for integration only: %t", test[0], exists, tagged)
			}
		}
	}
}
