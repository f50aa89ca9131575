package app

import (
	"log/slog"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/inert"
	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

// setLogFormat comes before all else, so that even a usage error is in that format.
func (in *invocation) setLogFormat(l *line) error {
	format := in.variable("log-format")
	for _, f := range l.flags {
		if f.name == "log-format" {
			format = f.value
		}
	}
	switch format {
	case "", "text":
	case "json":
		in.console.json, in.console.width = slog.New(slog.NewJSONHandler(inert.Writer(in.console.out), nil)), 0
	default:
		return fault.Refusedf("--log-format must be text or json, not %q", format)
	}
	return nil
}

// findings shows those that stand; the allowed ones were logged.
func (c *console) findings(findings []engine.Finding) {
	if c.json == nil {
		printFindings(inert.Writer(c.out), findings)
		return
	}
	for _, f := range findings {
		if !f.Allowed {
			c.json.Error("preflight found a problem", "finding", f)
		}
	}
}
