package app

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/units"
)

// tableFlags choose among an archive's tables.
func tableFlags() []cli.Flag {
	return []cli.Flag{
		archiveFlag(),
		list(&cli.StringSliceFlag{Name: "topic", Usage: "only this `TOPIC`, or a glob such as 'orders.*'; repeat it for several"}),
		excludeFlag(),
		jsonFlag(),
	}
}

// revisionFlags are for the commands that replace files.
func revisionFlags() []cli.Flag {
	return append(append(tableFlags(), storageFlags()...), memoryFlag(),
		&cli.StringFlag{Name: "grace", DefaultText: "7d", Usage: "delete a replaced file after this `TIME`"})
}

// chosenTopics refuses a --topic that names nothing, which would otherwise mean all.
func chosenTopics(c *cli.Context) (include, exclude []string, err error) {
	include, exclude = splitCommas(c.StringSlice("topic")), splitCommas(c.StringSlice("exclude"))
	if c.IsSet("topic") && len(include) == 0 {
		err = fault.Refusedf("--topic names no topic; is a shell variable unset?")
	}
	return include, exclude, err
}

func (in *invocation) openScope(c *cli.Context, stage string) (a *archive.Archive, s archive.Scope, err error) {
	if err := require(c, "archive"); err != nil {
		return nil, s, err
	}
	if s.Topics, s.Exclude, err = chosenTopics(c); err != nil {
		return nil, s, err
	}
	if s.Memory, err = in.memory(c); err != nil {
		return nil, s, err
	}
	s.Progress = func(done, total int64) { in.console.progress(stage+" files", done, total, "") }
	a, err = in.openArchive(c)
	return a, s, err
}

// span returns 0 for a flag that is not given.
func span(c *cli.Context, flag string) (time.Duration, error) {
	if d, ok := units.ParseSpan(c.String(flag)); ok || !c.IsSet(flag) {
		return d, nil
	}
	return 0, fault.Refusedf("--%s: %q is not a span of time: write it like 400d, 36h or 1d12h", flag, c.String(flag))
}

// grace returns --grace as the archive's options take it.
func grace(c *cli.Context) (time.Duration, error) {
	d, err := span(c, "grace")
	if d == 0 && c.IsSet("grace") {
		d = -1
	}
	return d, err
}

// maxProblemLines is how many problems of one kind and table are printed as text.
const maxProblemLines = 20

func (in *invocation) printProblems(p archive.Problems) {
	in.printProblemsAs("damaged", p.Damage)
	in.printProblemsAs("not read", p.Cold)
}

func (in *invocation) printProblemsAs(kind string, problems []archive.Problem) {
	shown := problems[:min(len(problems), maxProblemLines)]
	for i, p := range shown {
		where := p.Location
		if p.Offsets != nil {
			where += " (" + offsetsOf(*p.Offsets) + ")"
		}
		fmt.Fprintln(in.stdout, printable(fmt.Sprintf("  %s: %s: %s", kind, where, p.Message)))
		if i+1 == len(shown) || shown[i+1].Hint != p.Hint {
			fmt.Fprintln(in.stdout, "    hint:", p.Hint)
		}
	}
	if more := len(problems) - len(shown); more > 0 {
		fmt.Fprintf(in.stdout, "  %s: %s more, which --json lists\n", kind, units.Count(int64(more)))
	}
}

func (in *invocation) printCleanUp(c archive.CleanUp, dryRun bool) {
	if c.Deleted > 0 {
		fmt.Fprintf(in.stdout, "  %s %s (%s)\n", did(dryRun, "deleted", "delete"), units.Plural(c.Deleted, "unused file"), units.Bytes(c.DeletedBytes))
	}
	if c.Waiting > 0 {
		fmt.Fprintf(in.stdout, "  left for a later run to delete: %s (%s)\n", units.Plural(c.Waiting, "unused file"), units.Bytes(c.WaitingBytes))
	}
}

func (in *invocation) printNoTables(c *cli.Context) {
	if c.IsSet("exclude") {
		fmt.Fprintf(in.stdout, "Nothing that was chosen is archived at %s.\n", c.String("archive"))
	} else {
		fmt.Fprintf(in.stdout, "Nothing is archived at %s.\n", c.String("archive"))
	}
}
