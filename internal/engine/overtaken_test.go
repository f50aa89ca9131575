package engine_test

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/reprise-stream/reprise/archive"
)

// A run asks for the source's offsets several times between reading the archive's log
// and reading its files. Whatever is done to both meanwhile, no record has gone missing.
func TestASourceThatMovesDuringPreflightIsReadWhole(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*rig){
		"archived and expired": func(r *rig) {
			r.archive()
			r.must(r.cluster.DeleteRecords("in", 0, 20))
		},
		"compacted": func(r *rig) {
			lake, err := archive.Open(r.Context(), filepath.Join(r.dir, "lake"))
			r.must(err)
			_, err = lake.Compact(r.Context(), archive.CompactOptions{Grace: -1})
			r.must(err)
		},
		"pruned and expired": func(r *rig) {
			r.archive()
			lake, err := archive.Open(r.Context(), filepath.Join(r.dir, "lake"))
			r.must(err)
			_, err = lake.Prune(r.Context(), archive.PruneOptions{Before: minute(3), Execute: true, Grace: -1})
			r.must(err)
			r.must(r.cluster.DeleteRecords("in", 0, 20))
		},
	} {
		for _, nth := range []int32{1, 3, 6} {
			t.Run(fmt.Sprint(name, " ", nth), func(t *testing.T) {
				r := newRig(t)
				r.everyMinute(0, 0, 5)
				r.archive()
				r.everyMinute(0, 5, 10)
				r.archive()
				r.everyMinute(0, 10, 20)
				var seen atomic.Int32
				r.cluster.ControlKey(int16(kmsg.ListOffsets), func(kmsg.Request) (kmsg.Response, error, bool) {
					if seen.Add(1) == nth {
						r.cluster.SleepControl(func() { meanwhile(r) })
					}
					return nil, nil, false
				})
				r.options.DryRun = true
				if report := r.run(between(archivePlan, 3, 20)); report.Read != 17 || seen.Load() < nth {
					t.Errorf("read %d, after %d requests, with warnings %q", report.Read, seen.Load(), report.Warnings)
				}
			})
		}
	}
}
