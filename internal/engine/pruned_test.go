package engine_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise-stream/reprise/archive"
	"github.com/reprise-stream/reprise/internal/fault"
)

func TestPrunedHistoryIsNamedAsSuch(t *testing.T) {
	r := newRig(t)
	r.everyMinute(0, 0, 10)
	r.archive()
	r.everyMinute(0, 15, 20)
	r.archive()
	r.prune("delete", 12)
	r.must(r.cluster.DeleteTopic("in"))

	r.options.DryRun = true
	r.wantWarning(r.run(archivePlan), "partition 0 offsets 0..10 (the archive was pruned before")
	report, err := r.try(between(archivePlan, 5, 19))
	if !errors.Is(err, fault.ErrHistory) || !strings.Contains(report.Findings[0].Message, "the archive was pruned before") {
		t.Errorf("%v: %+v", err, report.Findings)
	}
	// The first record that is left is later than the range's start, and yet none is missing.
	if report := r.run(between(archivePlan, 13, 19)); report.Read != 4 || len(report.Warnings) != 0 {
		t.Errorf("read %d, with warnings %q", report.Read, report.Warnings)
	}
}

func TestAThinnedArchiveSaysSo(t *testing.T) {
	r := newRig(t)
	for n := range 4 {
		r.produce(&kgo.Record{Key: []byte("k"), Value: fmt.Append(nil, n), Timestamp: minute(n)})
	}
	r.archive()
	r.prune("compact", 10)

	r.options.DryRun = true
	report := r.run(archivePlan)
	if r.wantWarning(report, "pruned to each key's last value"); report.Read != 1 {
		t.Errorf("read %d", report.Read)
	}
	if report := r.run(between(archivePlan, 10, 20)); strings.Contains(fmt.Sprint(report.Warnings), "pruned") {
		t.Error(report.Warnings)
	}
}

func (r *rig) prune(policy string, before int) {
	lake, err := archive.Open(r.Context(), filepath.Join(r.dir, "lake"))
	r.must(err)
	_, err = lake.Prune(r.Context(), archive.PruneOptions{Before: minute(before), Policy: policy, Execute: true})
	r.must(err)
}

func TestALostStartIsJudgedWithoutTheRestOfItsFile(t *testing.T) {
	r := newRig(t)
	noise := rand.NewChaCha8([32]byte{})
	records := make([]*kgo.Record, 3000) // three row groups
	for i := range records {
		records[i] = &kgo.Record{Value: make([]byte, 1000), Timestamp: minute(i / 100)}
		_, _ = noise.Read(records[i].Value)
	}
	r.produce(records...)
	r.must(r.cluster.DeleteRecords("in", 0, 1))
	r.lose()

	// Damage shows what is fetched.
	r.must(filepath.WalkDir(filepath.Join(r.dir, "lake"), func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); len(content) > 2<<20 {
			content[len(content)*9/10] ^= 1
			return errors.Join(os.Remove(path), os.WriteFile(path, content, 0o600))
		}
		return err
	}))
	r.options.DryRun = true
	if report := r.run(between(archivePlan, 1, 2)); report.Read != 100 {
		t.Errorf("read %d", report.Read)
	}
	if _, err := r.try(archivePlan); !errors.Is(err, fault.ErrHistory) {
		t.Errorf("the whole file was read with %v", err)
	}
}
