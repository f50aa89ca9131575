package archive

import (
	"context"
	"errors"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/maintain"
	"github.com/reprise-stream/reprise/archive/internal/table"
)

// CompactOptions says what to compact.
type CompactOptions struct {
	Scope
	DryRun bool // report what would be done, and write nothing
	// Grace is how long replaced files stay. Zero means seven days, and less means
	// not at all: a replay then has to read the log again, and other engines fail.
	Grace time.Duration
}

// A CompactReport says what was done to one table.
type CompactReport struct {
	Topic    string  `json:"topic"`
	Location string  `json:"location"`
	Merged   int64   `json:"merged"` // the number of small files
	Into     int64   `json:"into"`   // and of those that replace them
	Bytes    int64   `json:"bytes"`  // of the small files, as stored
	CleanUp  CleanUp `json:"clean_up"`
	Problems
}

// Compact merges small files, which changes no record, and deletes the objects that
// tables no longer need. It may overlap with any other use of the archive, and be
// killed at any point. It merges around a damaged file, and then fails.
func (a *Archive) Compact(ctx context.Context, o CompactOptions) ([]CompactReport, error) {
	return eachRevised(ctx, a, o.Scope, o.DryRun, o.Grace, func(crew *maintain.Crew, t *table.Table) (CompactReport, error) {
		out, err := crew.Compact(ctx, t)
		r := CompactReport{Topic: t.Topic().Name, Location: t.Location(), CleanUp: CleanUp(out.Swept), Problems: problemsOf(t, nil, out.Obstacles)}
		for _, rewrite := range out.Rewrites {
			r.Into++
			for _, f := range rewrite.Old {
				r.Merged, r.Bytes = r.Merged+1, r.Bytes+f.Size
			}
		}
		return r, errors.Join(err, r.err(r.Location))
	})
}
