package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// openTerminal returns both ends of a pseudo-terminal 120 columns wide.
func openTerminal(t *testing.T) (screen, tty *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = screen.Close() })
	fd := int(screen.Fd())
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 120}))
	n, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, err)
	tty, err = os.OpenFile("/dev/pts/"+strconv.Itoa(int(n)), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	return screen, tty
}

func TestTerminalShowsABarWithRateAndTimeLeft(t *testing.T) {
	w := newWorld(t)
	w.createTopics(1)
	w.kafka.produce(w.source, numbered(0, 400, 1)...)
	w.env["TERM"] = "xterm"
	screen, tty := openTerminal(t)

	var stdout strings.Builder
	cmd := exec.CommandContext(t.Context(), executable, strings.Fields(w.expand(copyJob+" --rate 100/s"))...)
	cmd.Env, cmd.Stdout, cmd.Stderr = w.environ(), &stdout, tty
	must(t, cmd.Start())
	must(t, tty.Close())
	shown, _ := io.ReadAll(screen) // ends with EIO when the process exits
	_ = cmd.Wait()                 // the exit code is in ProcessState

	r := result{t: t, args: cmd.Args[1:], code: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: string(shown)}
	r.wantDone(summary{Published: 400})
	if !regexp.MustCompile(`\r[^\r\n]*\b[1-9]\d?%[^\r\n]*\d[^\r\n]*/s[^\r\n]*\ds`).Match(shown) {
		r.fatalf("want a line that is redrawn with a percentage, a rate and a time")
	}
}
