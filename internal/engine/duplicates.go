package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/dedupe"
	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/source"
	"github.com/reprise-stream/reprise/internal/record"
	"github.com/reprise-stream/reprise/internal/units"
)

// windows remembers the identities of the records that were fit to publish, be they
// duplicates or not. So a window depends on its own offsets, and on nothing before them.
type windows map[windowKey]*dedupe.Window

type windowKey struct {
	partition int32
	span      int64
}

// repeats takes the steps of each partition in order.
func (ws windows) repeats(s step) bool {
	if s.Record == nil || !s.Result.published() || s.Result.identity == (dedupe.ID{}) {
		return false
	}
	key := windowKey{s.Partition, int64(s.Result.terms().Identity.Window)}
	if ws[key] == nil {
		ws[key] = dedupe.NewWindow(key.span)
	}
	return ws[key].Repeats(s.Record.Offset, s.Result.identity)
}

// spans returns the windows of the plan's contracts, each once, the longest last.
func (p *preparation) spans() (spans []int64) {
	for _, c := range p.plan.Contracts() {
		if len(c.Identity.Key) > 0 {
			spans = append(spans, int64(c.Identity.Window))
		}
	}
	slices.Sort(spans)
	return slices.Compact(spans)
}

// markDuplicate finds out whether a step's record repeats an earlier one.
func (t *tally) markDuplicate(s step) {
	switch {
	case s.Record == nil:
	case t.drain == nil:
		if t.windows == nil {
			t.windows = windows{}
		}
		s.Result.duplicate = t.windows.repeats(s)
	case t.drain.duplicates != nil && t.drain.duplicates.Has(s.Partition, s.Record.Offset):
		*s.Result = outcome{letter: s.Result.letter, route: s.Result.route, duplicate: true}
	}
}

// remembered returns the offsets that the windows held at those positions, in the
// partitions that have more to come.
func (p *preparation) remembered(positions map[int32]int64) source.Selection {
	sel, spans := p.manifest.Selection, p.spans()
	sel.Offsets = map[int32]record.Range{}
	for partition, position := range positions {
		selected, has := p.manifest.Selection.Offsets[partition]
		if !has {
			selected.From = p.manifest.Ends[partition]
		}
		if spans != nil && p.owns(partition) && position > selected.From && (position < selected.Until || p.options.Follow) {
			sel.Offsets[partition] = record.Range{From: max(selected.From, position-slices.Max(spans)), Until: position}
		}
	}
	return sel
}

// recall fills the windows as they were at the checkpoint, by reading them again.
func (t *tally) recall(ctx context.Context) error {
	sel := t.remembered(t.Positions)
	if t.drain != nil || len(sel.Offsets) == 0 {
		return nil
	}
	if gone := t.source.Missing(sel); len(gone) > 0 {
		t.log.Warn("a repeat of a record that has left the source will be published", "offsets", listGaps(gone))
		sel.Gaps = slices.Concat(sel.Gaps, gone)
	}
	t.windows = windows{}
	steps := t.stream(ctx, sel, nil, t.newConverter)
	defer steps.Close()
	for {
		s, more, err := steps.Next()
		if err != nil || !more {
			return err
		}
		t.windows.repeats(s)
	}
}

// windowMemory returns the most that the windows will take.
func (p *preparation) windowMemory() (bytes int64) {
	for _, span := range p.spans() {
		for _, offsets := range p.own(p.manifest.Selection).Offsets {
			size := min(span, 2*max(offsets.Until-offsets.From, 0)) // it grows by doubling
			if p.options.Follow {
				size = span
			}
			bytes += size * dedupe.BytesPerOffset
		}
	}
	return bytes
}

// checkWindows finds windows that memory cannot hold, or that cannot be read again.
func (p *preparation) checkWindows() {
	if need := p.windowMemory(); need > p.options.Memory/2 {
		p.find(Finding{
			Check:    checkWindowMemory,
			Message:  fmt.Sprintf("the contract's identity.window takes %s over all partitions, which is more than half of the memory budget", units.Bytes(need)),
			Hint:     fmt.Sprintf("pass --memory %dMiB, or shorten the window", 2*need>>20+1),
			Override: "goes past the budget",
		})
	}
	if p.options.DryRun {
		return
	}
	if gone := p.source.Missing(p.remembered(p.earlier.Checkpoint.Positions)); len(gone) > 0 {
		p.find(Finding{
			Check:    checkGap,
			Message:  fmt.Sprintf("%s no longer has %s, which the job has read and must read again to know their duplicates", p.plan.Source.Topic, listGaps(gone)),
			Hint:     "name an archive that has them (--archive)",
			Override: "goes on, and publishes any repeat of those records",
		})
	}
}

// findDuplicates reads the pending letters once more. Their duplicates go into the
// ledger with the first transaction, so what a killed drain leaves pending has none.
//
// Letters that were drained before play no part: one that comes back has failed
// again, and must not pass for a duplicate of itself.
func (d *drain) findDuplicates(ctx context.Context) error {
	if d.spans() == nil {
		return nil
	}
	seen := windows{}
	d.duplicates = job.NewLedger()
	return d.pass(ctx, d.newConverter, func(s step) error {
		if seen.repeats(s) {
			d.repeats++
			d.duplicates.Add(s.Partition, record.Range{From: s.Record.Offset, Until: s.Record.Offset + 1})
		}
		return nil
	})
}
