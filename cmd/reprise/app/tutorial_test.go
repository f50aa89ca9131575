package app

import (
	"bytes"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	fenced  = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```")
	started = regexp.MustCompile(`reprise sandbox --orders (\d+)`)

	// What differs from run to run.
	chartRows = regexp.MustCompile(`(?m)(?:^  \d{4}-\d\d-\d\d \d\d:00 +[\d,]+  [123]+\n)+`)
	moments   = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|took [\d.]+m?s`)
)

// The tutorial is run as it is written: each console block is commands and all that they
// print, with "..." for what is left out, and a diff block is an edit of plan.yaml.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile("../../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	orders, _ := strconv.Atoi(string(started.FindSubmatch(page)[1]))
	s, err := newStage(t.Context(), orders)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	t.Chdir(s.dir)
	reader := follower{T: t, stage: s}
	for _, block := range fenced.FindAllStringSubmatch(string(page), -1) {
		switch block[1] {
		case "diff":
			reader.edit("plan.yaml", block[2])
		case "console":
			for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
				command, want, _ := strings.Cut(step, "\n")
				reader.expect(command, want)
			}
		}
	}
	if !reader.replayed {
		t.Error("the tutorial ends with no job done")
	}
}

type follower struct {
	*testing.T
	stage    *stage
	code     int
	replayed bool
}

func (f *follower) expect(command, want string) {
	got := f.run(command)
	steady := func(text string) string {
		return strings.TrimSpace(moments.ReplaceAllString(chartRows.ReplaceAllString(text+"\n", "CHART\n"), "MOMENT"))
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(want)), `\.\.\.`, `.*`)
	if !regexp.MustCompile(`(?s)\A` + pattern + `\z`).MatchString(steady(got)) {
		f.Errorf("$ %s\n%s\nand the tutorial has:\n%s", command, got, want)
	}
	f.replayed = f.replayed || strings.Contains(got, " is done.")
}

func (f *follower) run(command string) string {
	words := shellWord.FindAllString(command, -1)
	for i := range words {
		words[i] = strings.Trim(words[i], `'"`)
	}
	switch words[0] {
	case "echo":
		return strconv.Itoa(f.code)
	case "cat":
		return f.read(words[1])
	}
	var out bytes.Buffer
	in := newInvocation(&out, &out, f.stage.getenv)
	in.console.width = 80 // as on a terminal, where log lines have no time
	f.code = in.run(f.Context(), words[1:])
	return regexp.MustCompile(`(?m)^.*\r(\x1b\[2?K)?`).ReplaceAllString(out.String(), "") // a progress bar, erased
}

func (f *follower) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		f.Fatal(err)
	}
	return string(text)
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
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		f.Fatal(err)
	}
}
