package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/record"
)

// A Selection is a fixed set of records: those within Offsets whose timestamps
// are within Times, but for the gaps. It is stored with a job.
type Selection struct {
	Offsets map[int32]record.Range `json:"offsets"`
	Times   record.Range           `json:"times"`
	Gaps    []Gap                  `json:"gaps,omitempty"` // known, and stepped over
}

// A Gap is a range of a partition that neither the archive nor the topic has.
type Gap struct {
	Partition int32 `json:"partition"`
	record.Range
}

func (g Gap) String() string {
	return fmt.Sprintf("partition %d offsets %d..%d", g.Partition, g.From, g.Until)
}

func (g Gap) compare(o Gap) int {
	return cmp.Or(cmp.Compare(g.Partition, o.Partition), cmp.Compare(g.From, o.From))
}

// Partitions returns the partitions selected, in order.
func (sel Selection) Partitions() []int32 { return slices.Sorted(maps.Keys(sel.Offsets)) }

// Skips reports whether an offset is in one of sel's gaps.
func (sel Selection) Skips(partition int32, offset int64) bool {
	return slices.ContainsFunc(sel.Gaps, func(g Gap) bool { return g.Partition == partition && g.Contains(offset) })
}

// After returns what is left of sel once each partition has reached its position.
func (sel Selection) After(positions map[int32]int64) Selection {
	rest := map[int32]record.Range{}
	for p, offsets := range sel.Offsets {
		if offsets.From = max(offsets.From, positions[p]); !offsets.Empty() {
			rest[p] = offsets
		}
	}
	sel.Offsets = rest
	return sel
}

// upTo returns the part of sel that is in partition p, before an offset.
func (sel Selection) upTo(p int32, until int64) Selection {
	sel.Offsets = map[int32]record.Range{p: {From: sel.Offsets[p].From, Until: until}}
	return sel
}

// Shortfall is what a selection lacks of what was asked for.
type Shortfall struct {
	// Missing may have held records of the range.
	Missing []Gap
	// Outside is missing too, but as far as can be told, not from the time range.
	Outside []Gap
	// Expired went before the start of a range that names no start.
	Expired []Gap
	// Undecided has been written, and a transaction that is still open hides it.
	Undecided []Gap
	// Beyond lies past the end of the source.
	Beyond []Gap
}

// Select fixes a request against what exists now. With nil offsets it takes
// every partition whole, from the oldest record that is still to be had. No
// other call may run beside it.
func (s *Source) Select(ctx context.Context, offsets map[int32]record.Range, times record.Range) (Selection, Shortfall, error) {
	sel := Selection{Offsets: map[int32]record.Range{}, Times: times}
	var short Shortfall
	written, err := s.awaitTransactions(ctx)
	if err != nil {
		return sel, short, err
	}
	for _, p := range slices.Sorted(maps.Keys(offsets)) {
		if p >= s.Topic.Partitions {
			return sel, short, fault.Refusedf("topic %s has partitions 0 to %d, and no partition %d", s.Topic.Name, s.Topic.Partitions-1, p)
		}
		sel.Offsets[p] = s.pin(p, offsets[p], &short)
	}
	for p := int32(0); offsets == nil && p < s.Topic.Partitions; p++ {
		sel.Offsets[p] = s.extent(p)
	}
	sel.Gaps = s.Missing(sel)
	for _, p := range sel.Partitions() {
		asked, named := offsets[p]
		if !named {
			asked = record.All()
		}
		if hidden := asked.Intersect(record.Range{From: s.extent(p).Until, Until: written[p]}); !hidden.Empty() {
			short.Undecided = append(short.Undecided, Gap{p, hidden})
		}
		if asked.From == math.MinInt64 && sel.Offsets[p].From > 0 {
			if err := s.judgeStart(ctx, sel, p, &short); err != nil {
				return sel, short, err
			}
		}
	}
	if times == record.All() {
		short.Missing = slices.Clone(sel.Gaps)
	} else {
		err = s.judgeGaps(ctx, sel, &short)
	}
	slices.SortFunc(short.Missing, Gap.compare)
	return sel, short, err
}

// awaitTransactions gives those that are open on the live topic a moment to end,
// since each hides all that follows it. It returns how far the topic was written.
func (s *Source) awaitTransactions(ctx context.Context) (written []int64, err error) {
	if s.live == nil {
		return make([]int64, s.Topic.Partitions), nil
	}
	if s.live.offsets, written, err = s.live.cluster.Settled(ctx, s.live.topic, time.Second); err != nil {
		return nil, err
	}
	return written, s.bridge(ctx)
}

// pin closes the open ends of a range of offsets.
func (s *Source) pin(p int32, asked record.Range, short *Shortfall) record.Range {
	extent := s.extent(p)
	if asked.From == math.MinInt64 {
		asked.From = extent.From
		if asked.Empty() { // all that it asks for has gone
			asked.From = 0
		}
	}
	if asked.Until == math.MaxInt64 {
		asked.Until = extent.Until
	}
	// Past the end of an archive records may exist; past the end of the topic none does.
	if end := max(asked.From, asked.Until); end > extent.Until && (s.live != nil || asked.Empty()) {
		short.Beyond = append(short.Beyond, Gap{p, record.Range{From: extent.Until, Until: end}})
		asked.Until = extent.Until
	}
	return asked
}

// Start returns the first offset that a partition has anywhere.
func (s *Source) Start(p int32) int64 { return s.extent(p).From }

// End returns the offset after the last that a partition has anywhere.
func (s *Source) End(p int32) int64 { return s.extent(p).Until }

// extent runs from a partition's first position anywhere to its last.
func (s *Source) extent(p int32) record.Range {
	switch table := s.table.Load(); {
	case s.live == nil:
		return table.Offsets(p)
	case table == nil:
		return s.live.offsets[p]
	default:
		archived, live := table.Offsets(p), s.live.offsets[p]
		return record.Range{From: min(archived.From, live.From), Until: max(archived.Until, live.Until)}
	}
}

// archived returns the ranges of a partition that the archive holds, in order.
func (s *Source) archived(p int32) []record.Range {
	table := s.table.Load()
	if table == nil {
		return nil
	}
	held := []record.Range{table.Offsets(p)}
	for _, gap := range table.summary.Gaps {
		if gap.Partition == p {
			held = subtract(held, record.Range{From: gap.From, Until: gap.Until})
		}
	}
	return subtract(held, rangesOf(s.shunned, p)...)
}

func rangesOf(gaps []Gap, p int32) (ranges []record.Range) {
	for _, gap := range gaps {
		if gap.Partition == p {
			ranges = append(ranges, gap.Range)
		}
	}
	return ranges
}

// Missing returns the parts of sel that cannot be read, other than its known gaps.
func (s *Source) Missing(sel Selection) []Gap {
	var gaps []Gap
	for _, p := range sel.Partitions() {
		accounted := append(s.archived(p), rangesOf(sel.Gaps, p)...)
		if s.live != nil {
			accounted = append(accounted, s.live.offsets[p])
		}
		for _, r := range subtract([]record.Range{sel.Offsets[p]}, accounted...) {
			gaps = append(gaps, Gap{p, r})
		}
	}
	return gaps
}

func subtract(ranges []record.Range, holes ...record.Range) []record.Range {
	for _, hole := range holes {
		if hole.Empty() {
			continue
		}
		var rest []record.Range
		for _, r := range ranges {
			rest = append(rest, record.Range{From: r.From, Until: min(r.Until, hole.From)}, record.Range{From: max(r.From, hole.Until), Until: r.Until})
		}
		ranges = slices.DeleteFunc(rest, record.Range.Empty)
	}
	return slices.DeleteFunc(ranges, record.Range.Empty)
}
