package app

import (
	"errors"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// jobFlags are those of a command that runs a job.
func jobFlags() []cli.Flag {
	flags := []cli.Flag{
		toggle("dry-run", "check and convert the whole range, and write nothing"),
		toggle("rejects-ok", "exit 0, and not 3, when done with rejects; for a scheduler that would try again"),
		list(&cli.StringSliceFlag{Name: "allow", Usage: "override the preflight `CHECK` of that name; repeat it for several"}),
		&cli.StringFlag{Name: "limit", Usage: "stop after publishing this `COUNT` of records, as a trial; the next run goes on"},
		toggle("at-least-once", "do without transactions, for a cluster that has none; a run that dies may leave duplicates"),
		reportFlag(), memoryFlag(), jsonFlag(),
	}
	return slices.Concat(flags, sourceFlags(), targetFlags())
}

func (in *invocation) runJob(c *cli.Context, plan *engine.Plan) error {
	options, err := in.jobOptions(c)
	if err != nil {
		return err
	}
	options.Samples = c.IsSet("report")
	report, err := engine.Run(c.Context, plan, options)
	in.console.endProgress()
	in.outcome.job = report
	in.console.findings(report.Findings)
	if in.json {
		err = errors.Join(err, printJSON(in, report))
	} else {
		printReport(in.stdout, report)
	}
	if err == nil && report.Rejected > 0 && !c.Bool("rejects-ok") {
		return errRejects
	}
	return err
}

func (in *invocation) jobOptions(c *cli.Context) (o engine.Options, err error) {
	if o, err = in.connections(c); err != nil {
		return o, err
	}
	o.DryRun, o.Follow, o.AtLeastOnce = c.Bool("dry-run"), c.Bool("follow"), c.Bool("at-least-once")
	o.Allow, o.Progress = splitCommas(c.StringSlice("allow")), in.replayProgress(o.DryRun)
	if o.Memory, err = in.memory(c); err != nil {
		return o, err
	}
	if o.Limit, err = limit(c); err != nil {
		return o, err
	}
	o.Shard, o.Shards, err = in.shard(c)
	return o, err
}

// connections returns options that have only those, the log and the functions.
func (in *invocation) connections(c *cli.Context) (o engine.Options, err error) {
	o.Log, o.Funcs = in.console.logger(), in.funcs
	if o.Source, err = in.cluster(c, ""); err != nil {
		return o, err
	}
	o.Target, err = in.cluster(c, "target-")
	return o, err
}

func (in *invocation) replayProgress(dryRun bool) func(engine.Progress) {
	return func(p engine.Progress) {
		stage, note := "publishing", ""
		if p.Checking {
			stage = "checking"
		} else if dryRun {
			stage = "dry run"
		}
		if p.Rejected > 0 {
			note = ", " + units.Count(p.Rejected) + " rejected"
		}
		in.console.progress(stage, p.Done, p.Total, note)
	}
}

func limit(c *cli.Context) (int64, error) {
	if !c.IsSet("limit") {
		return 0, nil
	}
	n, err := strconv.ParseInt(c.String("limit"), 10, 64)
	if err != nil || n < 1 {
		return 0, fault.Refusedf("--limit must be a whole number, 1 or more, not %q", c.String("limit"))
	}
	return n, nil
}
