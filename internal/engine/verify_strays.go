package engine

import (
	"context"

	"github.com/reprise-stream/reprise/internal/engine/match"
	"github.com/reprise-stream/reprise/internal/record"
)

// A stray is a record that was found, and paired with none that was expected.
type stray struct {
	outlet
	match.Entry
	twin bool // an earlier stray equals it

	// What the source says of it.
	copies   bool // it equals an expected record, the one at From
	read     bool // the source has a record at From
	rejected bool // and the job rejected that
}

// keep holds a stray until the pass ends, if there is room and a second look could tell more.
func (p *pass) keep(s stray) {
	switch {
	case !s.labelled && (p.trace != nil || s.stamped): // with no timestamp, equal contents prove nothing
		p.trace.other(s.partition, s.Offset)
	case len(p.strays) < p.room():
		p.strays = append(p.strays, s)
	case s.labelled && p.manifest.AtLeastOnce:
		p.unsorted++
	case s.labelled:
		s.rejected = true // as far as is known
		p.judge(s)
	}
}

// sortStrays reads the source again where the strays may have come from.
func (p *pass) sortStrays(ctx context.Context) error {
	byPrint, byOrigin, offsets := map[match.Print][]*stray{}, map[match.Origin][]*stray{}, map[int32]record.Range{}
	selected, whole := p.manifest.Selection.Offsets, false
	for i := range p.strays {
		s := &p.strays[i]
		s.twin = len(byPrint[s.Print]) > 0
		byPrint[s.Print], byOrigin[s.From], whole = append(byPrint[s.Print], s), append(byOrigin[s.From], s), whole || !s.labelled
		if from := s.From; selected[from.Partition].Contains(from.Offset) {
			span, begun := offsets[from.Partition]
			if !begun {
				span.From = from.Offset
			}
			offsets[from.Partition] = record.Range{From: min(span.From, from.Offset), Until: max(span.Until, from.Offset+1)}
		}
	}
	for partition := range p.sources {
		if whole {
			offsets[partition] = selected[partition]
		}
	}
	err := p.recompute(ctx, offsets, func(at step) error {
		for _, s := range byOrigin[match.Origin{Partition: at.Partition, Offset: at.Record.Offset}] {
			s.read, s.rejected = true, at.Result.rejection != nil
		}
		return p.expected(at, func(to outlet, e match.Entry) error {
			for _, s := range byPrint[e.Print] {
				if s.outlet == to {
					s.copies, s.From = true, e.From
				}
			}
			delete(byPrint, e.Print)
			return nil
		})
	})
	for i := 0; err == nil && i < len(p.strays); i++ {
		p.judge(p.strays[i])
	}
	return err
}

func (p *pass) judge(s stray) {
	extra := func(detail string) Difference { return p.difference(kindExtra, s.outlet, s.Entry, detail) }
	if s.copies && !s.labelled {
		p.unlabelled--
	}
	covered := p.manifest.Selection.Offsets[s.From.Partition].Contains(s.From.Offset)
	// A drain of the job's name may also have sent letters from elsewhere, or rejects that the source has lost.
	letter := s.rejected || s.From == match.Nowhere || (!s.read && covered && p.state.Checkpoint.Counts.Rejected > 0)
	switch {
	case s.copies && p.manifest.AtLeastOnce:
		p.Repeated++
	case s.copies:
		p.note(&p.Extra, extra("it is a duplicate"))
	case !s.labelled:
	case s.Drained && s.output == p.outputs[0] && letter:
		if p.Drained++; s.twin {
			p.twins++
		}
	case s.read:
		p.note(&p.Extra, extra("the plan makes no such record of that one"))
	case !covered:
		p.note(&p.Extra, extra("it names the job, and no record that the job has read"))
	default:
		if p.orphans++; p.orphans <= p.listed {
			p.orphanage = append(p.orphanage, extra("it is a duplicate, or the source has no such record"))
		}
	}
}
