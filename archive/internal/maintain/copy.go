package maintain

import (
	"context"
	"fmt"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/record"
)

// successor describes the file that takes over from adjacent ones, less so many records.
func successor(old []*table.File, dropped int64) *table.File {
	first, last := old[0], old[len(old)-1]
	f := &table.File{Partition: first.Partition, Offsets: record.Range{From: first.Offsets.From, Until: last.Offsets.Until}, Unasked: first.Unasked}
	f.Records = -dropped
	for _, o := range old {
		f.Records, f.Archived = f.Records+o.Records, max(f.Archived, o.Archived)
	}
	return f
}

// replace fills a rewrite's new file with the records of old that keep accepts, and
// proposes it. It gives up in silence if it has to set a file aside.
func (r *revision) replace(ctx context.Context, rewrite *table.Rewrite, old []*table.File, keep func(*record.Record) bool) error {
	if r.DryRun {
		return r.propose(ctx, rewrite)
	}
	w, ids := datafile.NewWriter(), newCensus(old...)
	w.Grow(int(sizeOf(old) + sizeOf(old)/16))
	for _, f := range old {
		sound, err := r.read(ctx, f, func(records []record.Record, labels []datafile.Label) error {
			kept := 0
			for i := range records {
				if keep(&records[i]) {
					records[kept], labels[kept] = records[i], labels[i]
					kept++
				}
			}
			ids.count(labels[:kept])
			return w.Append(records[:kept], labels[:kept])
		})
		if !sound {
			return err
		}
	}
	body, info, err := w.Finish()
	if err != nil {
		return err
	}
	f := rewrite.New
	if info.Records != f.Records {
		return fmt.Errorf("the successor of %s has %d records where %d were planned, so it is not used", r.table.URL(old[0]), info.Records, f.Records)
	}
	f.Info, f.Keys, f.Values = info, ids.keys.list(), ids.values.list()
	if err := r.table.Upload(ctx, f, body); err != nil {
		return err
	}
	return r.propose(ctx, rewrite)
}
