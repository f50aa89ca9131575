package app

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

func printReport(w io.Writer, r *engine.Report) {
	if r.State == engine.Refused || (r.State != engine.Done && r.State != engine.Stopped && r.State != engine.Limited && r.Read == 0) {
		return // there is nothing to add to the error
	}
	if r.Jobs != nil {
		printJobs(w, r)
		return
	}
	drain := r.Pending != nil
	if fmt.Fprintln(w, headline(r)); drain && r.Total == 0 {
		return
	}
	fmt.Fprintln(w)
	row := func(label, value, detail string) {
		fmt.Fprintln(w, strings.TrimRight(fmt.Sprintf("  %-10s %11s  %s", label, value, printable(detail)), " "))
	}
	if r.From != nil || r.Until != nil {
		fmt.Fprintf(w, "  %-10s %s\n", "range", timesOf(r.From, r.Until))
	}
	read := "from " + r.Source
	if r.Read < r.Total {
		read = "of " + units.Count(r.Total) + " " + read
	}
	row("read", units.Count(r.Read), read+byVersion(r.Versions))
	published := "to " + cmp.Or(r.Target, "their origins")
	if r.To != "" {
		published += " as " + units.VersionName(r.To)
	}
	if r.Written != r.Published {
		published += ", split into " + units.Count(r.Written)
	}
	row("published", units.Count(r.Published), published+", "+units.Bytes(r.Bytes))
	filtered := ""
	if r.Sample != "" {
		filtered = "with all that is outside the sample of " + r.Sample
	}
	row("filtered", units.Count(r.Filtered), filtered)
	if r.Duplicates > 0 {
		row("duplicates", units.Count(r.Duplicates), "by the contract's identity")
	}
	rejected := ""
	if r.RejectsTopic != "" && r.Rejected > 0 {
		rejected = "to " + r.RejectsTopic
	}
	row("rejected", units.Count(r.Rejected), strings.TrimSpace(rejected+byReason(r.RejectedByReason)))
	for _, reason := range slices.Sorted(maps.Keys(r.ViolationsByReason)) {
		row("observed", units.Count(r.ViolationsByReason[reason]), "published, in breach of "+reason)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Repairs)) {
		row("repaired", units.Count(r.Repairs[name]), "by "+name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.WarningsByRule)) {
		row("warned", units.Count(r.WarningsByRule[name]), "by rule "+name)
	}
	if drain {
		row("pending", units.Count(*r.Pending), "for a later drain")
	} else if len(r.Gaps) > 0 {
		row("missing", units.Plural(int64(len(r.Gaps)), "gap"), "in the source, allowed; --json lists them")
	}
	if r.Delivery == "at-least-once" {
		fmt.Fprintln(w, "\nDelivery is at least once: where a run died or met an outage, the target may have some records twice.")
	}
	printDestinations(w, r)
	printContracts(w, r.Contracts)
	printFailures(w, r)
	if r.DryRun {
		printSamples(w, r)
	} else if !drain && r.Rejected > 0 && r.RejectsTopic != "" {
		fmt.Fprintf(w, "\nThe rejects went to %s. Once the plan is mended, \"reprise dlq drain PLAN\" sends them on.\n", r.RejectsTopic)
	}
	if r.DryRun && (r.State == engine.Done || r.State == engine.Stopped || r.State == engine.Limited) {
		fmt.Fprintf(w, "\n%s\n", estimate(r))
	}
}

func headline(r *engine.Report) string {
	took, job := units.Seconds(r.Seconds), "Job "+r.Job
	if r.Shard != "" {
		job = fmt.Sprintf("Shard %s of job %s", r.Shard, r.Job)
	}
	switch {
	case r.Pending != nil:
		return drainHeadline(r)
	case r.DryRun:
		return fmt.Sprintf("Dry run of job %s: nothing was written.", r.Job)
	case r.AlreadyDone:
		return fmt.Sprintf("%s is already done; nothing was written. To publish its records again, give it a new name.", job)
	case r.State == engine.Done:
		return fmt.Sprintf("%s is done. This run took %s.", job, took)
	case r.State == engine.Limited:
		return fmt.Sprintf("%s has reached this run's limit, after %s. The next run goes on from here. So far:", job, took)
	default:
		return fmt.Sprintf("%s is not finished: %s after %s. So far:", job, r.State, took)
	}
}

func byVersion(counts map[string]int64) string {
	var parts []string
	for _, label := range slices.SortedFunc(maps.Keys(counts), units.CompareNumbered) {
		parts = append(parts, units.VersionName(label)+": "+units.Count(counts[label]))
	}
	return bracket(parts)
}

func byReason(counts map[string]int64) string {
	var parts []string
	for _, reason := range units.CommonestFirst(counts) {
		parts = append(parts, reason+" "+units.Count(counts[reason]))
	}
	return bracket(parts)
}

func bracket(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func printFailures(w io.Writer, r *engine.Report) {
	if len(r.Failures) == 0 || (r.State == engine.Stopped && r.Rejected == 0) {
		return // the error names the only one
	}
	failures := slices.Clone(r.Failures)
	slices.SortStableFunc(failures, func(a, b engine.Failure) int { return cmp.Compare(a.Reason, b.Reason) })
	if !r.DryRun { // the rejects topic has the rest
		failures = slices.CompactFunc(failures, func(a, b engine.Failure) bool { return a.Reason == b.Reason })
	}
	what := "rejects"
	if r.Observe {
		what = "violations"
	}
	fmt.Fprintf(w, "\nFirst %s of each reason:\n", what)
	for _, f := range failures {
		parts := slices.DeleteFunc([]string{f.Reason, f.Field, f.Message}, func(s string) bool { return s == "" })
		fmt.Fprintf(w, "  %s: %s\n", place(r, f.Partition, f.Offset, f.Version), clip(strings.Join(parts, ": "), 300))
	}
}

func printSamples(w io.Writer, r *engine.Report) {
	for _, s := range r.Samples {
		fmt.Fprintf(w, "\n%s:\n", place(r, s.Partition, s.Offset, s.Version))
		fmt.Fprintf(w, "  before  %s\n", clip(string(s.Before), 2000))
		if slices.Equal(s.Before, s.After) {
			fmt.Fprintln(w, "  after   the same")
		} else {
			fmt.Fprintf(w, "  after   %s\n", clip(string(s.After), 2000))
		}
	}
}

func place(r *engine.Report, partition int32, offset int64, version string) string {
	place := fmt.Sprintf("%s/%d offset %d", r.Source, partition, offset)
	if version != "" {
		place += " (" + units.VersionName(version) + ")"
	}
	return printable(place)
}

func estimate(r *engine.Report) string {
	took := units.Seconds(r.Seconds)
	switch {
	case r.Rate == engine.Rate{}:
		return fmt.Sprintf("With no rate limit the job will go as fast as the target takes it; this dry run took %s.", took)
	case r.RateSeconds < r.Seconds:
		return fmt.Sprintf("At %s the job will take %s at the least; this dry run took %s.", r.Rate, units.Seconds(r.RateSeconds), took)
	default:
		return fmt.Sprintf("At %s the job will take about %s.", r.Rate, units.Seconds(r.RateSeconds))
	}
}
