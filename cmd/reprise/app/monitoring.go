package app

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/monitor"
	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
	"github.com/reprise-stream/reprise/internal/vitals"
)

func monitoringFlags() (flags []cli.Flag) {
	for _, f := range [][2]string{
		{"metrics-listen", "serve Prometheus metrics at /metrics on this `HOST:PORT`"},
		{"metrics-file", "keep the metrics in this `FILE`, for node_exporter's textfile collector"},
		{"metrics-push", "push the metrics to the Pushgateway at this `URL`"},
		{"webhook", "post to this `URL`, such as Slack's, when the run ends"},
		{"webhook-on", "`WHEN` to post: end (the default), or trouble, which is any exit but 0"},
		{"log-format", "the `FORMAT` of standard error: text (the default) or json"},
	} {
		flags = append(flags, &cli.StringFlag{Name: f[0], Category: "Monitoring:", Usage: fmt.Sprintf("%s [$%s]", f[1], variableName(f[0]))})
	}
	return flags
}

// An outcome is what a monitored command has done. It is empty if that never began.
type outcome struct {
	job    *engine.Report
	tables []archive.RunReport
}

// monitored wraps the action of a command that archives, replays or drains.
func (in *invocation) monitored(kind string, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		config, err := in.monitorConfig(c, kind)
		if err != nil {
			return err
		}
		m, err := monitor.Start(c.Context, config)
		if err != nil {
			return err
		}
		c.Context = vitals.With(c.Context, m)
		err = action(c)
		end := endingOf(c.Context, err)
		m.End(c.Context, in.outcome.describe(monitor.Ending{State: end.State, ExitCode: exitCode(c.Context, err), Error: end.Error, Hint: end.Hint}))
		return err
	}
}

// urlSecrets are a URL's login and its query. A password may hold a slash, so after a colon in
// the host's place any @ ends the login. Without one, an @ past a slash is part of the path.
var urlSecrets = regexp.MustCompile(`(://)(?:[^/]*:.*@|[^/]*@)?([^?]*).*`)

func withoutSecrets(url string) string { return urlSecrets.ReplaceAllString(url, "$1$2") }

func (in *invocation) monitorConfig(c *cli.Context, kind string) (monitor.Config, error) {
	setting := func(flag string) string { return cmp.Or(c.String(flag), in.variable(flag)) }
	config := monitor.Config{
		Listen: setting("metrics-listen"), File: setting("metrics-file"), Push: setting("metrics-push"),
		Webhook: strings.TrimSpace(setting("webhook")), OnlyTrouble: setting("webhook-on") == "trouble", Log: in.console.logger(),
	}
	if when := setting("webhook-on"); when != "" && when != "end" && !config.OnlyTrouble {
		return config, fault.Refusedf("--webhook-on must be end or trouble")
	}
	shard, shards, err := in.shard(c)
	config.Run = monitor.Run{Kind: kind, Shard: fmt.Sprintf("%d/%d", shard, max(shards, 1))}
	if c.Bool("dry-run") {
		config.Kind = "dry-run"
	} else if kind == "archive" {
		config.Name, config.Selection = withoutSecrets(c.String("archive")), selection(c)
	}
	return config, err
}

// selection names the topics that an archiver was given.
func selection(c *cli.Context) string {
	const longest = 80
	text := strings.Join(slices.Sorted(slices.Values(splitCommas(c.StringSlice("topic")))), ",")
	if len(text) > longest {
		return fmt.Sprintf("%.*s...%.4x", longest, text, sha256.Sum256([]byte(text)))
	}
	return text
}

// describe adds the counts to an ending.
func (o outcome) describe(e monitor.Ending) monitor.Ending {
	if r := o.job; r != nil {
		if e.State = string(r.State); r.State == engine.Refused {
			e.Summary = standingChecks(r.Findings)
			return e
		}
		e.Counts = map[string]int64{"total": r.Total, "read": r.Read, "published": r.Published, "filtered": r.Filtered, "duplicates": r.Duplicates, "rejected": r.Rejected}
		e.Summary = fmt.Sprintf("Read %s of %s, published %s, rejected %s.", units.Count(r.Read), units.Count(r.Total), units.Count(r.Published), units.Count(r.Rejected))
		if r.AlreadyDone {
			e.Summary += " An earlier run did that, and this one wrote nothing."
		}
	} else if len(o.tables) > 0 {
		var records, gaps int64
		for _, t := range o.tables {
			records, gaps = records+t.Records, gaps+int64(len(t.Gaps))
		}
		e.Counts = map[string]int64{"topics": int64(len(o.tables)), "records": records, "gaps": gaps}
		e.Summary = fmt.Sprintf("Archived %s of %s.", units.Plural(records, "record"), units.Plural(int64(len(o.tables)), "topic"))
	}
	return e
}

func standingChecks(findings []engine.Finding) string {
	var checks []string
	for _, f := range findings {
		if !f.Allowed && !slices.Contains(checks, f.Check) {
			checks = append(checks, f.Check)
		}
	}
	if checks == nil {
		return ""
	}
	return "Preflight found: " + strings.Join(checks, ", ") + "."
}
