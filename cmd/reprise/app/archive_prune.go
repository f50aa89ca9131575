package app

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) archivePruneCommand() *cli.Command {
	return &cli.Command{
		Name:      "prune",
		Usage:     "take old records out of an archive",
		UsageText: "reprise archive prune --archive URL (--older-than AGE | --lost FILE) [--execute] [flags]",
		Description: `Shows its plan, and acts only with --execute. Each partition loses its records up
to the first that is not old; a compacted topic keeps each key's last value.
It is safe beside archivers and replays, and safe to kill.

With --lost, it instead writes off a damaged or missing file of which there is no
copy. Its offsets become a gap, and "archive verify" passes again.

Example:
   reprise archive prune --archive s3://lake/kafka --older-than 400d --execute`,
		Flags: append(revisionFlags(),
			&cli.StringFlag{Name: "older-than", Usage: "the `AGE` at which a record is old, such as 400d"},
			list(&cli.StringSliceFlag{Name: "lost", Usage: "write off this data `FILE`, as verify names it; repeat it for several"}),
			toggle("execute", "carry out the plan"),
			&cli.StringFlag{Name: "policy", DefaultText: "the topic's", Usage: "prune as for the cleanup `POLICY` delete, or compact"},
			toggle("cap-timestamps", "take no record to be younger than its time in the archive"),
		),
		HideHelpCommand: true,
		Action:          in.archivePrune,
	}
}

func (in *invocation) archivePrune(c *cli.Context) (err error) {
	o := archive.PruneOptions{Execute: c.Bool("execute"), Policy: c.String("policy"), CapTimestamps: c.Bool("cap-timestamps")}
	if o.Lost = c.StringSlice("lost"); len(o.Lost) == 0 || c.IsSet("older-than") {
		if o.Before, err = cutOff(c); err != nil {
			return err
		}
	}
	if o.Grace, err = grace(c); err != nil {
		return err
	}
	var a *archive.Archive
	if a, o.Scope, err = in.openScope(c, "pruning"); err != nil {
		return err
	}
	reports, err := a.Prune(c.Context, o)
	return topicsResult[archive.PruneReport]{Topics: reports, DryRun: new(!o.Execute)}.report(c.Context, in, err, func() {
		for _, r := range reports {
			in.printPruned(r, o)
		}
		if !o.Execute && slices.ContainsFunc(reports, func(r archive.PruneReport) bool { return r.Files+r.CleanUp.Deleted > 0 }) {
			fmt.Fprintln(in.stdout, "Nothing was changed. Add --execute to carry out this plan.")
		}
	})
}

var minutesOrMonths = regexp.MustCompile(`^\d+m$`)

func cutOff(c *cli.Context) (time.Time, error) {
	if err := require(c, "archive", "older-than"); err != nil {
		return time.Time{}, err
	}
	age, err := span(c, "older-than")
	switch text := c.String("older-than"); {
	case err != nil:
	case age == 0:
		err = fault.Refusedf("--older-than %s would take every record", text)
	case minutesOrMonths.MatchString(text):
		err = fault.Refusedf("--older-than %s could mean months or minutes: write days, such as 180d, or for minutes 0h%[1]s", text)
	}
	return time.Now().Add(-age), err
}

func (in *invocation) printPruned(r archive.PruneReport, o archive.PruneOptions) {
	pruned := "no records"
	if r.Records > 0 {
		pruned = fmt.Sprintf("%s (%s, from %s)", units.Plural(r.Records, "record"), units.Bytes(r.Bytes), units.Plural(r.Files, "file"))
	}
	if len(o.Lost) > 0 {
		fmt.Fprintf(in.stdout, "%s: %s %s at %s\n", r.Topic, did(!o.Execute, "wrote off", "write off"), pruned, r.Location)
	} else {
		fmt.Fprintf(in.stdout, "%s: %s %s from before %s at %s\n", r.Topic, did(!o.Execute, "pruned", "prune"), pruned, units.Time(o.Before.UnixMilli()), r.Location)
	}
	if r.Policy == "compact" {
		fmt.Fprintf(in.stdout, "  each key's last value stays: %s\n", r.Reason)
	}
	for _, offsets := range r.Ranges {
		fmt.Fprintf(in.stdout, "  %s\n", offsetsOf(offsets))
	}
	if r.Held > 0 {
		fmt.Fprintf(in.stdout, "  held back by newer records at lower offsets: %s or more; if those are stamped in the future, see --cap-timestamps\n", units.Plural(r.Held, "old record"))
	}
	in.printCleanUp(r.CleanUp, !o.Execute)
	in.printProblems(r.Problems)
}
