package app

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) archiveVerifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "check that an archive is as it was written",
		UsageText: "reprise archive verify --archive URL [flags]",
		Description: `Checks the log, that each offset is accounted for once, the schemas, and every
file against its SHA-256. Names what is damaged, and exits 4. Writes nothing.

Example:
   reprise archive verify --archive s3://lake/kafka --topic 'orders.*'`,
		Flags:           append(tableFlags(), toggle("quick", "check only that data files are there and have their size"), memoryFlag()),
		HideHelpCommand: true,
		Action:          in.archiveVerify,
	}
}

func (in *invocation) archiveVerify(c *cli.Context) error {
	a, scope, err := in.openScope(c, "verifying")
	if err != nil {
		return err
	}
	reports, err := a.Verify(c.Context, archive.VerifyOptions{Scope: scope, Quick: c.Bool("quick")})
	return topicsResult[archive.VerifyReport]{Topics: reports}.report(c.Context, in, err, func() {
		for _, r := range reports {
			fmt.Fprintf(in.stdout, "%s: %s at %s\n", r.Topic, verdict(r), r.Location)
			in.printProblems(r.Problems)
			for _, gap := range r.Gaps {
				fmt.Fprintf(in.stdout, "  gap: %s are recorded as missing\n", offsetsOf(gap))
			}
		}
	})
}

func verdict(r archive.VerifyReport) string {
	found := "no damage"
	switch {
	case !r.Complete && len(r.Damage) > 0:
		return "DAMAGED, and not checked to the end,"
	case !r.Complete:
		return "not checked to the end"
	case len(r.Damage) > 0:
		found = "DAMAGED"
	}
	files := units.Plural(r.Files, "file")
	if unverified := r.Files - r.Verified; unverified > 0 {
		files += ", " + units.Count(unverified) + " unverified"
	}
	return fmt.Sprintf("%s (%s, %s, %s in %s)", found, units.Plural(r.Entries, "commit"), units.Plural(r.Schemas, "schema"), units.Plural(r.Records, "record"), files)
}
