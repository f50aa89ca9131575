package archive

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/reprise-stream/reprise/archive/internal/datafile"
	"github.com/reprise-stream/reprise/archive/internal/table"
	"github.com/reprise-stream/reprise/internal/framing"
)

// A Summary describes one table.
type Summary struct {
	Topic      string `json:"topic"`
	TopicID    string `json:"topic_id"` // "" if the brokers have no topic ids
	Location   string `json:"location"` // the table's URL or path, for [Open] and for other engines
	Partitions int32  `json:"partitions"`
	Records    int64  `json:"records"`
	Bytes      int64  `json:"bytes"` // as stored
	Files      int64  `json:"files"`
	// Oldest and Newest leave out timestamps before 1970 or after 9999. They are
	// nil if no record has another.
	Oldest *time.Time `json:"oldest"`
	Newest *time.Time `json:"newest"`
	// Versions counts the values that carry a schema id: under "3" for a version
	// of <topic>-value, under "subject:3" for one of another subject, and under
	// "unknown" if the table has no version for the id.
	Versions map[string]int64 `json:"versions"`
	Gaps     []Gap            `json:"gaps"`
	// Pruned holds the leading range that [Archive.Prune] took out of each partition.
	// It is no gap: [Table.Offsets] starts after it.
	Pruned []Gap `json:"pruned,omitempty"`
	// PrunedBefore is the latest cut-off of those prunes, or nil. No record that
	// they took was stamped at or after it, unless that was no date, or was capped.
	PrunedBefore *time.Time `json:"pruned_before,omitempty"`
	// ThinnedBefore is the time before which the table lacks records that a later
	// one of the same key replaces, or nil.
	ThinnedBefore *time.Time `json:"thinned_before,omitempty"`
}

// A Gap is a range of offsets, Until excluded, whose records the archive lacks.
// Offsets that held no committed record are not gaps.
type Gap struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	Until     int64 `json:"until"`
}

func gapOf(partition int32, offsets Range) Gap {
	return Gap{Partition: partition, From: offsets.From, Until: offsets.Until}
}

func (g Gap) compare(o Gap) int {
	return cmp.Or(cmp.Compare(g.Partition, o.Partition), cmp.Compare(g.From, o.From))
}

// List is [Archive.Summaries] with nothing excluded.
func (a *Archive) List(ctx context.Context, topics ...string) ([]Summary, error) {
	return a.Summaries(ctx, topics, nil)
}

// Summaries describes the tables of the topics that [Archive.Topics] chooses, sorted by
// topic and then from the oldest to the newest. It reads only their logs. A named topic
// that has no table yields [ErrNoTable]. The others are valid beside a [TopicsError].
func (a *Archive) Summaries(ctx context.Context, include, exclude []string) ([]Summary, error) {
	return eachSite(ctx, a, include, exclude, func(at site) (*Summary, error) {
		stored, err := at.open(ctx)
		if stored == nil {
			return nil, err
		}
		t, err := a.newTable(stored)
		if err != nil {
			return nil, err
		}
		return new(t.Summary()), nil
	})
}

// Summary describes the table.
func (t *Table) Summary() Summary {
	s := Summary{
		Topic:      t.topic.Name,
		TopicID:    t.topic.ID,
		Location:   t.objects.Location(),
		Partitions: t.snapshot.Topic.Partitions,
		Versions:   map[string]int64{},
		Gaps:       gapsOf(t.snapshot.State),

		Pruned:        t.pruned(),
		PrunedBefore:  cutOff(t.snapshot.Retention.PrunedBefore),
		ThinnedBefore: cutOff(t.snapshot.Retention.ThinnedBefore),
	}
	var dated *datafile.Bounds
	byHash := map[string]int64{}
	for _, files := range t.snapshot.Files {
		for _, f := range files {
			s.Records, s.Bytes, s.Files = s.Records+f.Records, s.Bytes+f.Size, s.Files+1
			dated = dated.Widen(f.Times.Dated)
			for _, count := range f.Values {
				byHash[count.Hash] += count.Records
			}
		}
	}
	if dated != nil {
		s.Oldest, s.Newest = new(time.UnixMilli(dated.Min).UTC()), new(time.UnixMilli(dated.Max).UTC())
	}
	for hash, records := range byHash {
		s.Versions[t.versionLabel(hash)] += records
	}
	return s
}

func gapsOf(state table.State) []Gap {
	gaps := []Gap{}
	for p, partition := range state.Partitions {
		for _, gap := range partition.Missing() {
			gaps = append(gaps, gapOf(p, gap.Range))
		}
	}
	slices.SortFunc(gaps, Gap.compare)
	return gaps
}

func (t *Table) pruned() (pruned []Gap) {
	for p, partition := range t.snapshot.Partitions {
		if r := partition.Pruned(); !r.Empty() {
			pruned = append(pruned, gapOf(p, r))
		}
	}
	slices.SortFunc(pruned, Gap.compare)
	return pruned
}

func cutOff(ms int64) *time.Time {
	if ms == 0 {
		return nil
	}
	return new(time.UnixMilli(ms).UTC())
}

func (t *Table) versionLabel(hash string) string {
	switch subject, version := t.snapshot.Catalog.ValueVersion(t.topic.Name, hash); subject {
	case "":
		return "unknown"
	case framing.Value.Subject(t.topic.Name):
		return strconv.Itoa(version)
	default:
		return subject + ":" + strconv.Itoa(version)
	}
}
