package app

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

func (in *invocation) jobOffsetsCommand() *cli.Command {
	own := []cli.Flag{
		list(&cli.StringSliceFlag{Name: "group", Usage: "the consumer `GROUP` to move, or a glob; repeat it for several"}),
		&cli.StringFlag{Name: "old-topic", Usage: "take its position on this `TOPIC`, which an earlier job filled from the same source"},
		toggle("recorded", "take the position that the archive records, even if the source is still there"),
		toggle("skip-others", "let it pass records of the target that the job did not write"),
		toggle("rewind", "take it back even if it is further on in the target already"),
		toggle("execute", "commit the new offsets; without this, nothing is changed"),
	}
	return &cli.Command{
		Name:      "offsets",
		Usage:     "move stopped consumer groups to a job's target, skipping no record",
		ArgsUsage: "[JOB|PLAN]",
		UsageText: "reprise job offsets JOB --group GROUP [flags]\nreprise job offsets PLAN --group GROUP [flags]\nreprise job offsets --topic TOPIC --to TOPIC --group GROUP [flags]",
		Description: `Translates a group's position on the job's source, or if that is gone, the one that the
archive records. Where no offset is exact, the group reads some records again. JOB may
be a glob. A job that wrote no provenance takes the replay's plan and flags instead.

Examples:
   reprise job offsets orders-rebuild --group billing --old-topic orders.certified
   reprise job offsets rebuild.yaml --group billing --execute
   reprise job offsets --archive s3://lake/kafka --topic '*' --to '{topic}' --group '*'`,
		Flags:           append(own, lookBackFlags()...),
		HideHelpCommand: true,
		Action:          in.jobOffsets,
	}
}

func (in *invocation) jobOffsets(c *cli.Context) error {
	cutover := engine.Cutover{
		Groups: c.StringSlice("group"), OldTopic: c.String("old-topic"), Recorded: c.Bool("recorded"),
		SkipOthers: c.Bool("skip-others"), Rewind: c.Bool("rewind"), Execute: c.Bool("execute"),
	}
	options, err := in.lookBackOptions(c)
	if operand := c.Args().First(); err == nil && (isPlanFile(operand) || (operand == "" && namesReplay(c))) {
		cutover.Plan, err = loadPlan(c)
	} else {
		cutover.Job, cutover.Archive = operand, c.String("archive")
	}
	if err != nil {
		return err
	}
	moves, err := engine.CutOver(c.Context, cutover, options)
	in.console.endProgress()
	switch {
	case moves == nil:
	case in.json:
		err = errors.Join(err, printJSON(in, struct {
			ending
			Moves []*engine.Move `json:"moves"`
		}{endingOf(c.Context, err), moves}))
	default:
		for _, m := range moves {
			err = errors.Join(err, printMove(in.stdout, m))
		}
		if !cutover.Execute {
			fmt.Fprintln(in.stdout, "Nothing was changed. To commit the new offsets, add --execute.")
		}
	}
	return err
}

func isPlanFile(operand string) bool {
	info, err := os.Stat(operand)
	return (err == nil && !info.IsDir()) || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(operand)))
}

func printMove(w io.Writer, m *engine.Move) error {
	fmt.Fprintf(w, "Group %s, from %s", printable(m.Group), m.From)
	if m.Recorded != nil {
		fmt.Fprintf(w, " as the archive recorded it at %s,", units.Time(m.Recorded.UnixMilli()))
	}
	fmt.Fprintf(w, " to %s:\n", m.To)
	columns := newColumns(w)
	fmt.Fprintln(columns, "  PARTITION\tOLD\tNEW\tIN PLACE OF")
	partitions := slices.AppendSeq(slices.Collect(maps.Keys(m.Old)), maps.Keys(m.New))
	for _, p := range slices.Compact(slices.Sorted(slices.Values(partitions))) {
		cell := func(offsets map[int32]int64) string {
			if offset, has := offsets[p]; has {
				return strconv.FormatInt(offset, 10)
			}
			return "-"
		}
		fmt.Fprintf(columns, "  %d\t%s\t%s\t%s\n", p, cell(m.Old), cell(m.New), cell(m.Current))
	}
	err := columns.Flush()
	for _, warning := range m.Warnings {
		fmt.Fprintf(w, "  Warning: %s.\n", warning)
	}
	outcome := "It would read"
	if m.Executed {
		outcome = "Committed. It will read"
	}
	fmt.Fprintf(w, "  %s %s again.\n\n", outcome, units.Plural(m.Again, "record"))
	return err
}
