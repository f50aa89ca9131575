package app

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/outfile"
	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/page"
	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
)

func reportFlag() cli.Flag {
	return &cli.StringFlag{Name: "report", Usage: "write a page for the incident review to this `FILE.html`, however the run ends"}
}

// reported wraps the action of a replay or a drain.
func (in *invocation) reported(action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		path := c.String("report")
		if path == "" {
			return action(c)
		}
		// `--report plan.yaml` must not replace the plan.
		if extension := strings.ToLower(filepath.Ext(path)); extension != ".html" && extension != ".htm" {
			return fault.Refusedf("--report: %s does not end in .html", path)
		}
		if err := outfile.Check(path); err != nil {
			return fault.Refusedf("--report: %w", err)
		}
		err := action(c)
		run := page.Run{Report: in.outcome.job, Drain: c.Command.Name == "drain", Plan: c.Args().First(), ExitCode: exitCode(c.Context, err), Ended: time.Now()}
		if run.Report == nil { // the plan or an option is wrong
			end := endingOf(c.Context, err)
			run.Report = &engine.Report{State: engine.State(end.State), DryRun: c.Bool("dry-run"), Error: end.Error, Hint: end.Hint}
		}
		html, failure := page.Render(run)
		if failure == nil {
			failure = outfile.Write(path, html)
		}
		if failure != nil { // the exit code is the job's, which a supervisor acts on
			in.console.logger().Warn("the report was not written", "error", failure)
		} else {
			in.console.logger().Info("wrote the report", "file", path)
		}
		return err
	}
}
