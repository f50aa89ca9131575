package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/units"
)

// checkFiles names the archived files that sel needs and that cannot be read. The
// rest of preflight takes them for missing, so it shows what going without means.
func (p *preparation) checkFiles(ctx context.Context, sel source.Selection) error {
	if p.watcher != nil && !p.watcher.Exact() { // the log can count what is in cold storage
		return nil
	}
	unreadable, err := p.source.Unreadable(ctx, sel)
	if err != nil {
		return err
	}
	var cold, damaged []string
	for _, f := range unreadable {
		if !p.source.Shun(source.Gap{Partition: f.Partition, Range: f.Offsets}) {
			continue
		}
		switch f.Obstacle {
		case archive.FileCold:
			cold = append(cold, f.Location)
		case archive.FileRestoring:
			cold = append(cold, f.Location+" (being restored)")
		case archive.FileMissing:
			damaged = append(damaged, f.Location+" is missing")
		case archive.FileWrongSize:
			damaged = append(damaged, f.Location+" has the wrong size")
		}
	}
	// Damage inside a file shows only when it is read. A job that is to step over
	// it has to know beforehand, which is worth a pass only if there is any.
	if slices.Contains(p.options.Allow, checkDamaged) && p.surveyed == nil {
		found, err := p.source.Damaged(ctx, sel, p.workers())
		if err != nil {
			return err
		}
		p.rotten = append(p.rotten, found...)
	}
	for _, d := range p.rotten {
		if p.source.Shun(d.Gap) {
			damaged = append(damaged, d.Err.Error())
		}
	}
	p.findFiles(checkColdStorage, cold, "in cold storage", "restore each with aws s3api restore-object, and run again when that is done; or choose a range that leaves them out")
	p.findFiles(checkDamaged, damaged, "damaged", "put sound copies back, from a replica or an earlier version; reprise archive verify names all that is damaged")
	return nil
}

func (p *preparation) findFiles(check string, files []string, state, hint string) {
	if len(files) > 0 {
		p.find(Finding{
			Check:    check,
			Message:  fmt.Sprintf("the range needs %s of the archive, %s:\n%s", units.Plural(int64(len(files)), "file"), state, strings.Join(files, "\n")),
			Hint:     hint,
			Override: "takes them for missing: the live topic supplies what it still has, and the rest is a gap",
		})
	}
}
