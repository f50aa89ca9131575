package app

import (
	"fmt"
	"io"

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
		Flags:           tableFlags(),
		HideHelpCommand: true,
		Action:          in.archiveLs,
	}
}

func (in *invocation) archiveLs(c *cli.Context) error {
	if err := require(c, "archive"); err != nil {
		return err
	}
	include, exclude, err := chosenTopics(c)
	if err != nil {
		return err
	}
	a, err := in.openArchive(c)
	if err != nil {
		return err
	}
	tables, err := a.Summaries(c.Context, include, exclude)
	return topicsResult[archive.Summary]{Topics: tables}.report(c.Context, in, err, func() {
		if len(tables) > 0 {
			printTables(in.stdout, tables)
		} else if err == nil {
			in.printNoTables(c)
		}
	})
}

func printTables(w io.Writer, tables []archive.Summary) {
	columns := newColumns(w)
	fmt.Fprintln(columns, "TOPIC\tPARTITIONS\tRECORDS\tSIZE\tOLDEST\tNEWEST\tGAPS\tLOCATION")
	for _, t := range tables {
		fmt.Fprintf(columns, "%s\t%d\t%s\t%s\t%s\t%s\t%d\t%s\n",
			t.Topic, t.Partitions, units.Count(t.Records), units.Bytes(t.Bytes), timeOr(t.Oldest, "-"), timeOr(t.Newest, "-"), len(t.Gaps), t.Location)
	}
	_ = columns.Flush() // there is nowhere to report a failed write to the terminal
	for _, t := range tables {
		for _, gap := range t.Gaps {
			fmt.Fprintf(w, "gap: %s %s\n", t.Topic, offsetsOf(gap))
		}
		for _, pruned := range t.Pruned {
			fmt.Fprintf(w, "pruned: %s %s\n", t.Topic, offsetsOf(pruned))
		}
		if t.ThinnedBefore != nil {
			fmt.Fprintf(w, "pruned: %s values from before %s that a later one replaces\n", t.Topic, timeOr(t.ThinnedBefore, ""))
		}
	}
}
