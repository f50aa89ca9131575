package app

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

var exampleLine = regexp.MustCompile(`(?m)^   reprise (.*)$`)

// Each command shows an example of itself, and each example is a line that reprise takes.
func TestHelpHasExamples(t *testing.T) {
	commands := newInvocation(io.Discard, io.Discard, nil).commands()
	var check func(path []string, c *cli.Command)
	check = func(path []string, c *cli.Command) {
		path = append(slices.Clip(path), c.Name)
		for _, sub := range c.Subcommands {
			check(path, sub)
		}
		shown := c.Subcommands != nil
		for _, example := range exampleLine.FindAllStringSubmatch(strings.ReplaceAll(c.Description, "\\\n", ""), -1) {
			l, err := parseLine(commands, shellWords(example[1], variableAsText))
			if err != nil {
				t.Errorf("reprise %s: %v", example[1], err)
			}
			shown = shown || slices.Equal(l.path, path)
		}
		if !shown {
			t.Errorf("the help of %q has no example of it", strings.Join(path, " "))
		}
	}
	for _, c := range commands {
		check(nil, c)
	}
}
