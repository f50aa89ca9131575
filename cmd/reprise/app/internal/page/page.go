// Package page renders a job's report as one HTML page, which needs no script and
// no network.
//
// Whatever comes from an event goes through html/template, and nothing here is
// marked as trusted HTML.
package page

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/reprise-stream/reprise/cmd/reprise/app/internal/inert"
	"github.com/reprise-stream/reprise/internal/engine"
	"github.com/reprise-stream/reprise/internal/units"
)

//go:embed page.html
var layout string

// A Run is what a page is about.
type Run struct {
	*engine.Report
	Drain    bool
	Plan     string // the file's name, if there is one
	ExitCode int
	Ended    time.Time
}

// Render returns the page.
func Render(run Run) ([]byte, error) {
	t, err := template.New("page").Funcs(template.FuncMap{
		"count": units.Count, "bytes": units.Bytes, "plural": units.Plural, "version": units.VersionName, "clip": inert.Clip, "share": share,
		"time":     func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
		"duration": units.Seconds,
		"outcomes": outcomes, "timeline": newTimeline, "bars": newBars, "compare": compare, "byReason": byReason,
	}).Parse(layout)
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = t.Execute(inert.Writer(&html), run)
	return html.Bytes(), err
}

// Title says what kind of run it was, and of which job.
func (r Run) Title() string {
	kind := "Replay"
	if r.Drain {
		kind = "Drain"
	}
	if r.DryRun {
		kind = "Dry run of " + strings.ToLower(kind)
	}
	return strings.TrimSpace(kind + " " + cmp.Or(r.Job, r.Plan))
}

// Tone is the class that colours the verdict.
func (r Run) Tone() string {
	switch {
	case r.State == engine.Done && r.Rejected == 0 && len(r.Gaps) == 0 && len(r.ViolationsByReason) == 0:
		return "good"
	case r.State == engine.Done, r.State == engine.Limited, r.State == engine.Interrupted:
		return "mixed"
	default:
		return "bad"
	}
}

// Verdict says how the run ended, in a sentence or two.
func (r Run) Verdict() string {
	switch {
	case r.State == engine.Refused:
		return "The run was refused, and wrote nothing."
	case r.DryRun && r.State == engine.Stopped:
		return "Nothing was written. A real run would stop before the end; these counts go on past that point."
	case r.DryRun && (r.State == engine.Done || r.State == engine.Limited):
		return "Nothing was written. These counts are what a real run would do."
	case r.DryRun:
		return "Nothing was written, and the dry run did not reach the end."
	case r.AlreadyDone:
		return "An earlier run finished the job, and this one wrote nothing. The counts and the charts are the whole job's."
	case r.State != engine.Done:
		return "The run ended before its work did. The counts are of what has been committed."
	case r.Rejected > 0:
		return "The run reached the end of its range, with " + units.Plural(r.Rejected, "record") + " rejected."
	default:
		return "The run reached the end of its range, and rejected nothing."
	}
}

func byReason(failures []engine.Failure) []engine.Failure {
	return slices.SortedStableFunc(slices.Values(failures), func(a, b engine.Failure) int { return cmp.Compare(a.Reason, b.Reason) })
}
