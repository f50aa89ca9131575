package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) jobStatusCommand() *cli.Command {
	return in.jobCommand(&cli.Command{
		Name:        "status",
		Usage:       "show a job's progress, rate, time left and lag, by shard",
		ArgsUsage:   "JOB",
		UsageText:   "reprise job status JOB [flags]",
		Description: "Reads the job's checkpoints, so it works from any machine.\n\nExample:\n   reprise job status orders-rebuild",
	}, func(c *cli.Context, jobs *engine.Jobs) error {
		name, err := jobName(c)
		if err != nil {
			return err
		}
		found, err := jobs.Status(c.Context, name)
		switch {
		case err != nil:
			return err
		case len(found) > 1:
			return fault.WithHint(fault.Refusedf("%s matches %d jobs", name, len(found)), "reprise job ls takes a glob")
		case found[0].Error != "":
			return errors.New(found[0].Error)
		case in.json:
			return printJSON(in, found[0])
		}
		return printStatus(in.stdout, found[0])
	})
}

func printStatus(w io.Writer, s engine.Status) error {
	fmt.Fprintf(w, "Job %s is %s: %s to %s, %s, started %s.\n", printable(s.Job), s.State, printable(s.Source), printable(cmp.Or(s.Target, "their origins")), s.Delivery, s.Started.Format(time.RFC3339))
	if s.Steered {
		fmt.Fprintf(w, "Its rate is %s, by reprise job rate.\n", cmp.Or(s.Rate.String(), "unlimited"))
	} else if s.Rate != (engine.Rate{}) {
		fmt.Fprintf(w, "Its rate at the first start was %s.\n", s.Rate)
	}
	columns := newColumns(w)
	fmt.Fprintln(columns, "\nSHARD\tPROCESS\t"+standingTitles)
	for _, shard := range s.Shards {
		process := "-"
		if shard.Host != "" {
			process = printable(shard.Host) + ":" + strconv.Itoa(shard.PID)
		}
		fmt.Fprintf(columns, "%d/%d\t%s\t%s\n", shard.Shard, len(s.Shards), process, standingCells(shard.Standing))
	}
	if len(s.Shards) > 1 {
		fmt.Fprintf(columns, "(all)\t\t%s\n", standingCells(s.Standing))
	}
	return columns.Flush()
}

const standingTitles = "STATE\tREAD\tOF\tREJECTED\tRATE\tBEHIND\tTIME LEFT\tCONSUMER LAG\tSEEN"

func standingCells(s engine.Standing) string {
	left, lag, seen := "-", "-", "-"
	if s.SecondsLeft != nil && s.Behind > 0 {
		left = units.Seconds(*s.SecondsLeft)
	}
	if s.ConsumerLag != nil {
		lag = units.Count(*s.ConsumerLag)
	}
	if !s.Seen.IsZero() {
		seen = units.Duration(max(time.Since(s.Seen), 0).Round(time.Second)) + " ago"
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", s.State, units.Count(s.Read), units.Count(s.Total), units.Count(s.Rejected),
		cmp.Or(engine.Rate{Records: s.PerSecond}.String(), "-"), units.Count(s.Behind), left, lag, seen)
}
