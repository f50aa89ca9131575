package app

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// FuzzLine sorts any words, and runs nothing. A line that is taken means the same in the order that it is handed on in.
func FuzzLine(f *testing.F) {
	commands := newInvocation(io.Discard, io.Discard, nil).commands()
	for _, line := range []string{
		"replay plan.yaml --dry-run --json=false", "archive run --topic a b -Xclient.id=c --archive=lake", "replay --rate -5 -- --plan", "help job offsets", "-h",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseLine(commands, strings.Split(text, " "))
		if err != nil {
			return
		}
		second, err := parseLine(commands, first.args()[1:])
		if err != nil || !slices.Equal(second.args(), first.args()) {
			t.Fatalf("%q is handed on as %q, which does not read the same: %v", text, first.args(), err)
		}
	})
}
