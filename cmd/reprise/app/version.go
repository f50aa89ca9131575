package app

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/formats"
)

const modulePath = "github.com/reprise-stream/reprise"

func (in *invocation) versionCommand() *cli.Command {
	return &cli.Command{
		Name:      "version",
		Usage:     "print this build's version, and the stored formats that it reads",
		UsageText: "reprise version [--json]",
		Description: `Example:
   reprise version --json`,
		Flags:           []cli.Flag{jsonFlag()},
		HideHelpCommand: true,
		Action: func(*cli.Context) error {
			info, _ := debug.ReadBuildInfo()
			b := buildOf(cmp.Or(info, new(debug.BuildInfo)))
			if in.json {
				return printJSON(in, b)
			}
			_, err := fmt.Fprint(in.stdout, b)
			return err
		},
	}
}

// A build is what a binary knows of itself. Go records the commit only when it builds in a clone.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Modified bool   `json:"modified"` // the clone had changes that were not committed
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Formats  struct {
		Archive []int `json:"archive"`
		Job     []int `json:"job"`
		Plan    []int `json:"plan"`
	} `json:"formats"`
}

func buildOf(info *debug.BuildInfo) build {
	b := build{Version: cmp.Or(info.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	b.Formats.Archive, b.Formats.Job, b.Formats.Plan = upTo(formats.Archive), upTo(formats.Job), upTo(formats.Plan)
	for _, module := range info.Deps {
		if module.Path == modulePath { // a user's own program, whose version and commit are not reprise's
			b.Version = cmp.Or(module.Replace, module).Version
			return b
		}
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			b.Commit = s.Value
		case "vcs.modified":
			b.Modified = s.Value == "true"
		}
	}
	return b
}

func upTo(newest int) (all []int) {
	for i := range newest {
		all = append(all, i+1)
	}
	return all
}

func (b build) String() string {
	commit := cmp.Or(b.Commit, "unknown")
	if b.Modified {
		commit += ", modified"
	}
	list := func(numbers []int) string {
		words := make([]string, len(numbers))
		for i, n := range numbers {
			words[i] = strconv.Itoa(n)
		}
		return strings.Join(words, ", ")
	}
	return fmt.Sprintf(`reprise %s
  commit           %s
  built with       %s for %s
  archive formats  %s
  job formats      %s
  plan formats     %s
`, b.Version, commit, b.Go, b.Platform, list(b.Formats.Archive), list(b.Formats.Job), list(b.Formats.Plan))
}
