package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) archiveCompactCommand() *cli.Command {
	return &cli.Command{
		Name:      "compact",
		Usage:     "merge small files, and delete those that are no longer used",
		UsageText: "reprise archive compact --archive URL [flags]",
		Description: `Changes no record. It is safe beside archivers and replays, and safe to kill.

Example:
   reprise archive compact --archive s3://lake/kafka`,
		Flags:           append(revisionFlags(), toggle("dry-run", "say what would be done, and write nothing")),
		HideHelpCommand: true,
		Action:          in.archiveCompact,
	}
}

func (in *invocation) archiveCompact(c *cli.Context) (err error) {
	o := archive.CompactOptions{DryRun: c.Bool("dry-run")}
	if o.Grace, err = grace(c); err != nil {
		return err
	}
	var a *archive.Archive
	if a, o.Scope, err = in.openScope(c, "compacting"); err != nil {
		return err
	}
	reports, err := a.Compact(c.Context, o)
	return topicsResult[archive.CompactReport]{Topics: reports, DryRun: &o.DryRun}.report(c.Context, in, err, func() {
		for _, r := range reports {
			merged := "no files"
			if r.Merged > 0 {
				merged = fmt.Sprintf("%s (%s) into %s", units.Plural(r.Merged, "file"), units.Bytes(r.Bytes), units.Count(r.Into))
			}
			fmt.Fprintf(in.stdout, "%s: %s %s at %s\n", r.Topic, did(o.DryRun, "merged", "merge"), merged, r.Location)
			in.printCleanUp(r.CleanUp, o.DryRun)
			in.printProblems(r.Problems)
		}
	})
}
