package app

import (
	"fmt"
	"io"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

// printJobs prints the report of a plan for several topics: a row for each, and the sum.
func printJobs(w io.Writer, r *engine.Report) {
	columns := newColumns(w)
	row := func(source, target, state string, r *engine.Report) {
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\n", source, target,
			units.Count(r.Read), units.Count(r.Published), units.Count(r.Filtered), units.Count(r.Rejected), len(r.Gaps), state)
	}
	fmt.Fprintln(columns, "SOURCE\tTARGET\tREAD\tPUBLISHED\tFILTERED\tREJECTED\tGAPS\tSTATE")
	var unfinished int64
	for _, job := range r.Jobs {
		state := string(job.State)
		if job.AlreadyDone {
			state = "done before"
		} else if job.State != engine.Done {
			unfinished++
		}
		row(job.Source, job.Target, state, job)
	}
	row("(all)", "", string(r.State), r)
	_ = columns.Flush() // there is nowhere to report a failed write to the terminal
	if r.Duplicates > 0 {
		fmt.Fprintf(w, "\nLeft out %s.\n", units.Plural(r.Duplicates, "duplicate"))
	}
	printContracts(w, r.Contracts)
	for _, job := range r.Jobs {
		printFailures(w, job)
	}

	topics, took := units.Plural(int64(len(r.Jobs)), "topic"), units.Seconds(r.Seconds)
	switch {
	case r.DryRun:
		fmt.Fprintf(w, "\nDry run of %s: nothing was written. %s\n", topics, estimate(r))
	case r.AlreadyDone:
		fmt.Fprintf(w, "\nEvery job is already done; nothing was written. To publish their records again, give a new name.\n")
	case unfinished == 0:
		fmt.Fprintf(w, "\nReplayed %s, %s. This run took %s.\n", topics, units.Bytes(r.Bytes), took)
	default:
		fmt.Fprintf(w, "\nNot finished after %s: %d of %s. The same command goes on with them.\n", took, unfinished, topics)
	}
}
