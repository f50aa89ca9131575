package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// A console is standard error: log lines, and on a terminal, a progress bar
// below them.
type console struct {
	out   io.Writer
	width int          // 0 if out is not a terminal, or takes JSON
	json  *slog.Logger // nil if it takes text

	mu    sync.Mutex
	meter *meter
}

func newConsole(out io.Writer) *console {
	c := &console{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		if c.width, _, _ = term.GetSize(int(f.Fd())); c.width <= 0 {
			c.width = 80
		}
	}
	return c
}

func (c *console) logger() *slog.Logger { return cmp.Or(c.json, slog.New(&lineHandler{console: c})) }

// logLine writes a log line. The caller holds c.mu.
func (c *console) logLine(text string) {
	c.meter.erase()
	if c.width == 0 { // someone will read this later
		text = time.Now().UTC().Format(time.RFC3339) + " " + text
	}
	fmt.Fprintln(c.out, printable(text))
}

// lineHandler writes a record as its message and then key=value pairs.
type lineHandler struct {
	console *console
	attrs   []slog.Attr
}

func (*lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h *lineHandler) Handle(_ context.Context, r slog.Record) error {
	var b strings.Builder
	if r.Level >= slog.LevelWarn {
		b.WriteString("warning: ")
	}
	b.WriteString(r.Message)
	for _, a := range slices.AppendSeq(slices.Clone(h.attrs), r.Attrs) {
		value := a.Value.Resolve().String()
		if value == "" || strings.ContainsAny(value, ` "=`) {
			value = strconv.Quote(value)
		}
		fmt.Fprintf(&b, " %s=%s", a.Key, value)
	}
	h.console.mu.Lock()
	defer h.console.mu.Unlock()
	h.console.logLine(b.String())
	return nil
}

func (h *lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &lineHandler{console: h.console, attrs: slices.Concat(h.attrs, attrs)}
}

func (h *lineHandler) WithGroup(string) slog.Handler { return h }
