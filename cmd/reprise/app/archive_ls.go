package app

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) archiveLsCommand() *cli.Command {
	return &cli.Command{
		Name:      "ls",
		Usage:     "list what an archive holds",
		UsageText: "reprise archive ls --archive URL [flags]",
		Description: `Answers from the archive's log, and needs neither Kafka nor a registry.

Example:
   reprise archive ls --archive s3://lake/kafka`,
		Flags: []cli.Flag{
			archiveFlag(),
			list(&cli.StringSliceFlag{Name: "topic", Usage: "list only this `TOPIC`; repeat it for several"}),
			jsonFlag(),
		},
		HideHelpCommand: true,
		Action:          in.archiveLs,
	}
}

func (in *invocation) archiveLs(c *cli.Context) error {
	if err := require(c, "archive"); err != nil {
		return err
	}
	a, err := in.openArchive(c)
	if err != nil {
		return err
	}
	tables, err := a.List(c.Context, splitCommas(c.StringSlice("topic"))...)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(in, struct {
			Topics []archive.Summary `json:"topics"`
		}{tables})
	case len(tables) == 0:
		fmt.Fprintf(in.stdout, "Nothing is archived at %s.\n", c.String("archive"))
		return nil
	}
	return printTables(in.stdout, tables)
}

func printTables(w io.Writer, tables []archive.Summary) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "TOPIC\tPARTITIONS\tRECORDS\tSIZE\tOLDEST\tNEWEST\tGAPS\tLOCATION")
	for _, t := range tables {
		fmt.Fprintf(columns, "%s\t%d\t%s\t%s\t%s\t%s\t%d\t%s\n",
			t.Topic, t.Partitions, units.Count(t.Records), units.Bytes(t.Bytes), timeOr(t.Oldest, "-"), timeOr(t.Newest, "-"), len(t.Gaps), t.Location)
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for _, t := range tables {
		for _, gap := range t.Gaps {
			fmt.Fprintf(w, "gap: %s partition %d offsets %d..%d\n", t.Topic, gap.Partition, gap.From, gap.Until)
		}
	}
	return nil
}

func timeOr(t *time.Time, otherwise string) string {
	if t == nil {
		return otherwise
	}
	return units.Time(t.UnixMilli())
}
