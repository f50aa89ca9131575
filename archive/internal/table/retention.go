package table

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-stream/reprise/internal/record"
)

const (
	retentionDomain = "reprise.retention"

	// gapPruned is the reason for a gap whose records were taken out on purpose.
	gapPruned = "pruned"
	// gapDamaged is the reason for a gap whose file was written off.
	gapDamaged = "damaged"
)

// Retention says what has been taken out of a table on purpose. Times are in
// milliseconds since the epoch, and zero if it has never happened.
type Retention struct {
	// PrunedBefore is the latest cut-off at which leading ranges were dropped.
	PrunedBefore int64 `json:"prunedBefore,omitempty"`
	// ThinnedBefore is the latest at which records that others replace were dropped.
	ThinnedBefore int64 `json:"thinnedBefore,omitempty"`
	// Past saves reading the same entries at every prune.
	Past
}

// Past is what the first entries of a log say of the topic's cleanup.policy.
type Past struct {
	Entries   int64 `json:"entries,omitempty"`
	Compacted bool  `json:"compacted,omitempty"` // at any time in them
}

// join returns all that r and o say between them.
func (r Retention) join(o Retention) Retention {
	return Retention{
		PrunedBefore:  max(r.PrunedBefore, o.PrunedBefore),
		ThinnedBefore: max(r.ThinnedBefore, o.ThinnedBefore),
		Past:          Past{Entries: max(r.Entries, o.Entries), Compacted: r.Compacted || o.Compacted},
	}
}

// Compacted reports whether cleanup.policy includes compact, and whether it is known.
func (s Settings) Compacted() (compacted, known bool) {
	const key = "cleanup.policy"
	policy, known := s.Overrides[key]
	if !known {
		policy, known = s.Defaults[key]
	}
	return strings.Contains(policy, "compact"), known
}

// Past reads the entries that no prune has summed up yet.
func (t *Table) Past(ctx context.Context) (Past, error) {
	state, err := t.State()
	r := state.Retention
	if err != nil || r.Compacted {
		return r.Past, err
	}
	for value, err := range t.log.History(ctx, topicDomain, r.Entries) {
		if err != nil {
			return Past{}, err
		}
		var d Description
		if err := json.Unmarshal([]byte(value), &d); err != nil {
			return Past{}, t.damaged(fmt.Errorf("domain %s: %w", topicDomain, err))
		}
		if r.Compacted, _ = d.Compacted(); r.Compacted {
			break
		}
	}
	return Past{Entries: t.log.Entries(), Compacted: r.Compacted}, nil
}

// Pruned returns the leading range that was taken out on purpose, with any other
// gap that lies inside it. It is empty if there is none.
func (p Partition) Pruned() record.Range {
	pruned := record.Range{From: p.Offsets.From, Until: p.Offsets.From}
	at := p.Offsets.From
	for _, gap := range p.Gaps {
		if gap.From != at {
			break
		}
		if at = gap.Until; gap.Reason == gapPruned {
			pruned.Until = at
		}
	}
	return pruned
}

// Kept returns the offsets that follow the pruned ones.
func (p Partition) Kept() record.Range {
	return record.Range{From: p.Pruned().Until, Until: p.Offsets.Until}
}

// Missing returns the gaps among the offsets that are kept.
func (p Partition) Missing() []Gap { return p.gapsFrom(p.Pruned().Until) }

func (p Partition) gapsFrom(offset int64) []Gap {
	gaps := p.Gaps
	for len(gaps) > 0 && gaps[0].From < offset {
		gaps = gaps[1:]
	}
	return gaps
}

// with returns the partition with one more gap.
func (p Partition) with(gap Gap) Partition {
	p.Gaps = slices.Insert(slices.Clone(p.Gaps), len(p.Gaps)-len(p.gapsFrom(gap.From)), gap)
	return p
}

// prunedUntil returns the partition with one gap for all that precedes offset.
func (p Partition) prunedUntil(offset int64) Partition {
	p.Gaps = append([]Gap{{Range: record.Range{From: p.Offsets.From, Until: offset}, Reason: gapPruned}}, p.gapsFrom(offset)...)
	return p
}
