package archive

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reprise-stream/reprise/archive/internal/maintain"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/fault"
)

// writeOff checks all of o.Lost before it changes any table.
func (a *Archive) writeOff(ctx context.Context, o PruneOptions) ([]PruneReport, error) {
	if !o.Before.IsZero() || o.CapTimestamps || o.Policy != "" || o.Grace != 0 {
		return []PruneReport{}, fault.WithHint(fault.Refusedf("lost files are written off apart from pruning by age"),
			"with --lost, leave out --older-than, --policy, --cap-timestamps and --grace")
	}
	plan, unlisted, err := a.writeOffListed(ctx, o.Scope, o.Lost, true)
	if err == nil && len(unlisted) > 0 {
		err = fault.WithHint(fault.Refusedf("no table that was chosen lists the data file %q", unlisted[0]), `name it as "reprise archive verify" does`)
	}
	if err != nil {
		return []PruneReport{}, err
	}
	if !o.Execute {
		return plan, nil
	}
	done, _, err := a.writeOffListed(ctx, o.Scope, o.Lost, false)
	return done, err
}

// writeOffListed reports on the tables that list any of the files, and returns the rest of
// those. A file goes by its last name, which is unique, however the archive is reached.
func (a *Archive) writeOffListed(ctx context.Context, s Scope, files []string, dryRun bool) (reports []PruneReport, unlisted []string, err error) {
	name := func(file string) string { return path.Base(filepath.ToSlash(file)) }
	var mu sync.Mutex
	listed := map[string]bool{}
	for _, file := range files {
		listed[name(file)] = false
	}
	lost := func(f *table.File) bool {
		mu.Lock()
		defer mu.Unlock()
		_, named := listed[name(f.Path)]
		if named {
			listed[name(f.Path)] = true
		}
		return named
	}
	reports, err = eachRevised(ctx, a, s, dryRun, 0, func(crew *maintain.Crew, t *table.Table) (PruneReport, error) {
		rewrites, err := crew.WriteOff(ctx, t, lost)
		return newPruneReport(t, maintain.Pruned{Outcome: maintain.Outcome{Rewrites: rewrites}, Policy: "lost", Why: "as requested"}), err
	})
	return slices.DeleteFunc(reports, func(r PruneReport) bool { return r.Files == 0 }),
		slices.DeleteFunc(slices.Clone(files), func(file string) bool { return listed[name(file)] }), err
}
