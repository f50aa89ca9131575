package app

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

// rangeFlags say what a command that only reads is to look at.
var rangeFlags = planFlags{
	{"topic", "source.topic", "the `TOPIC` to read; repeat it, or give a glob, for several", names},
	{"from", "source.from", "the first `TIME` included: 2026-12-01T14:05:00Z, 2026-12-01, epoch ms or -48h", single},
}.with(replayFlags, "exclude", "archive", "until", "offsets")

func (in *invocation) inspectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inspect",
		Usage:     "count what a range holds: offsets, gaps, and schema versions over time",
		UsageText: "reprise inspect --topic TOPIC [--archive URL] [flags]",
		Description: `Answers from the archive's log as far as it can, and reads the rest of the range.
With an archive, it needs neither Kafka nor a registry.

Examples:
   reprise inspect --topic orders.raw --from -7d
   reprise inspect --topic orders.raw --archive s3://lake/kafka`,
		Flags: slices.Concat(rangeFlags.plain(), []cli.Flag{
			toggle("exact", "read the archive's files too, for a finer chart than its log can give"), memoryFlag(), jsonFlag(),
		}, sourceFlags()),
		HideHelpCommand: true,
		Action:          in.inspect,
	}
}

func (in *invocation) inspect(c *cli.Context) error {
	plan, options, err := in.loadRange(c, rangeFlags)
	if err != nil {
		return err
	}
	topics, err := engine.Inspect(c.Context, plan, options, c.Bool("exact"))
	in.console.endProgress()
	switch {
	case err != nil:
		return err
	case in.json:
		return printJSON(in, map[string][]engine.Inspection{"topics": topics})
	}
	for i := range topics {
		if i > 0 {
			fmt.Fprintln(in.stdout)
		}
		printInspection(in.stdout, &topics[i])
	}
	return nil
}

func (in *invocation) loadRange(c *cli.Context, flags planFlags) (*engine.Plan, engine.Options, error) {
	if err := require(c, "topic"); err != nil {
		return nil, engine.Options{}, err
	}
	plan, err := engine.LoadRange(flags.settings(c)...)
	if err != nil {
		return nil, engine.Options{}, err
	}
	options, err := in.jobOptions(c)
	return plan, options, err
}

func printInspection(w io.Writer, v *engine.Inspection) {
	fmt.Fprintf(w, "%s has %s, %s", v.Topic, units.Plural(v.Records, "record"), units.Bytes(v.Bytes))
	if v.Oldest != nil || v.Newest != nil {
		fmt.Fprintf(w, ", from %s to %s", timeOr(v.Oldest, "no date"), timeOr(v.Newest, "no date"))
	}
	fmt.Fprintln(w, ".")
	if v.From != nil || v.Until != nil {
		fmt.Fprintf(w, "The range is %s.\n", timesOf(v.From, v.Until))
	}
	if v.NullKeys > 0 {
		fmt.Fprintf(w, "Records with no key: %s.\n", units.Count(v.NullKeys))
	}
	printPartitions(w, v)
	fmt.Fprintln(w)
	for _, gap := range v.Gaps {
		fmt.Fprintf(w, "gap: partition %d offsets %d..%d\n", gap.Partition, gap.From, gap.Until)
	}
	if len(v.Gaps) == 0 {
		fmt.Fprintln(w, "There are no gaps.")
	}
	if v.Records > 0 {
		printChart(w, v, printSchemas(w, v.Schemas))
	}
}

func printPartitions(w io.Writer, v *engine.Inspection) {
	columns := newColumns(w)
	fmt.Fprint(columns, "\nPARTITION\tOFFSETS\tRECORDS")
	if v.Archive != "" {
		fmt.Fprint(columns, "\tARCHIVED UNTIL")
	}
	for _, p := range v.Partitions {
		offsets := "-"
		if p.Records > 0 {
			offsets = fmt.Sprintf("%d..%d", p.From, p.Until)
		}
		if fmt.Fprintf(columns, "\n%d\t%s\t%s", p.Partition, offsets, units.Count(p.Records)); p.ArchivedUntil != nil {
			fmt.Fprintf(columns, "\t%d", *p.ArchivedUntil)
		}
	}
	fmt.Fprintln(columns)
	_ = columns.Flush() // there is nowhere to report a failed write to the terminal
}

// A series is one label of the chart, and the character that draws it.
type series struct{ label, mark string }

// printSchemas is the chart's legend too.
func printSchemas(w io.Writer, schemas []engine.SchemaCount) (legend []series) {
	columns := newColumns(w)
	fmt.Fprintln(columns, "\n \tSCHEMA\tRECORDS\tID\tFORMAT\tTYPE")
	for _, s := range schemas {
		name, mark := s.Label, " "
		if s.Subject != "" {
			name = s.Subject + " " + units.VersionName(s.Version)
		}
		if s.Part == "value" {
			mark = markFor(s, legend)
			legend = append(legend, series{s.Label, mark})
		} else if !strings.HasSuffix(s.Subject, "-key") {
			name += " (keys)"
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\n", mark, printable(name), units.Count(s.Records),
			cmp.Or(strings.Join(s.IDs, ", "), "-"), cmp.Or(strings.ToLower(s.Format), "-"), printable(cmp.Or(s.Type, "-")))
	}
	_ = columns.Flush() // there is nowhere to report a failed write to the terminal
	return legend
}

// markFor draws a version with its own digit where it can.
func markFor(s engine.SchemaCount, taken []series) string {
	if mark := map[string]string{"(none)": "-", "(unknown)": "?", "(tombstone)": "."}[s.Label]; mark != "" {
		return mark
	}
	if len(s.Label) == 1 {
		return s.Label
	}
	for _, letter := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		if !slices.ContainsFunc(taken, func(t series) bool { return t.mark == string(letter) }) {
			return string(letter)
		}
	}
	return "*"
}

func printChart(w io.Writer, v *engine.Inspection, legend []series) {
	const width = 48
	length, layout := time.Duration(v.PeriodSeconds)*time.Second, "2006-01-02 15:04"
	if length < time.Minute {
		layout = time.DateTime
	}
	if v.Estimated && len(v.Timeline) == 1 {
		fmt.Fprintln(w, "\nThe archive's log dates only whole files, and these span the range; --exact reads them for a chart.")
		return
	}
	totals := make([]int64, len(v.Timeline))
	for i, period := range v.Timeline {
		for _, n := range period.Labels {
			totals[i] += n
		}
	}
	most := slices.Max(totals)
	fmt.Fprintf(w, "\nValues in each %s, UTC:\n", units.Duration(length))
	var last *time.Time
	for i, period := range v.Timeline {
		when := "no date"
		if period.From != nil {
			when = period.From.Format(layout)
		}
		if last != nil && period.From.Sub(*last) > length {
			fmt.Fprintln(w, "  ...")
		}
		last = period.From
		var bar strings.Builder
		for _, s := range legend {
			if n := period.Labels[s.label]; n > 0 { // a few records of a version matter, so they show
				bar.WriteString(strings.Repeat(s.mark, int(max(1, (n*width+most/2)/most))))
			}
		}
		fmt.Fprintf(w, "  %-*s  %*s  %s\n", len(layout), when, len(units.Count(most)), units.Count(totals[i]), &bar)
	}
	if v.Estimated {
		fmt.Fprintln(w, "The archive's log dates whole files, and each is counted at its middle; --exact reads them.")
	}
}
