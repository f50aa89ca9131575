package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A process is a running reprise.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	took           time.Duration
	exited         chan struct{}
}

// output may be read while the process writes to it.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// start runs reprise with the words of line, then with verbatim, which may hold spaces.
func (w *world) start(line string, verbatim ...string) *process {
	w.t.Helper()
	return w.startFor(patience, line, verbatim...)
}

// startFor is start for a process that is killed after limit.
func (w *world) startFor(limit time.Duration, line string, verbatim ...string) *process {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), limit)
	w.t.Cleanup(cancel)
	words := slices.Concat([]string{cmp.Or(w.executable, executable)}, strings.Fields(w.expand(line)), verbatim)
	if w.memoryCap > 0 {
		words = slices.Insert(words, 0, "/bin/sh", "-c", fmt.Sprintf(`ulimit -d %d && GOMAXPROCS=2 exec "$@"`, w.memoryCap>>10), "sh")
	}
	return w.launch(exec.CommandContext(ctx, words[0], words[1:]...))
}

// launch starts a command whose context ends with the test's, if not before.
func (w *world) launch(cmd *exec.Cmd) *process {
	w.t.Helper()
	p := &process{t: w.t, cmd: cmd, exited: make(chan struct{})}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.dir, w.environ(), &p.stdout, &p.stderr
	started := time.Now()
	must(w.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code is in ProcessState
		p.took = time.Since(started)
		close(p.exited)
	}()
	w.t.Cleanup(func() { <-p.exited }) // the test's context has ended, which kills it
	return p
}

func (w *world) run(line string, verbatim ...string) result {
	w.t.Helper()
	return w.start(line, verbatim...).wait()
}

// await polls until done says so, and fails if the process exits first.
func (p *process) await(what string, done func() bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		select {
		case <-p.exited:
			p.wait().fatalf("it exited before %s", what)
		default:
		}
		return done()
	})
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.wait().fatalf("sending %v: %v", signal, err)
	}
	return p
}

func (p *process) wait() result {
	<-p.exited
	return result{
		t: p.t, args: p.cmd.Args[1:], code: p.cmd.ProcessState.ExitCode(),
		stdout: p.stdout.String(), stderr: p.stderr.String(), took: p.took,
	}
}

// killed is the exit code of a process that a signal ended.
const killed = -1

// A result is what a user saw of one command.
type result struct {
	t              *testing.T
	args           []string
	code           int
	stdout, stderr string
	took           time.Duration
}

func (r result) String() string {
	return fmt.Sprintf("$ reprise %s\n[exit %d after %v]\n[stdout]\n%s[stderr]\n%s",
		strings.Join(r.args, " "), r.code, r.took.Round(time.Millisecond), r.stdout, r.stderr)
}

func (r result) fatalf(format string, args ...any) {
	r.t.Helper()
	r.t.Fatalf("%s\n%v", fmt.Sprintf(format, args...), r)
}

func (r result) wantExit(code int) result {
	r.t.Helper()
	if r.code != code || strings.Contains(r.stderr, "goroutine ") { // a panic exits 2, as bad usage does
		r.fatalf("want exit %d", code)
	}
	return r
}

// wantMention fails unless the output holds each phrase, in any letter case.
func (r result) wantMention(phrases ...string) result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.ToLower(r.stdout+r.stderr), strings.ToLower(phrase)) {
			r.fatalf("want a mention of %q", phrase)
		}
	}
	return r
}

func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.fatalf("stdout is not one JSON document: %v", err)
	}
}

// A summary is what replay --json prints.
type summary struct {
	Job        string         `json:"job"`
	State      string         `json:"state"`
	DryRun     bool           `json:"dry_run"`
	Read       int            `json:"read"`
	Published  int            `json:"published"`
	Filtered   int            `json:"filtered"`
	Duplicates int            `json:"duplicates"`
	Rejected   int            `json:"rejected"`
	Reasons    map[string]int `json:"rejected_by_reason"`
	Versions   map[string]int `json:"versions"`
	Findings   []struct {
		Check   string `json:"check"`
		Message string `json:"message"`
		Allowed bool   `json:"allowed"`
	} `json:"findings"`
}

// wantState returns the summary, having checked that it accounts for every record.
func (r result) wantState(state string) summary {
	r.t.Helper()
	var s summary
	r.decode(&s)
	if s.State != state {
		r.fatalf("want the state %q", state)
	}
	if s.Read != s.Published+s.Filtered+s.Duplicates+s.Rejected {
		r.fatalf("the counts do not add up")
	}
	return s
}

// wantDone checks the exit code and the counts of a finished job. Versions are
// compared only if want has some.
func (r result) wantDone(want summary) result {
	r.t.Helper()
	if want.Rejected > 0 {
		r.wantExit(3)
	} else {
		r.wantExit(0)
	}
	got := r.wantState("done")
	if got.DryRun != want.DryRun || got.Published != want.Published || got.Filtered != want.Filtered ||
		got.Rejected != want.Rejected || got.Duplicates != want.Duplicates || !maps.Equal(got.Reasons, want.Reasons) ||
		want.Versions != nil && !maps.Equal(got.Versions, want.Versions) {
		r.fatalf("want %+v", want)
	}
	return r
}

// wantFindings fails unless exactly these preflight checks refused the job.
func (r result) wantFindings(checks ...string) result {
	r.t.Helper()
	if slices.Contains(checks, "gap") || slices.Contains(checks, "damaged") {
		r.wantExit(4)
	} else {
		r.wantExit(2)
	}
	var got []string
	for _, finding := range r.wantState("refused").Findings {
		if finding.Allowed {
			continue
		}
		if finding.Message == "" || !strings.Contains(r.stderr, "["+finding.Check+"]") {
			r.fatalf("the finding %s needs a message, and a line on stderr", finding.Check)
		}
		got = append(got, finding.Check)
	}
	slices.Sort(got)
	if !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(checks))) {
		r.fatalf("want the findings %v", checks)
	}
	return r
}
