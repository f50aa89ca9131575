// Planted shows that the campaign can fail. It builds the campaign with bugs laid over the
// source, which stays as it is, and exits 1 unless each is caught. Run it from the module's root.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	variable  = "REPRISE_PLANTED_BUG"
	mostSeeds = "2000"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "planted:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "planted")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	campaign, err := build(ctx, dir)
	if err != nil {
		return err
	}
	var missed []error
	for _, b := range bugs {
		caught, err := hunt(ctx, campaign, b)
		if err != nil {
			missed = append(missed, fmt.Errorf("%s: %w", b.name, err))
			continue
		}
		fmt.Printf("caught: %s\n        %.130s\n", b.name, caught)
	}
	return errors.Join(missed...)
}

// build returns the path of the campaign's test binary, which has all the bugs.
func build(ctx context.Context, dir string) (string, error) {
	sources, err := plant()
	if err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for file, source := range sources {
		overlay.Replace[file] = filepath.Join(dir, strings.ReplaceAll(file, "/", "_"))
		err = errors.Join(err, os.WriteFile(overlay.Replace[file], []byte(source), 0o600))
	}
	encoded, _ := json.Marshal(overlay) // a map of strings cannot fail
	overlayFile, campaign := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "campaign.test")
	if err := errors.Join(err, os.WriteFile(overlayFile, encoded, 0o600)); err != nil {
		return "", err
	}
	compile := exec.CommandContext(ctx, "go", "test", "-vet=off", "-overlay", overlayFile, "-c", "-o", campaign, "./internal/campaign")
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("the bugs no longer compile; mend them in bugs.go: %w\n%s", err, output)
	}
	return campaign, nil
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// plant returns the text of each file that has a bug.
func plant() (map[string]string, error) {
	sources := map[string]string{}
	for _, b := range bugs {
		if sources[b.file] == "" {
			source, err := os.ReadFile(b.file)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", b.name, err)
			}
			sources[b.file] = packageClause.ReplaceAllString(string(source), `$0; import planted "os"`)
		}
		if n := strings.Count(sources[b.file], b.after); n != 1 {
			return nil, fmt.Errorf("%s: %s has %q %d times, and not once; give the bug a new place in bugs.go", b.name, b.file, b.after, n)
		}
		insert := strings.ReplaceAll(b.insert, "PLANTED", fmt.Sprintf("planted.Getenv(%q) == %q", variable, b.name))
		sources[b.file] = strings.Replace(sources[b.file], b.after, b.after+insert+"\n", 1)
	}
	return sources, nil
}

// hunt plays seeds until one fails with the bug's symptom, and returns what it said.
func hunt(ctx context.Context, campaign string, b bug) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	play := exec.CommandContext(ctx, campaign, "-test.v", "-seeds", mostSeeds)
	play.Env, play.Stderr = append(os.Environ(), variable+"="+b.name, "TMPDIR="+filepath.Dir(campaign)), os.Stderr
	output, err := play.StdoutPipe()
	if err == nil {
		err = play.Start()
	}
	if err != nil {
		return "", err
	}
	defer func() {
		stop()
		_ = play.Wait() // it fails, or is stopped
	}()
	symptom, lines := regexp.MustCompile(`seed \d+: .*(`+b.symptom+`).*`), bufio.NewScanner(output)
	for lines.Scan() {
		if caught := symptom.FindString(lines.Text()); caught != "" {
			return caught, nil
		}
	}
	return "", errors.Join(fmt.Errorf("%s seeds did not catch it", mostSeeds), lines.Err(), ctx.Err())
}
