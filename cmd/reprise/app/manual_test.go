package app

import (
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/plan"
	"github.com/reprise-stream/reprise/internal/engine/yamldoc"
)

const moduleRoot = "../../.."

var (
	fenced  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	anyCode = regexp.MustCompile(fenced.String() + "|`([^`\n]+)`")
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	link    = regexp.MustCompile(`\]\(([^):]+)\)`)
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(path.Join(moduleRoot, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// manual returns the text of each page, by its path from the module's root.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{"README.md": readPage(t, "README.md")}
	err := fs.WalkDir(os.DirFS(moduleRoot), "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages[name] = readPage(t, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

// snippets returns, in order, each span of code in a text and each command of its shell blocks.
func snippets(text string) (all []string) {
	for _, m := range anyCode.FindAllStringSubmatch(text, -1) {
		if m[3] != "" {
			all = append(all, m[3])
		}
		for line := range strings.Lines(strings.ReplaceAll(m[2], "\\\n", "")) {
			if command, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); m[1] == "sh" || m[1] == "console" && prompted {
				all = append(all, command)
			}
		}
	}
	return all
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	commands := newInvocation(io.Discard, io.Discard, nil).commands()
	checked := 0
	for name, text := range manual(t) {
		for _, snippet := range snippets(text) {
			words := arguments(commands, snippet)
			if words == nil {
				continue
			}
			if checked++; !makesSense(commands, words) {
				t.Errorf("%s: reprise does not take: %s", name, snippet)
			}
		}
	}
	if checked < 300 {
		t.Errorf("only %d commands and flags were found", checked)
	}
}

// arguments returns the words of a snippet that are for reprise, if it has any. Prose leaves out
// the program's name, and puts what is optional in brackets.
func arguments(commands []*cli.Command, snippet string) []string {
	words := shellWords(strings.ReplaceAll(snippet, "[--", "--"), variableAsText)
	switch {
	case len(words) > 0 && strings.HasPrefix(words[0], "--"):
		return words
	case len(words) < 2, words[0] == "cat" && !strings.HasPrefix(words[1], "--"): // that is the shell's
		return nil
	case words[0] == "reprise":
		return words[1:]
	case slices.Contains(commandNames(commands), words[0]):
		return words
	}
	return nil
}

// makesSense takes a whole command line, or what prose has of one: a command, or flags alone.
func makesSense(commands []*cli.Command, words []string) bool {
	if strings.HasPrefix(words[0], "--") {
		return !slices.ContainsFunc(words, func(word string) bool {
			name, isFlag := strings.CutPrefix(word, "--")
			name, _, _ = strings.Cut(name, "=")
			return isFlag && name != "help" && findFlag(allFlags(commands), name) == nil
		})
	}
	l, err := parseLine(commands, words)
	if l.command != nil && l.command.Subcommands != nil {
		return len(l.path) == len(words)
	}
	if err != nil && strings.HasPrefix(words[len(words)-1], "--") { // a flag that is named, and given no value
		_, err = parseLine(commands, append(words, "VALUE"))
	}
	return err == nil
}

func TestTheManualsYAMLIsOfPlansAndContracts(t *testing.T) {
	for name, text := range manual(t) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] != "yaml" {
				continue
			}
			doc, err := yamldoc.Parse(name, block[2])
			if err != nil {
				t.Errorf("%v, in:\n%s", err, block[2])
				continue
			}
			readings := []yamldoc.Mistakes{yamldoc.Decode(doc, new(plan.Plan)), yamldoc.Decode(doc, new(plan.Upcast)), yamldoc.Decode(doc, new(contract.Contract))}
			if best := slices.MinFunc(readings, func(a, b yamldoc.Mistakes) int { return len(a) - len(b) }); len(best) > 0 {
				t.Errorf("%v, in:\n%s", best, block[2])
			}
		}
	}
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages, listed := manual(t), map[string]bool{"README.md": true}
	for name, text := range pages {
		for _, m := range link.FindAllStringSubmatch(anyCode.ReplaceAllString(text, ""), -1) {
			target, anchor, _ := strings.Cut(m[1], "#")
			if target == "" {
				target = path.Base(name)
			}
			target = path.Join(path.Dir(name), target)
			listed[target] = listed[target] || name == "README.md"
			if _, err := os.Stat(path.Join(moduleRoot, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, m[1])
			} else if _, found := section(pages[target], anchor); !found {
				t.Errorf("%s links to %s, which has no such heading", name, m[1])
			}
		}
	}
	for name := range pages {
		if !listed[name] {
			t.Errorf("the README does not link to %s", name)
		}
	}
}

var notInAnchors = regexp.MustCompile(`[^\w -]`)

// section returns the text from a heading to the next, or with no anchor, all of it.
func section(text, anchor string) (_ string, found bool) {
	if anchor == "" {
		return text, true
	}
	// Comments in blocks of code are no headings.
	masked := fenced.ReplaceAllStringFunc(text, func(block string) string { return strings.Repeat(" ", len(block)) })
	headings := append(heading.FindAllStringSubmatchIndex(masked, -1), []int{len(text)})
	for i, at := range headings[:len(headings)-1] {
		title := strings.ToLower(text[at[2]:at[3]])
		if strings.ReplaceAll(notInAnchors.ReplaceAllString(title, ""), " ", "-") == anchor {
			return text[at[1]:headings[i+1][0]], true
		}
	}
	return "", false
}
