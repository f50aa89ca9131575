package testenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const startTimeout = 5 * time.Minute

// supervisor runs a server until its own standard input closes, which the kernel
// sees to however the parent dies. It then kills the server by its pid and
// deletes the directory in $0. It ignores the terminal's signals, to outlive them.
//
// The file pid exists while the server does. A server that ends beside a file
// named killed is run again when a line arrives.
const supervisor = `
trap '' HUP INT TERM
exec 3<&0
while :; do
	"$@" 3<&- &
	server=$!
	echo $server >"$0/pid"
	(read -r _ <&3; kill -KILL $server) &
	watcher=$!
	wait $server
	kill -KILL $watcher 2>/dev/null
	wait $watcher 2>/dev/null
	rm "$0/pid"
	rm "$0/killed" 2>/dev/null && read -r _ <&3 || break
done
rm -rf "$0"
`

// A process is a real server with a data directory of its own.
type process struct {
	name string
	addr string // host:port
	dir  string

	leash  io.WriteCloser
	log    *os.File // stays readable after the directory is gone
	exited chan struct{}
}

func newProcess(ctx context.Context, name string) (*process, error) {
	addr, err := freeAddr(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "reprise-"+name+"-")
	if err != nil {
		return nil, err
	}
	return &process{name: name, addr: addr, dir: dir, exited: make(chan struct{})}, nil
}

// quickStart has a JVM spend little on compiling, and run slower for it.
const quickStart = "-XX:TieredStopAtLevel=1"

// java begins a command that keeps its files in the process's directory.
func (p *process) java(flags ...string) []string {
	return append([]string{"java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Djava.io.tmpdir=" + p.dir}, flags...)
}

// start runs the command and calls ready until that succeeds.
func (p *process) start(ctx context.Context, env, command []string, ready func(context.Context) error) (err error) {
	if p.log, err = os.Create(filepath.Join(p.dir, "server.log")); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", append([]string{"-c", supervisor, p.dir}, command...)...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = env, p.dir, p.log, p.log
	if p.leash, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.name, err)
	}
	go func() {
		_ = cmd.Wait() // the log says more than the supervisor's status
		close(p.exited)
	}()
	if err := p.await(ctx, ready); err != nil {
		return errors.Join(err, p.stop())
	}
	return nil
}

func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s did not start: %w", p.name, err)
		case <-ctx.Done():
			return fmt.Errorf("%s did not come up: %w\n%s", p.name, err, p.lastWords())
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// stopWith has the process stop when the test ends.
func (p *process) stopWith(t *testing.T) {
	t.Cleanup(func() {
		if err := p.stop(); err != nil {
			t.Error(err)
		}
	})
}

// stop does nothing to a nil process.
func (p *process) stop() error {
	if p == nil {
		return nil
	}
	defer p.log.Close()
	select {
	case <-p.exited:
		return fmt.Errorf("%s stopped by itself:\n%s", p.name, p.lastWords())
	default:
	}
	err := p.leash.Close()
	<-p.exited
	return err
}

func (p *process) lastWords() string {
	log, err := io.ReadAll(io.NewSectionReader(p.log, 0, 1<<30))
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}

// installed returns the directory that a variable names.
func installed(variable string) (string, error) {
	dir := os.Getenv(variable)
	if dir == "" {
		return "", fmt.Errorf("%s is not set: run make integration, which installs the servers and sets it", variable)
	}
	return dir, nil
}
