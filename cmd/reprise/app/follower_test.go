package app

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	shellPart = regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s'"]+`)
	shellWord = regexp.MustCompile(`(?:` + shellPart.String() + `)+`)
	erasedBar = regexp.MustCompile(`(?m)^.*\r(\x1b\[2?K)?`)
)

// shellWords splits a line as a shell would, up to any comment, pipe or redirection.
func shellWords(line string, getenv func(string) string) (words []string) {
	for _, word := range shellWord.FindAllString(line, -1) {
		if word == ">" || word == "|" || word == "#" {
			break
		}
		words = append(words, shellPart.ReplaceAllStringFunc(word, func(part string) string {
			if part[0] == '\'' {
				return part[1 : len(part)-1]
			}
			return os.Expand(strings.Trim(part, `"`), getenv)
		}))
	}
	return words
}

func variableAsText(name string) string { return name }

// A follower types what the manual says, in a stage's folder. Since it sets the process's
// directory and variables, its test cannot be parallel.
type follower struct {
	*testing.T
	stage *stage
	// addresses has the servers that stand in for those that the manual names.
	addresses map[string]string
	code      int
}

func newFollower(t *testing.T, orders int) *follower {
	s, err := newStage(t.Context(), orders)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.close)
	t.Chdir(s.dir)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "REPRISE_") || strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	f := &follower{T: t, stage: s}
	f.addresses = map[string]string{"kafka:9092": s.getenv("REPRISE_BROKERS"), "http://registry:8081": s.Registry}
	f.run("export REPRISE_BROKERS=kafka:9092 REPRISE_REGISTRY=http://registry:8081 ARCHIVE=lake")
	return f
}

func (f *follower) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// run returns all that a command prints.
func (f *follower) run(command string) string {
	f.Helper()
	words := shellWords(command, os.Getenv)
	switch {
	case words[0] == "echo":
		return strconv.Itoa(f.code)
	case words[0] == "cat":
		return f.read(words[1])
	case words[0] == "export":
		f.export(words[1:]...)
	case words[0] == "unset":
		for _, name := range words[1:] {
			f.Setenv(name, "")
		}
	case strings.Contains(words[0], "="):
		f.export(words...)
	case words[0] != "reprise":
		f.Fatalf("a follower cannot run: %s", command)
	case slices.Contains(words, "--follow"):
		f.follow(words[1:])
	default:
		var out string
		out, f.code = invoke(f.Context(), words[1:])
		return out
	}
	f.code = exitDone
	return ""
}

func invoke(ctx context.Context, args []string) (printed string, code int) {
	var out bytes.Buffer
	in := newInvocation(&out, &out, os.Getenv)
	in.console.width = 80 // as on a terminal, where log lines have no time
	code = in.run(ctx, args)
	return erasedBar.ReplaceAllString(out.String(), ""), code
}

// export never lets a command reach a host that the manual has made up.
func (f *follower) export(variables ...string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "REPRISE_") {
			if value = f.addresses[value]; value == "" {
				f.Fatalf("no server stands in for %s", variable)
			}
		}
		f.Setenv(name, value)
	}
}

// follow leaves a job running, as in another terminal, once it has caught up.
func (f *follower) follow(args []string) {
	ended := make(chan struct{})
	var out string
	go func() {
		defer close(ended)
		out, _ = invoke(f.Context(), args)
	}()
	f.Cleanup(func() { <-ended })
	for deadline := time.After(3 * time.Minute); !strings.Contains(f.run("reprise job ls"), " following "); {
		select {
		case <-ended:
			f.Fatalf("%q has ended:\n%s", args, out)
		case <-deadline:
			f.Fatalf("%q does not catch up", args)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// succeed runs a command that must do its job, if with rejects.
func (f *follower) succeed(command string) string {
	f.Helper()
	out := f.run(command)
	if f.code != exitDone && f.code != exitRejects {
		f.Fatalf("$ %s\n%s[exit %d]", command, out, f.code)
	}
	return out
}

func (f *follower) read(path string) string {
	text, err := os.ReadFile(path)
	f.must(err)
	return string(text)
}

// What differs from run to run.
var (
	chartRows = regexp.MustCompile(`(?m)(?:^  \d{4}-\d\d-\d\d \d\d:00 +[\d,]+  [123]+\n)+`)
	moments   = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|(took|in) (\d+m)?[\d.]+m?s\b`)
	stored    = regexp.MustCompile(`[\d.]+ KiB in`)
)

// transcribe runs a console block: commands and all that they print, with "..." for what is left out.
func (f *follower) transcribe(block string) {
	steady := func(text string) string {
		text = moments.ReplaceAllString(chartRows.ReplaceAllString(text+"\n", "CHART\n"), "MOMENT")
		return strings.TrimSpace(stored.ReplaceAllString(text, "SIZE in"))
	}
	for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
		command, want, _ := strings.Cut(step, "\n")
		got := f.succeed(command)
		pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(want)), `\.\.\.`, `.*`)
		if !regexp.MustCompile(`(?s)\A` + pattern + `\z`).MatchString(steady(got)) {
			f.Errorf("$ %s\n%s\nand the manual has:\n%s", command, got, want)
		}
	}
}

// edit applies hunks that have "@@" between them.
func (f *follower) edit(path, diff string) {
	text := f.read(path)
	for hunk := range strings.SplitSeq(diff, "@@\n") {
		var before, after strings.Builder
		for line := range strings.Lines(hunk) {
			if line[0] != '+' {
				before.WriteString(line[1:])
			}
			if line[0] != '-' {
				after.WriteString(line[1:])
			}
		}
		if strings.Count(text, before.String()) != 1 {
			f.Fatalf("%s does not have, once:\n%s", path, &before)
		}
		text = strings.Replace(text, before.String(), after.String(), 1)
	}
	f.must(os.WriteFile(path, []byte(text), 0o644))
}
